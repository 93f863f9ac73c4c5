"""One folder's files just before a command, and what differs from them afterwards.

Clean files are in Git already, so only the others are copied. What Git ignores, and all of a folder outside
Git, is only listed, but for small files with secrets: those are often the only copy, and hard to make again.
"""

import os
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import trio
from attrs import Factory, define

from ..system.git import Git, GitError, together
from ..workspace.roots import Roots
from ..workspace.secrets import is_secret
from . import disk, inventory
from .disk import Content
from .inventory import Difference, FolderListing, Inventory, Tree
from .stamps import MODE, SIZE, WRITTEN, Stamp, file_stamps, is_before, stamp_at
from .status import Index, Status, Unwatchable, read_index, status, using
from .tracked import Survey, mode_before, originals, survey

MAX_FILES = 10_000
MAX_SECRET_BYTES = 2**20
MAX_CLEAN_ENTRIES = 2000
"""Up to here, looking at each file ourselves is quicker than starting Git."""


class RepositoryState(NamedTuple):
    """What Git said of a folder, and copies of what it could not give back. It may serve many commands."""

    git: Git
    status: Status
    refreshed: Index | None
    """The index, with the file times that Git found."""
    surveyed: tuple[Stamp | None, Survey]
    """It holds for as long as the user's index has that stamp."""
    dirty: Inventory
    inner: list[str]
    """Submodules and other repositories inside this one."""
    top_level: frozenset[str]
    tree: Tree | None

    @classmethod
    async def read(cls, git: Git, roots: Roots, earlier: "RepositoryState | None") -> "RepositoryState":
        began = time.time_ns()
        git = await git.disarmed()
        place = await _git_folder(git)
        index = await trio.to_thread.run_sync(read_index, place / "index")
        stamp = index.stamp if index else None
        surveyed = earlier.surveyed if earlier and earlier.surveyed[0] == stamp else None

        async def look_over() -> None:
            nonlocal surveyed
            surveyed = surveyed or (stamp, await survey(private, len(index.data) if index else 0))

        def copy_files(found: Status) -> "RepositoryState":
            assert surveyed
            assert private.index_copy
            folder, known = str(git.folder), surveyed[1]
            _check_count(len(found.modified) + len(found.untracked))
            paths = {*found.modified, *found.untracked, *_absolute(folder, known.opaque)}
            if roots.home.is_relative_to(folder):
                paths = {path for path in paths if not roots.in_home(Path(path))}
            inner = [*found.repositories, *_absolute(folder, known.submodules)]
            inner = [path for path in inner if _is_repository(Path(path))]
            left_out = {*found.ignored, *inner, os.path.join(folder, ".git"), str(roots.home)}
            everything = (
                None if folder in left_out else Tree.walk(folder, left_out, MAX_CLEAN_ENTRIES + len(paths))
            )
            stamps = file_stamps(paths, everything or {})
            # A sparse checkout has any number of opaque names without a file.
            _check_count(sum(map(bool, stamps.values())))
            dirty = Inventory(stamps, paths, earlier.dirty if earlier else None, began)
            # Git makes a lock file in its folder whenever it changes HEAD, the index or the configuration.
            signs = (git.top / ".git", place, place / "index", place / "reftable", place / "info/exclude")
            tree = Tree(everything, signs, began) if everything else None
            refreshed = read_index(private.index_copy)
            return cls(git, found, refreshed, surveyed, dirty, inner, frozenset(os.listdir(folder)), tree)

        async with using(git, index) as private:
            found, _ = await together(partial(status, private._replace(refreshes=True)), look_over)
            assert found
            return await trio.to_thread.run_sync(copy_files, found)

    @property
    def size(self) -> int:
        return self.dirty.size + (len(self.refreshed.data) if self.refreshed else 0)

    def is_unchanged(self) -> bool:
        """False if only Git can tell. It blocks."""
        return bool(self.tree and self.tree.is_unchanged())


@define
class Differences:
    files: dict[str, Difference] = Factory(dict)
    head_moved: bool = False
    new_repositories: list[str] = Factory(list)
    failure: Exception | None = None
    """Why only the files that were known beforehand could be compared."""
    lost_caches: list[str] = Factory(list)
    unlisted: dict[str, bool] = Factory(dict)
    """The changed folders that held too much to list, and whether each is gone."""


