"""The standard streams of a process that is ours."""

import io
import os
import sys


def is_terminal(descriptor: int) -> bool:
    if sys.platform == "win32" and os.isatty(descriptor):
        import ctypes
        import msvcrt

        # To `isatty`, NUL is a terminal too.
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        return bool(ctypes.WinDLL("kernel32").GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return os.isatty(descriptor)


def is_dumb() -> bool:
    return os.environ.get("TERM") in ("dumb", "unknown")


def has_colour() -> bool:
    return not os.environ.get("NO_COLOR") and not is_dumb()


def prepare_output() -> None:
    """What a model writes must not crash a terminal or a pipe, nor lose its characters to a code page."""
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream, errors in (sys.stdout, "replace"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=errors)
