"""What the rest of the runtime may know of the operating system."""

import os
import shutil
import struct
import sys
from collections.abc import Callable
from functools import cache

WINDOWS = sys.platform == "win32"
SYSTEM_NAME = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform.capitalize())
CORES = max(2, os.cpu_count() or 0)
"""How many to let at a job at once. One alone would leave the processor idle whenever it waits."""

READ_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NONBLOCK", "O_NOFOLLOW", "O_BINARY"))
"""For a resolved path. A FIFO must not block the open, and a link there was put in since."""


def born_ns(path: os.PathLike[str]) -> int:
    """When the file was made, which a rename keeps. Where no one knows, when it was last written."""
    status = os.lstat(path)
    if sys.platform == "linux":
        return _born_on_linux(path) or status.st_mtime_ns
    return int(getattr(status, "st_birthtime", status.st_mtime) * 10**9)


def _born_on_linux(path: os.PathLike[str]) -> int | None:
    import ctypes

    # Python has no call for statx(2). Its answer is laid out alike on all processors.
    here, no_follow, birth_time, answer = -100, 0x100, 0x800, ctypes.create_string_buffer(256)
    statx = _statx()
    if not statx or statx(here, os.fsencode(path), no_follow, birth_time, answer):
        return None
    known, seconds, nanoseconds = struct.unpack_from("=I76xqI", answer)
    return int(seconds * 10**9 + nanoseconds) if known & birth_time else None


@cache
def _statx() -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None)


def may_have_sandbox(*, untried: bool) -> bool:
    """Whether there is one to try. That of macOS has never been run, so it counts only if `untried` do."""
    if sys.platform == "darwin":
        return untried
    return sys.platform == "linux" and shutil.which("bwrap") is not None
