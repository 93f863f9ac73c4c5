"""Lines from the person at the terminal, in a way that can be cancelled."""

import os
import sys
from contextlib import suppress

import trio


async def read_line() -> str | None:
    """None at the end of input. Lines that arrive together, as a paste does, count as one."""
    data = b""
    with trio.CancelScope() as scope:
        while chunk := await _read():
            data += chunk
            scope.relative_deadline = 0.02 if chunk.endswith(b"\n") else float("inf")
    return data.decode(sys.stdin.encoding, errors="replace").strip() if data else None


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


async def _read() -> bytes:
    if sys.platform == "win32":
        import msvcrt

        while not msvcrt.kbhit():  # noqa: ASYNC110 - a console cannot be waited for
            await trio.sleep(0.01)
        return (await trio.to_thread.run_sync(sys.stdin.readline)).encode(sys.stdin.encoding)
    await trio.lowlevel.wait_readable(0)
    return os.read(0, 65_536)
