"""Files that another program has open, which Windows will not replace, move or delete. It blocks."""

import errno
import os
import time
from collections.abc import Callable
from typing import TypeVar

from .platform import WINDOWS

T = TypeVar("T")
AnyPath = str | os.PathLike[str]

_PAUSES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.3, 0.5, 0.5)
"""Two seconds in all. A virus scanner or an indexer is done with a file well before."""


def when_free(operation: Callable[..., T], *paths: AnyPath) -> T:
    """`operation(*paths)`, tried again for as long as Windows may be refusing it on another's account."""
    if not WINDOWS:
        return operation(*paths)
    first = list(map(_version, paths))
    for pause in _PAUSES:
        try:
            return operation(*paths)
        except PermissionError:
            time.sleep(pause)
        # The caller decided by what the file held before.
        if list(map(_version, paths)) != first:
            raise OSError(errno.EBUSY, "another program has just written to it", os.fspath(paths[-1]))
    # Windows has one error for both.
    cause = "another program has it open, or you lack the right"
    raise PermissionError(errno.EACCES, cause, os.fspath(paths[-1]))


def remove_file(path: AnyPath) -> None:
    """It need not be there."""
    try:
        when_free(os.unlink, path)
    except FileNotFoundError:
        return


def _version(path: AnyPath) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