class Baseline:
    """For one command. Without a `repository` all of the folder is like an ignored one."""

    def __init__(
        self, folder: Path, home: Path, repository: RepositoryState | None, earlier: Self | None
    ) -> None:
        """It blocks."""
        self.repository, self._folder, self._home = repository, str(folder), home
        self._ignored = repository.status.ignored if repository else [self._folder]
        self._listing = listing = FolderListing(self._ignored, self._folder, home)
        secrets = [path for path, stamp in listing.files.items() if _is_small_secret(path, stamp)]
        self._loose: Inventory = Inventory(
            listing.files, secrets, earlier._loose if earlier else None, listing.taken
        )
        inner = {*listing.repositories, *(repository.inner if repository else ())}
        self.inner = sorted(inner - {self._folder})
        self._unknown = {*listing.unlisted, *listing.caches, *inner}
        """A file in one of these was not seen beforehand, which does not make it new."""
        self._taken = time.time_ns()

    @property
    def is_ignored(self) -> bool:
        return self._ignored == [self._folder]

    @property
    def size(self) -> int:
        return self._loose.size + (self.repository.size if self.repository else 0)

    @property
    def inventories(self) -> list[Inventory]:
        return [self._loose, self.repository.dirty] if self.repository else [self._loose]

    async def compare(self) -> Differences:
        found = Differences()
        if await trio.to_thread.run_sync(self._compare_without_git, found):
            return found
        assert self.repository
        now = None
        try:
            now = await self._compare_tracked(self.repository, found)
        except (Unwatchable, GitError, OSError) as error:
            found.failure = error
        await trio.to_thread.run_sync(self._compare_others, self.repository, now, found)
        return found

    def _compare_without_git(self, found: Differences) -> bool:
        """False if Git has to be asked."""
        if self.repository and not self.is_ignored and not self.repository.is_unchanged():
            return False
        self._compare_loose(self._ignored, found)
        return True

    async def _compare_tracked(self, old: RepositoryState, found: Differences) -> Status:
        if not await trio.Path(old.git.top, ".git").exists():
            raise Unwatchable("its .git is gone")
        async with using(await old.git.disarmed(), old.refreshed) as git:
            now = await status(git)
            modes = {path: each for path, each in now.modified.items() if path not in old.dirty.stamps}
            if len(modes) + len({*now.untracked} - old.dirty.stamps.keys()) > MAX_FILES:
                raise Unwatchable(f"a command changed more than {MAX_FILES:,} files")
            names = {Path(path).relative_to(self._folder).as_posix(): path for path in modes}
            clean = await originals(git, names, inventory.MAX_COPIED_BYTES)
        stamps = await trio.to_thread.run_sync(file_stamps, modes)
        for name, (data, identity, inode) in clean.items():
            path = names[name]
            seen = old.tree and old.tree.stamps.get(path)
            mode = disk.mode_of(seen[MODE]) if seen else mode_before(*modes[path], stamps[path])
            found.files[path] = Difference(Content(data, mode, identity), stamps[path], identity, inode)
        found.head_moved = now.head != old.status.head
        found.new_repositories += [path for path in now.repositories if self._is_new(path)]
        return now

    def _compare_others(self, old: RepositoryState, now: Status | None, found: Differences) -> None:
        found.files.update(old.dirty.differences({}))
        self._compare_loose(now.ignored if now else [], found)
        for path, stamp in file_stamps(filter(self._is_new, now.untracked if now else ())).items():
            found.files[path] = Difference(None, stamp)
        for path, each in found.files.items():
            if each.now and not each.before:
                found.files[path] = each._replace(made=self._made_folders(Path(path)))

    def _compare_loose(self, ignored: list[str], found: Differences) -> None:
        old, now = self._listing, FolderListing(ignored, self._folder, self._home)
        for path, each in self._loose.differences(now.files):
            found.files[path] = each._replace(covered=bool(each.before and each.before.data is not None))
        for path in filter(self._is_new, now.files.keys() - old.files.keys()):
            covered, made = _is_small_secret(path, now.files[path]), self._made_folders(Path(path))
            found.files[path] = Difference(None, now.files[path], covered=covered, made=made)
        found.new_repositories += filter(self._is_new, now.repositories)
        found.lost_caches = [path for path in old.caches if not os.path.lexists(path)]
        for path, stamp in old.unlisted.items():
            if (present := stamp_at(path)) != stamp:
                found.unlisted[path] = present is None

    def _is_new(self, path: str) -> bool:
        """A file that has only stopped being ignored, or being in a repository of its own, is not."""
        if path in self._loose.stamps or (self.repository and path in self.repository.dirty.stamps):
            return False
        while len(path) >= len(self._folder) and path not in self._unknown:
            path, name = os.path.split(path)
            if not name:
                break
        return path not in self._unknown

    def _made_folders(self, path: Path) -> int:
        folders = path.parents[: len(path.relative_to(self._folder).parts) - 1]
        old = self.repository
        new = [str(folder) not in self._listing.folders for folder in folders]
        if old and old.tree:
            new = [
                each and str(folder) not in old.tree.stamps for each, folder in zip(new, folders, strict=True)
            ]
        elif old and folders and folders[-1].name in old.top_level:
            # Git does not see empty folders, but one is old if its parent has not been written to.
            new = [
                each and self._was_written(folder.parent)
                for each, folder in zip(new, folders[:-1], strict=False)
            ]
        return [*new, False].index(False)

    def _was_written(self, folder: Path) -> bool:
        stamp = stamp_at(folder)
        return bool(stamp and not is_before(stamp[WRITTEN], self._taken))


async def _git_folder(git: Git) -> Path:
    if await trio.Path(git.top, ".git").is_dir():
        return git.top / ".git"
    return Path(os.fsdecode((await git.run("rev-parse", "--absolute-git-dir")).removesuffix(b"\n")))


def _absolute(folder: str, names: Iterable[str]) -> list[str]:
    return [os.path.join(folder, name.replace("/", os.sep)) for name in names]


def _is_repository(folder: Path) -> bool:
    return not disk.behind_link(folder / ".git") and os.path.exists(folder / ".git")


def _is_small_secret(path: str, stamp: Stamp) -> bool:
    return stamp[SIZE] <= MAX_SECRET_BYTES and is_secret(path)


def _check_count(files: int) -> None:
    if files > MAX_FILES:
        raise Unwatchable(f"more than {MAX_FILES:,} files there are modified, untracked or filtered")
