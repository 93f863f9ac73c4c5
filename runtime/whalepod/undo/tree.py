"""The stamp of every file below a folder, at one moment. Everything here blocks."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from ..system.git import git_folder
from ..system.platform import WINDOWS
from .disk import status_at
from .stamps import MODE, FullStamp, is_settled, stamp_of, stamps_in

MAX_LISTED = 2000
"""Entries inside ignored folders, nearest first."""
CACHES = frozenset(
    [
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".tox",
        ".venv",
        "node_modules",
        ".DS_Store",
    ]
)
"""Tools fill these again by themselves, so no one's work is lost with them."""
_JUNCTION = 0xA0000003


class FolderStamps(NamedTuple):
    """One folder's entries, by name."""

    stamp: FullStamp
    files: dict[str, FullStamp]
    folders: list[str]
    young: frozenset[str]
    """Those that could be written again without a new stamp. The folder itself is the empty name."""

    @classmethod
    def read(cls, folder: str, stamp: FullStamp, names: Iterable[str], moment: int) -> "FolderStamps":
        files, folders = {}, []
        for name in names:
            if name == ".git":
                continue
            with suppress(FileNotFoundError):
                entry = stamp_of(os.lstat(folder + name))
                if S_ISREG(entry[MODE]) or S_ISLNK(entry[MODE]):
                    files[name] = entry
                elif S_ISDIR(entry[MODE]):
                    folders.append(name + os.sep)
        young = (name for name, each in (("", stamp), *files.items()) if not is_settled(each, moment))
        return cls(stamp, files, sorted(folders), frozenset(young))

    def holds(self, folder: str, stamp: FullStamp) -> bool:
        """A folder gets a new stamp whenever a name in it comes or goes, but not on Windows' FAT disks."""
        if WINDOWS or self.young or stamp != self.stamp:
            return False
        with suppress(FileNotFoundError):
            return stamps_in(folder, self.files) == [*self.files.values()]
        return False


_EMPTY = FolderStamps((0, 0, 0, 0, 0), {}, [], frozenset())


class Tree:
    """Here a folder's path ends in a separator, so that it differs from a file's, as it does for Git."""

    def __init__(self, root: str, home: str, ignored: Collection[str], moment: int) -> None:
        """Empty until it has walked. `moment` is one before Git was asked about the files, if it was."""
        self.root, self._home, self.ignored, self._moment = root, home, ignored, moment
        self.listings: dict[str, FolderStamps] = {}
        self.repositories: list[str] = []
        """Submodules and others inside it, which it does not enter."""
        self.caches: list[str] = []
        self.unlisted: dict[str, FullStamp] = {}
        """The ignored folders that held too much."""
        self._room = MAX_LISTED

    def walk(self, folders: Iterable[str], earlier: "Tree", *, asked: bool) -> list[str]:
        """Unless Git was just `asked`, it stops at the paths that are new since `earlier`, and gives them."""
        waiting, unknown = deque((each, self.ignores(each)) for each in folders), list[str]()
        while waiting:
            folder, ignored = waiting.popleft()
            old = earlier.listings.get(folder)
            try:
                listing = self._list(folder, old, earlier, ignored=ignored)
            except OSError:  # What cannot be looked at cannot be named either.
                continue
            if listing is None:
                continue
            self.listings[folder], new = listing, set()
            if ignored:
                self._room = max(self._room - len(listing.files) - len(listing.folders), 0)
            elif old and listing is not old and not asked:
                names = (listing.files.keys() - old.files.keys()) | ({*listing.folders} - {*old.folders})
                new = {path for name in names if (path := folder + name) not in self.ignored}
                unknown += new
            for name in listing.folders:
                if (inner := folder + name) not in new and inner != self._home:
                    waiting.append((inner, ignored or inner in self.ignored))
        return unknown

    def _list(
        self, folder: str, old: FolderStamps | None, earlier: "Tree", *, ignored: bool
    ) -> FolderStamps | None:
        if ignored and self.is_cache(folder):
            self.caches.append(folder)
            return None
        if not (stamp := folder_stamp(folder)):
            return None
        if old and old.holds(folder, stamp):
            return old
        if folder != self.root and git_folder(folder):
            self.repositories.append(folder)
            return None
        if not ignored or earlier.unlisted.get(folder) != stamp:
            with os.scandir(folder) as entries:
                names = [each.name for each in islice(entries, self._room + 1 if ignored else None)]
            if not ignored or len(names) <= self._room:
                return FolderStamps.read(folder, stamp, names, self._moment)
        self.unlisted[folder] = stamp
        return None

    def changed_since(self, earlier: "Tree") -> Iterator[str]:
        """The files that came, went or may have been written."""
        for folder in self.listings.keys() | earlier.listings.keys():
            old, new = earlier.listings.get(folder, _EMPTY), self.listings.get(folder, _EMPTY)
            if old is not new:
                names = {name for name, _ in old.files.items() ^ new.files.items()} | old.young
                yield from (folder + name for name in names if name)

    def files(self) -> Iterator[str]:
        return (folder + name for folder, listing in self.listings.items() for name in listing.files)

    def stamp(self, path: str) -> FullStamp | None:
        folder = parent_of(path)
        return self.listings.get(folder, _EMPTY).files.get(path[len(folder) :])

    def ignores(self, path: str) -> bool:
        while len(path) >= len(self.root) and path not in self.ignored:
            path = parent_of(path)
        return len(path) >= len(self.root)

    def is_cache(self, path: str) -> bool:
        return not CACHES.isdisjoint(path[len(self.root) :].split(os.sep))

    def missing_folders(self, path: str) -> int | None:
        """How many of those that lead to `path` were not there. None if it was not seen what was there."""
        missing, name = 0, ""
        while (folder := parent_of(path)) not in self.listings:
            if len(folder) <= len(self.root):
                return None
            missing, name, path = missing + 1, folder[len(parent_of(folder)) :], folder
        return None if name in self.listings[folder].folders else missing


def parent_of(path: str) -> str:
    return path[: path.rfind(os.sep, 0, -1) + 1]


def folder_stamp(folder: str) -> FullStamp | None:
    """None if something else has taken its place, such as a link or a junction."""
    status = status_at(os.path.dirname(folder))
    if status and S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION:
        return stamp_of(status)
    return None
