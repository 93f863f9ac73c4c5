"""Learning the values in a workspace's secret files, and keeping up with them."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from ..system.disk import Stamp
from ..text.cutting import LONGEST_SECRET
from ..text.decoding import form_of
from ..workspace.secrets import is_secret, suspects_among
from .values import Values

_PIECE = 2**20
_GLANCED_AT = 32
_ENTRIES_AT_A_GLANCE = 500
_CLOCK_TICK_NS = 20_000_000
_ABSENT = Stamp(0, 0, 0)
# What is in these is the secret of no one here, or is made from files that are elsewhere.
_SKIPPED = frozenset(
    {".git", "node_modules", "site-packages", "__pycache__", ".venv", ".tox", "vendor", "target"}
)


class _Contents(NamedTuple):
    stamp: Stamp | None
    folders: list[str]
    secret_files: list[str]
    entries: int
    fingerprint: int
    """Of the entries' names and kinds."""


class SecretFiles:
    """Those under one root, ignored ones included. Only what has changed is read again."""

    def __init__(self, root: Path, home: Path) -> None:
        self.values = Values()
        self._root, self._home = str(root), str(home)
        self._folders: dict[str, _Contents] = {}
        self._files: dict[str, Stamp | None] = {}
        self._lock = Lock()

    def seems_current(self) -> bool:
        """A glance at the shallowest folders and files, which costs less than a thread hop."""
        folders = list(islice(self._folders.items(), _GLANCED_AT))
        files = islice(self._files.items(), _GLANCED_AT)
        if not folders or not all(stamp and stamp == _stamp(path) for path, stamp in files):
            return False
        return all(self._is_as_listed(*each) for each in folders)

    def _is_as_listed(self, folder: str, known: _Contents) -> bool:
        if (stamp := _stamp(folder)) and stamp == known.stamp:
            return True
        # To replace a file touches its folder, and no edit should cost a walk through all the others.
        if known.entries >= _ENTRIES_AT_A_GLANCE:
            return False
        if hash(frozenset(_entries(folder, _ENTRIES_AT_A_GLANCE))) != known.fingerprint:
            return False
        if (folders := self._folders).get(folder) is known:
            folders[folder] = known._replace(stamp=stamp)
        return True

    def update(self, check_cancelled: Callable[[], None] = lambda: None) -> None:
        """It blocks. It has no limit, since what lay beyond one would be shown."""
        with self._lock:
            folders: dict[str, _Contents] = {}
            waiting = deque([self._root])
            while waiting:
                check_cancelled()
                path = waiting.popleft()
                folders[path] = self._list(path)
                waiting += folders[path].folders
            files = {path: _stamp(path) for folder in folders.values() for path in folder.secret_files}
            for path, stamp in files.items():
                if not stamp or stamp != self._files.get(path):
                    for text in pieces_of(path):
                        check_cancelled()
                        self.values.learn_file(text)
            self._folders, self._files = folders, files

    def _list(self, folder: str) -> _Contents:
        stamp, known = _stamp(folder), self._folders.get(folder)
        if stamp and known and known.stamp == stamp:
            return known
        entries, inside = _entries(folder), partial(os.path.join, folder)
        inner = (inside(name) for name, is_folder in entries if is_folder and name not in _SKIPPED)
        folders = [path for path in inner if path != self._home]
        names = [name for name, is_folder in entries if not is_folder]
        all_secret = is_secret(inside("any"))
        files = filter(is_secret, map(inside, names if all_secret else suspects_among(names)))
        fingerprint = hash(frozenset(entries[:_ENTRIES_AT_A_GLANCE]))  # A larger folder's is never compared.
        return _Contents(stamp, sorted(folders), sorted(files), len(entries), fingerprint)


def pieces_of(path: str | Path) -> Iterator[str]:
    """All of a text file, and nothing of any other. They overlap, for a key that spans lines. It blocks."""
    # Opening a pipe would wait for ever.
    if not os.path.isfile(path):
        return
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(_PIECE)
        if (form := form_of(start, partial=len(start) == _PIECE)) is None:
            return
        file.seek(len(form.bom))
        with TextIOWrapper(file, form.encoding, errors="replace", newline="") as text:
            piece = ""
            while more := text.read(_PIECE) + text.readline(_PIECE):
                yield (piece := piece[-LONGEST_SECRET:] + more)


def _entries(folder: str, most: int | None = None) -> list[tuple[str, bool]]:
    """Each name, and whether it is a folder's."""
    with suppress(OSError), os.scandir(folder) as entries:
        return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in islice(entries, most)]
    return []


def _stamp(path: str) -> Stamp | None:
    """None for what has only just changed, since a second change in the same tick would not show."""
    stamp = Stamp.at(path) or _ABSENT
    return None if abs(time.time_ns() - stamp.modified) < _CLOCK_TICK_NS else stamp
