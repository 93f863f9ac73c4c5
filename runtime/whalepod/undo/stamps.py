"""What a file's status tells without reading it: whether it changed, whether it moved, and how old it is."""

import os
import time
from collections.abc import Callable, Iterable
from functools import cache
from operator import attrgetter
from pathlib import Path
from stat import S_ISDIR

from ..system.platform import WINDOWS
from .disk import Content, mode_of, status_at

FullStamp = tuple[int, int, int, int, int]
"""It shows a change of mode too, and a write whose date was set back.

Not a named tuple, since a command makes two for each file.
"""
INODE, MODE, SIZE, WRITTEN, CHANGED = range(5)
stamp_of: Callable[[os.stat_result], FullStamp] = attrgetter(
    "st_ino", "st_mode", "st_size", "st_mtime_ns", "st_ctime_ns"
)

_TICK_NS = 16 * 10**6
"""The clock that dates files may be this far behind."""
_COARSE_TICK_NS = 2 * 10**9
"""The same on a file system that keeps whole seconds."""


def stamp_at(path: str | Path) -> FullStamp | None:
    status = status_at(path)
    return stamp_of(status) if status else None


def stamps_in(folder: str, names: Iterable[str]) -> list[FullStamp]:
    """A command waits for this twice for each file, so the way to the folder is looked up only once."""
    if os.stat not in os.supports_dir_fd:
        return [stamp_of(os.lstat(folder + name)) for name in names]
    descriptor, lstat = os.open(folder, os.O_RDONLY), os.lstat
    try:
        return [stamp_of(lstat(name, dir_fd=descriptor)) for name in names]
    finally:
        os.close(descriptor)


def file_stamps(paths: Iterable[str]) -> dict[str, FullStamp | None]:
    """None for a folder, and for a path that leads through a link."""
    is_real = cache(lambda folder: os.path.realpath(folder) == folder)
    found = ((path, stamp_at(path) if is_real(os.path.dirname(path)) else None) for path in paths)
    return {path: None if not stamp or S_ISDIR(stamp[MODE]) else stamp for path, stamp in found}


class Signs:
    """Some paths, whether or not anything is there, whose change would outdate what is found out next."""

    def __init__(self, paths: Iterable[os.PathLike[str]]) -> None:
        moment = time.time_ns()
        self._stamps = {path: _stamp_behind(path) for path in map(os.fspath, paths)}
        self._settled = all(is_settled(stamp, moment) for stamp in self._stamps.values() if stamp)

    def hold(self) -> bool:
        return self._settled and all(_stamp_behind(path) == stamp for path, stamp in self._stamps.items())


def _stamp_behind(path: str) -> FullStamp | None:
    """As Git finds it: through links, and missing if it is out of reach."""
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def identity_of(stamp: FullStamp) -> str:
    """What a file keeps when it is renamed. Undo data holds it in this form."""
    return f"file {stamp[INODE] % 2**32} {stamp[SIZE] % 2**32} {stamp[WRITTEN]}"


def uncopied(stamp: FullStamp) -> Content:
    return Content(None, mode_of(stamp[MODE]), identity_of(stamp))


def is_before(file_time_ns: int, moment_ns: int) -> bool:
    return file_time_ns < moment_ns - (_TICK_NS if file_time_ns % 10**9 else _COARSE_TICK_NS)


def is_settled(stamp: FullStamp, moment_ns: int) -> bool:
    """Whether any write after that moment changes the stamp. Two writes within one tick have the same."""
    return is_before(stamp[WRITTEN if WINDOWS else CHANGED], moment_ns)
