"""Learning the values in a workspace's secret files, and keeping up with them."""

import os
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import trio

from ..text.redaction import Redactor
from ..workspace.reading import read_text
from ..workspace.secrets import is_secret
from .masker import Masker
from .values import Values

MAX_FOLDERS = 5000
MAX_ENTRIES = 100_000
MAX_FILES = 200
"""For each root. The shallowest come first."""
MAX_FILE_BYTES = 2**20
_MAX_ROOTS = 64
_GLANCED_AT = 32
_CLOCK_TICK_NS = 20_000_000
# What is in these is the secret of no one here, or is made from files that are elsewhere.
_SKIPPED = frozenset(
    {".git", "node_modules", "site-packages", "__pycache__", ".venv", ".tox", "vendor", "target"}
)

_Stamp = tuple[int, int, int] | None


class _Listing(NamedTuple):
    stamp: _Stamp
    folders: list[str]
    secret_files: list[str]
    entries: int


class SecretFiles:
    """Those under one root, ignored ones included. Only what has changed is read again."""

    def __init__(self, root: Path, home: Path) -> None:
        self.values = Values()
        self._root, self._home = str(root), str(home)
        self._folders: dict[str, _Listing] = {}
        self._files: dict[str, _Stamp] = {}
        self._lock = Lock()

    def seems_current(self) -> bool:
        """A glance at the shallowest folders and files, which costs less than a thread hop."""
        folders = ((path, listing.stamp) for path, listing in self._folders.items())
        known = [*islice(folders, _GLANCED_AT), *islice(self._files.items(), _GLANCED_AT)]
        return bool(known) and all(stamp and stamp == _stamp(path) for path, stamp in known)

    def update(self) -> None:
        """It blocks."""
        with self._lock:
            folders: dict[str, _Listing] = {}
            waiting, entries = deque([self._root]), 0
            while waiting and len(folders) < MAX_FOLDERS and entries < MAX_ENTRIES:
                folder = waiting.popleft()
                folders[folder] = listing = self._list(folder)
                waiting += listing.folders
                entries += listing.entries
            paths = (path for listing in folders.values() for path in listing.secret_files)
            files = {path: _stamp(path) for path in islice(paths, MAX_FILES)}
            for path, stamp in files.items():
                if not stamp or stamp != self._files.get(path):
                    self.values.learn_file(text_of(path))
            self._folders, self._files = folders, files

    def _list(self, folder: str) -> _Listing:
        stamp, known = _stamp(folder), self._folders.get(folder)
        if stamp and known and known.stamp == stamp:
            return known
        folders, files, count = [], [], 0
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, MAX_ENTRIES):
                count += 1
                if not entry.is_dir(follow_symlinks=False):
                    files += [entry.path] * is_secret(entry.path)
                elif entry.name not in _SKIPPED and entry.path != self._home:
                    folders.append(entry.path)
        return _Listing(stamp, sorted(folders), sorted(files), count)


class WorkspaceMasker(Masker):
    """One turn's. Nothing is read until there is something to mask."""

    def __init__(self, keys: Redactor | None = None, files: Sequence[SecretFiles] = ()) -> None:
        self._environment = Values()
        super().__init__(keys, [self._environment, *(each.values for each in files)])
        self._files = files
        self._has_looked = False

    async def catch_up(self, *, thoroughly: bool = False) -> None:
        if not self._has_looked:
            self._environment.learn_variables(os.environ)
        for each in self._files:
            if thoroughly or not self._has_looked or not each.seems_current():
                await trio.to_thread.run_sync(each.update)
        self._has_looked = True


class KnownSecrets:
    """One runtime's."""

    def __init__(self, keys: Redactor, home: Path) -> None:
        self._keys = keys
        self._files_of = lru_cache(_MAX_ROOTS)(lambda root: SecretFiles(root, home))

    def masker(self, roots: Iterable[Path]) -> WorkspaceMasker:
        return WorkspaceMasker(self._keys, list(map(self._files_of, roots)))


def text_of(path: str | Path) -> str:
    """The start of a text file, and nothing of any other. It blocks."""
    return read_text(Path(path), MAX_FILE_BYTES).text or ""


def _stamp(path: str) -> _Stamp:
    """None for what has only just changed, since a second change in the same tick would not show."""
    try:
        status = os.stat(path)
    except OSError:
        return 0, 0, 0
    fresh = abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_TICK_NS
    return None if fresh else (status.st_mtime_ns, status.st_size, status.st_ino)
