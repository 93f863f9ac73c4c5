"""Files as they were at one moment, without Git's help. Everything here blocks."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from ..workspace.secrets import is_secret
from . import disk
from .disk import Content
from .stamps import INODE, MODE, SIZE, Stamp, file_stamps, identity_of, is_settled, stamp_at, stamp_of

MAX_COPIED_BYTES = 64 * 2**20
MAX_LISTED = 2000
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


class Difference(NamedTuple):
    """A file that a command may have changed."""

    before: Content | None
    now: Stamp | None
    identity: str = ""
    """Of what was there before; likewise `inode` and `size`."""
    inode: int = 0
    size: int | None = None
    covered: bool = True
    """False if undo can do no more than name it, or move it back."""
    made: int = 0
    """How many of the nearest folders are new."""


class Inventory:
    """The stamps of some files, and copies of the smallest of those that are `wanted`."""

    def __init__(
        self,
        stamps: Mapping[str, Stamp | None],
        wanted: Iterable[str],
        earlier: "Inventory | None",
        taken: int,
    ) -> None:
        """`taken` is a moment before the stamps were. What is unchanged since `earlier` is not read again."""
        self.stamps, self._taken = stamps, taken
        self._copies: dict[str, Content] = {}
        self.size = 0
        for size, path, stamp in sorted((s[SIZE], path, s) for path in wanted if (s := stamps[path])):
            if self.size + size > MAX_COPIED_BYTES:
                break
            with suppress(OSError):
                known = earlier._copies.get(path) if earlier and earlier._still_has(path, stamp) else None
                if content := known or disk.read(Path(path)):
                    self._copies[path] = content
                    self.size += size

    def differences(self, known: Mapping[str, Stamp]) -> Iterator[tuple[str, Difference]]:
        """`known` has the present stamps of some of the files."""
        stamps = file_stamps(self.stamps, known)
        for path, old in self.stamps.items():
            if self._still_has(path, now := stamps[path]):
                continue
            if old is None:
                yield path, Difference(None, now)
            else:
                mark = identity_of(old)
                before = self._copies.get(path) or Content(None, disk.mode_of(old[MODE]), mark)
                yield path, Difference(before, now, mark, old[INODE], old[SIZE])

    def secrets(self, sizes: Collection[int]) -> set[bytes | None]:
        """What the secret files of those sizes held."""
        return {
            data
            for path, (data, *_) in self._copies.items()
            if data and len(data) in sizes and is_secret(path)
        }

    def _still_has(self, path: str, stamp: Stamp | None) -> bool:
        if self.stamps.get(path) != stamp:
            return False
        return stamp is None or path not in self._copies or is_settled(stamp, self._taken)


class FolderListing:
    """What is at some paths and, nearest first and up to `MAX_LISTED` entries, inside them."""

    def __init__(self, paths: Iterable[str], root: str, home: Path) -> None:
        self.taken = time.time_ns()
        self.files: dict[str, Stamp] = {}
        self.folders: set[str] = set()
        self.caches: set[str] = set()
        self.unlisted: dict[str, Stamp] = {}
        """The folders that held too much."""
        self.repositories: list[str] = []
        waiting, room, ours = deque(paths), MAX_LISTED, os.fspath(home)
        while waiting:
            # What cannot be looked at cannot be named either.
            with suppress(OSError):
                stamp = stamp_of(os.lstat(path := waiting.popleft()))
                if not CACHES.isdisjoint(path[len(root) :].split(os.sep)):
                    self.caches.add(path)
                elif S_ISREG(stamp[MODE]) or S_ISLNK(stamp[MODE]):
                    self.files[path] = stamp
                elif not S_ISDIR(stamp[MODE]) or path == ours:
                    continue
                elif os.path.exists(os.path.join(path, ".git")):
                    self.repositories.append(path)
                elif len(inside := _entries(path, room + 1)) > room:
                    self.unlisted[path] = stamp
                else:
                    self.folders.add(path)
                    room -= len(inside)
                    waiting += sorted(inside)


class Tree:
    """The stamp of every file and folder of a small tree. While they hold, Git has nothing new to say."""

    def __init__(self, stamps: dict[str, Stamp], signs: Iterable[Path], since: int) -> None:
        """`signs` are other paths whose change counts. `since` is a moment before Git was asked."""
        self.stamps = stamps
        self._signs = {path: stamp_at(path) for path in signs}
        self._paths, self._expected = list(map(os.fsencode, stamps)), list(stamps.values())
        self._settled = all(
            is_settled(each, since) for each in (*self._expected, *self._signs.values()) if each
        )

    @staticmethod
    def walk(folder: str, left_out: Collection[str], room: int) -> dict[str, Stamp] | None:
        """None if it has more than `room` entries, or cannot be read."""
        stamps, waiting = {}, [folder]
        with suppress(OSError):
            while waiting and room >= 0:
                path = waiting.pop()
                stamps[path] = stamp_of(os.lstat(path))
                if S_ISDIR(stamps[path][MODE]):
                    inside = _entries(path, room + len(left_out) + 1)
                    inside = [each for each in inside if each not in left_out]
                    room -= len(inside)
                    waiting += inside
            return stamps if room >= 0 else None
        return None

    def is_unchanged(self) -> bool:
        with suppress(OSError):
            return (
                self._settled
                and all(stamp_at(path) == stamp for path, stamp in self._signs.items())
                and list(map(stamp_of, map(os.lstat, self._paths))) == self._expected
            )
        return False


def _entries(folder: str, limit: int) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.path for entry in islice(entries, limit)]
