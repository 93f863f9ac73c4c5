"""What a file's status tells without reading it: whether it changed, whether it moved, and how old it is."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from operator import attrgetter
from stat import S_ISDIR

from ..system.platform import WINDOWS

Stamp = tuple[int, int, int, int, int]
"""Not a named tuple, since a command makes two for each file."""
INODE, MODE, SIZE, WRITTEN, CHANGED = range(5)
stamp_of: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_ino", "st_mode", "st_size", "st_mtime_ns", "st_ctime_ns"
)

_TICK_NS = 16 * 10**6
"""The clock that dates files may be this far behind."""
_COARSE_TICK_NS = 2 * 10**9
"""The same on a file system that keeps whole seconds."""


def stamp_at(path: str | os.PathLike[str]) -> Stamp | None:
    try:
        return stamp_of(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def file_stamps(paths: Iterable[str], known: Mapping[str, Stamp] = {}) -> dict[str, Stamp | None]:
    """None for a folder, and for a path that leads through a link. The `known` are not looked at again."""
    is_real = cache(lambda folder: os.path.realpath(folder) == folder)
    found = (
        (path, known.get(path) or (stamp_at(path) if is_real(os.path.dirname(path)) else None))
        for path in paths
    )
    return {path: None if not stamp or S_ISDIR(stamp[MODE]) else stamp for path, stamp in found}


def identity(inode: int, size: int, written_ns: int) -> str:
    """What a file keeps when it is renamed. The numbers are cut as Git's index cuts them."""
    return f"file {inode % 2**32} {size % 2**32} {written_ns}"


def identity_of(stamp: Stamp) -> str:
    return identity(stamp[INODE], stamp[SIZE], stamp[WRITTEN])


def is_before(file_time_ns: int, moment_ns: int) -> bool:
    return file_time_ns < moment_ns - (_TICK_NS if file_time_ns % 10**9 else _COARSE_TICK_NS)


def is_settled(stamp: Stamp, moment_ns: int) -> bool:
    """Whether any write after that moment changes the stamp. Two writes within one tick have the same."""
    return is_before(stamp[WRITTEN if WINDOWS else CHANGED], moment_ns)
