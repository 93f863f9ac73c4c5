"""Finding what a command changes, in every folder and repository of the workspace."""

import time
from pathlib import Path

import trio

from ..storage.recent import Recent
from ..system.git import Git, GitError
from ..workspace.roots import Roots
from ..workspace.secrets import is_secret
from .baseline import Baseline, Differences, RepositoryState
from .changes import CommandChanges
from .report import NOT_TRACKED, listed
from .status import Unwatchable

MAX_REPOSITORIES = 32


class Watch:
    def __init__(self, roots: Roots, remembered: Recent[Baseline]) -> None:
        """`remembered` has the latest of each folder. What has not changed since is taken from it."""
        self._roots, self._remembered = roots, remembered
        self._baselines: dict[Path, Baseline] = {}
        self._tried: set[Path] = set()
        self._started = 0
        self.changes = CommandChanges({}, 0)
        self.gaps: list[str] = []
        """Where changes cannot be undone, and why."""
        self.remarks: list[str] = []
        """What is worth saying at an undo, but no warning before it."""
        self.unlisted_losses: list[bool] = []
        """For each place where files of unknown names may be gone, whether they certainly are."""
        self.moved: list[Path] = []
        """The folders whose HEAD moved."""

    @property
    def has_repository(self) -> bool:
        return any(not baseline.is_ignored for baseline in self._baselines.values())

    async def start(self) -> None:
        async with trio.open_nursery() as nursery:
            for folder in self._roots.folders.values():
                nursery.start_soon(self._start_in, folder, nursery)
        for folder, baseline in self._baselines.items():
            self._remembered.put(str(folder), baseline, baseline.size)
        self._started = time.time_ns()

    async def finish(self) -> None:
        found: dict[Path, Differences] = {}

        async def compare(folder: Path) -> None:
            try:
                found[folder] = await self._baselines[folder].compare()
            except OSError as error:
                found[folder] = Differences(failure=error)

        async with trio.open_nursery() as nursery:
            for folder in self._baselines:
                nursery.start_soon(compare, folder)
        for folder, differences in found.items():
            self._take_note(folder, differences)
        self.gaps.sort()
        # Roots may nest, and then the one that covers a file has the last word.
        files = sorted(
            (item for each in found.values() for item in each.files.items()), key=lambda f: f[1].covered
        )
        if files := [(path, each) for path, each in files if not self._roots.in_home(Path(path))]:
            self.changes = await trio.to_thread.run_sync(CommandChanges, dict(files), self._started)

    def secret_contents(self) -> set[bytes | None]:
        """Those that `changes` may hold. A secret file's content is as secret under another name."""
        steps = self.changes.steps
        sides = [(each.path, side.data) for each in steps for side in (each.before, each.after) if side]
        found = {data for path, data in sides if is_secret(path)}
        sizes = {len(data) for _, data in sides if data}
        for baseline in self._baselines.values() if sizes else ():
            found.update(*(inventory.secrets(sizes) for inventory in baseline.inventories))
        return found

    async def _start_in(self, folder: Path, nursery: trio.Nursery) -> None:
        if folder in self._tried:
            return
        self._tried.add(folder)
        try:
            if len(self._tried) > MAX_REPOSITORIES:
                raise Unwatchable(f"the workspace holds more than {MAX_REPOSITORIES} repositories")
            self._baselines[folder] = baseline = await self._baseline_of(folder)
        except (Unwatchable, GitError, OSError) as error:
            self._give_up(folder, error)
            return
        if baseline.is_ignored:
            reason = "it is not in a Git repository, or Git is not installed"
            reason = "Git ignores that folder" if baseline.repository else reason
            self._give_up(folder, reason, ", outside its repositories," if baseline.inner else "")
        for inner in baseline.inner:
            nursery.start_soon(self._start_in, Path(inner), nursery)

    async def _baseline_of(self, folder: Path) -> Baseline:
        earlier, home = self._remembered.get(str(folder)), self._roots.home
        known = earlier.repository if earlier else None

        def without_asking_git() -> Baseline | Git:
            if known and known.is_unchanged():
                return Baseline(folder, home, known, earlier)
            return Git.find(folder) or Baseline(folder, home, None, earlier)

        found = await trio.to_thread.run_sync(without_asking_git)
        if isinstance(found, Baseline):
            return found
        repository = await RepositoryState.read(found, self._roots, known)
        return await trio.to_thread.run_sync(Baseline, folder, home, repository, earlier)

    def _take_note(self, folder: Path, found: Differences) -> None:
        if found.failure:
            self._give_up(folder, found.failure)
            self.unlisted_losses.append(True)
        if found.head_moved:
            self.moved.append(folder)
        for inner in found.new_repositories:
            self._give_up(Path(inner), "it is a new repository")
        gone = [*found.lost_caches, *(path for path, is_gone in found.unlisted.items() if is_gone)]
        if gone:
            self.remarks.append(f"{listed(self._roots, map(Path, gone))} cannot be restored: {NOT_TRACKED}.")
        if changed := [Path(path) for path, is_gone in found.unlisted.items() if not is_gone]:
            names = listed(self._roots, changed)
            self.remarks.append(f"What was added to or removed from {names} is not known: there is too much.")
        self.unlisted_losses += found.unlisted.values()

    def _give_up(self, folder: Path, reason: Exception | str, but: str = "") -> None:
        self.gaps.append(
            f"What commands change in {self._roots.shown(folder)}{but} cannot be undone: {reason}."
        )
