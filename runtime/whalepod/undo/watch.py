"""Finding what a command changes, in every folder and repository of the workspace."""

import time
from collections.abc import Iterable
from pathlib import Path

import trio

from ..storage.recent import Recent
from ..system.git import GitError
from ..workspace.roots import Roots
from .baseline import Baseline
from .changes import CommandChanges
from .comparison import Differences
from .report import NOT_TRACKED, listed
from .tracked import Unwatchable

MAX_REPOSITORIES = 32
_TROUBLE = (Unwatchable, GitError, OSError)


class Watch:
    def __init__(self, roots: Roots, remembered: Recent[Baseline]) -> None:
        """A baseline is taken out of `remembered` for the command, and put back only if all went well."""
        self._roots, self._remembered = roots, remembered
        self._baselines: dict[Path, Baseline] = {}
        self._tried: set[Path] = set()
        self._found: dict[Path, Differences] = {}
        self._started = 0
        self.changes = CommandChanges({}, (), 0)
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

    async def start(self, cores: trio.CapacityLimiter) -> None:
        """Of many commands, those that came first get the `cores`, and run while the others get ready."""
        folders = [*self._roots.folders.values()]
        while folders and (waiting := await trio.to_thread.run_sync(self._prepare_alone, folders)):
            async with cores, trio.open_nursery() as nursery:
                for baseline in waiting:
                    nursery.start_soon(self._prepare_with_git, baseline)
            folders = [Path(path) for each in waiting for path in each.tree.repositories]
        self._started = time.time_ns()

    async def finish(self) -> None:
        if waiting := await trio.to_thread.run_sync(self._compare_alone):
            async with trio.open_nursery() as nursery:
                for baseline in waiting:
                    nursery.start_soon(self._compare_with_git, baseline)
            await trio.to_thread.run_sync(self._conclude)

    def secret_contents(self) -> set[bytes | None]:
        """What secret files held before the command, which it may have copied."""
        return {data for each in self._found.values() for data in each.secrets}

    def _prepare_alone(self, first: Iterable[Path]) -> list[Baseline]:
        """Those folders, and the repositories inside them. Gives the ones that need Git. It blocks."""
        waiting, folders = [], [*first]
        for folder in folders:
            if folder in self._tried:
                continue
            self._tried.add(folder)
            try:
                if len(self._tried) > MAX_REPOSITORIES:
                    raise Unwatchable(f"the workspace holds more than {MAX_REPOSITORIES} repositories")
                baseline = self._remembered.get(str(folder)) or Baseline(folder, self._roots.home)
                self._remembered.drop(str(folder))
                if baseline.prepare_alone():
                    self._watch(baseline)
                    folders += map(Path, baseline.tree.repositories)
                else:
                    waiting.append(baseline)
            except _TROUBLE as error:
                self._give_up(folder, error)
        return waiting

    async def _prepare_with_git(self, baseline: Baseline) -> None:
        try:
            await baseline.prepare_with_git()
        except _TROUBLE as error:
            self._give_up(baseline.folder, error)
        else:
            self._watch(baseline)

    def _watch(self, baseline: Baseline) -> None:
        self._baselines[baseline.folder] = baseline
        if baseline.is_ignored:
            reason = "it is not in a Git repository, or Git is not installed"
            reason = "Git ignores that folder" if baseline.facts else reason
            but = ", outside its repositories," if baseline.tree.repositories else ""
            self._give_up(baseline.folder, reason, but)

    def _compare_alone(self) -> list[Baseline]:
        """Gives the ones that need Git. It blocks."""
        for folder, baseline in self._baselines.items():
            try:
                if found := baseline.compare_alone():
                    self._found[folder] = found
            except OSError as error:
                self._found[folder] = Differences(failure=error)
        if not (waiting := [each for folder, each in self._baselines.items() if folder not in self._found]):
            self._conclude()
        return waiting

    async def _compare_with_git(self, baseline: Baseline) -> None:
        try:
            self._found[baseline.folder] = await baseline.compare_with_git()
        except OSError as error:
            self._found[baseline.folder] = Differences(failure=error)

    def _conclude(self) -> None:
        """It blocks."""
        # Roots may nest, and then the one that covers a file has the last word.
        files = [item for each in self._found.values() for item in each.files.items()]
        files.sort(key=lambda item: item[1].covered)
        if files := [(path, each) for path, each in files if not self._roots.in_home(Path(path))]:
            inodes = {inode for each in self._found.values() for inode in each.inodes}
            self.changes = CommandChanges(dict(files), inodes, self._started)
        for folder, found in self._found.items():
            self._take_note(folder, found)
            if not found.failure:
                baseline = self._baselines[folder]
                baseline.copies.keep(self.changes.contents)
                self._remembered.put(str(folder), baseline, baseline.size)
        self.gaps.sort()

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
