"""`whalepod` on a real pseudo-terminal, and what a person would see there."""

import contextlib
import os
import signal
import sys

import pyte
import pytest
import trio

from tests.support.harness import workspace_in
from tests.support.wire import environment

termios = pytest.importorskip("termios")

ESC, UP, DOWN, LEFT, ALT_UP = "\x1b", "\x1b[A", "\x1b[B", "\x1b[D", "\x1b[1;3A"


def ctrl(letter):
    return chr(ord(letter.upper()) - 64)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class Terminal:
    def __init__(self, process, stream, columns, rows):
        self.process, self._stream = process, stream
        self.screen = pyte.HistoryScreen(columns, rows, history=100_000)
        self._parser = pyte.ByteStream(self.screen)
        self.raw = b""
        self._changed = trio.Event()

    @property
    def lines(self):
        """The scrollback, then the screen."""
        rows = [*self.screen.history.top, *(self.screen.buffer[y] for y in range(self.screen.lines))]
        return ["".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    async def until(self, condition):
        with trio.move_on_after(60):
            while not condition():
                await self._changed.wait()
            return
        pytest.fail(f"It never came to that:\n{self.text}")

    async def sees(self, text, times=1):
        await self.until(lambda: self.text.count(text) >= times)

    async def type(self, keys):
        await self._stream.send_all(keys.encode())

    async def enter(self, text, *, then=None):
        """Wait for what follows before typing on, since text right behind Enter makes it a paste."""
        before = self.text.count(then) if then else 0
        await self.type(text + "\r")
        if then:
            await self.sees(then, before + 1)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self._stream.fileno(), (rows, columns))
        self.process.send_signal(signal.SIGWINCH)

    async def hang_up(self):
        await self._stream.aclose()

    async def follow(self):
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            shown = 0
            async for chunk in self._stream:
                self.raw += chunk
                # As a terminal does, show nothing of a synchronised update until it is whole.
                if self.raw.rfind(b"\x1b[?2026h") > self.raw.rfind(b"\x1b[?2026l"):
                    continue
                self._parser.feed(self.raw[shown:])
                shown = len(self.raw)
                self._changed.set()
                self._changed = trio.Event()


@contextlib.asynccontextmanager
async def chat(sim, tmp_path, *arguments, columns=80, rows=30, ready="of context", **variables):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (rows, columns))
    inherited = environment(sim, tmp_path)
    for name in "NO_COLOR", "COLUMNS", "LINES", "VISUAL":
        inherited.pop(name, None)
    process = await trio.lowlevel.open_process(
        [sys.executable, "-m", "whalepod_bridge", *arguments],
        cwd=workspace_in(tmp_path),
        env=inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | variables,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    os.close(theirs)
    try:
        async with trio.lowlevel.FdStream(ours) as stream, trio.open_nursery() as nursery:
            terminal = Terminal(process, stream, columns, rows)
            nursery.start_soon(terminal.follow)
            await terminal.sees(ready)
            yield terminal
            nursery.cancel_scope.cancel()
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
    assert b"Traceback" not in terminal.raw, terminal.text
