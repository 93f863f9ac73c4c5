"""Lines from the person at the terminal, in a way that can be cancelled."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress

import trio

from .streams import is_terminal


async def read_line(may_read: Callable[[], bool] = lambda: True) -> str | None:
    """None at the end of input. Lines that arrive together, as a paste does, count as one."""
    data = b""
    with trio.CancelScope() as scope:
        while chunk := await _read(may_read):
            data += chunk
            scope.relative_deadline = 0.02 if chunk.endswith(b"\n") else float("inf")
    return data.decode(sys.stdin.encoding, errors="replace").strip() if data else None


def is_ours() -> bool:
    """Whether what is typed unasked is meant for us, and not for the shell or a pager."""
    with suppress(OSError):  # The terminal has no job control over us.
        if sys.platform != "win32" and os.tcgetpgrp(0) != os.getpgrp():
            return False
    return is_terminal(0) and not stat.S_ISFIFO(os.fstat(1).st_mode)


def discard_typed_ahead() -> None:
    """What was typed before a question was shown is no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error):
            termios.tcflush(0, termios.TCIFLUSH)


async def _read(may_read: Callable[[], bool]) -> bytes:
    if sys.platform == "win32":
        import msvcrt

        while not msvcrt.kbhit():  # noqa: ASYNC110 - a console cannot be waited for
            await trio.sleep(0.01)
        return (await trio.to_thread.run_sync(sys.stdin.readline)).encode(sys.stdin.encoding)
    await trio.lowlevel.wait_readable(0)
    await trio.lowlevel.checkpoint_if_cancelled()  # Whoever cancelled us may have discarded the input.
    return os.read(0, 65_536) if may_read() else b""
