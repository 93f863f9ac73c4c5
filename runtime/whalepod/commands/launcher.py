"""`python -m whalepod.commands.launcher MARK`: runs a runtime's command in this terminal, once."""

import json
import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

import trio

from whalepod_actors.kit import beside
from whalepod_protocol.errors import WhalepodError

from ..host import Command
from ..system.claims import claims_folder, claims_in
from ..system.shell import Launch
from .executor import execute
from .link import FrameKind, Link, Rendezvous

_BACKLOG_BYTES = 256 * 1024
_FLUSH_SECONDS = 1.0
_STOP_SIGNALS = [
    each for each in signal.Signals if each.name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP"}
]


class _Display:
    """A slow or paused terminal skips output. It never holds the command up."""

    def __init__(self) -> None:
        self._backlog = bytearray()
        self._wake, self._woken = trio.open_memory_channel[None](1)

    def show(self, data: bytes) -> None:
        self._backlog += data
        if len(self._backlog) > _BACKLOG_BYTES:
            self._backlog[: -_BACKLOG_BYTES // 2] = b"\n[...]\n"
        with suppress(trio.WouldBlock):
            self._wake.send_nowait(None)

    def close(self) -> None:
        self._wake.close()

    async def draw(self) -> None:
        # Writing fails once the terminal has been closed.
        with suppress(OSError):
            async for _ in self._woken:
                data, self._backlog = self._backlog, bytearray()
                while data:
                    written = await trio.to_thread.run_sync(os.write, 1, data, abandon_on_cancel=True)
                    del data[:written]


async def _launch(mark: int, rendezvous: Rendezvous) -> None:
    async with await trio.open_tcp_stream("127.0.0.1", rendezvous.port) as stream:
        link = Link(stream)
        await link.send_fields(FrameKind.HELLO, rendezvous.launcher_password, environment=dict(os.environ))
        order = await link.receive_from(rendezvous.runtime_password)
        command = Command(order["line"], Path(order["cwd"]), order["timeout"], {})
        display = _Display()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(display.draw)
            display.show(_prompt(command.line))
            status, error = await _run(command, Launch(*order["launch"]), mark, link, display)
            display.close()
            nursery.cancel_scope.relative_deadline = _FLUSH_SECONDS
        # Last, because the runtime closes the terminal when it hears this.
        with suppress(trio.BrokenResourceError):
            await link.send_fields(FrameKind.ENDED, status=status, error=error)


async def _run(
    command: Command, launch: Launch, mark: int, link: Link, display: _Display
) -> tuple[int | None, str]:
    status, error, stopped_by = None, "", None

    async def show(chunk: bytes) -> None:
        display.show(chunk)
        with suppress(trio.BrokenResourceError):
            await link.send(FrameKind.OUTPUT, chunk)

    async def stop_with_runtime() -> None:
        with suppress(trio.BrokenResourceError):
            await link.receive()
        nursery.cancel_scope.cancel()

    async def stop_on_signal() -> None:
        nonlocal stopped_by
        stopped_by = await anext(signals)
        nursery.cancel_scope.cancel()

    with trio.open_signal_receiver(*_STOP_SIGNALS) as signals:
        async with beside(stop_with_runtime, stop_on_signal) as nursery:
            try:
                status = await execute(command, launch, mark, show)
            except WhalepodError as refusal:
                error = str(refusal)
        if stopped_by and status is None:
            await show(b"\n[The user stopped this command in its terminal.]\n")
            status = 128 + stopped_by
    return status, error


def _prompt(line: str) -> bytes:
    """The command as text: an escape in it must not reach the terminal."""
    visible = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: ascii(control[0])[1:-1], line)
    return f"\x1b[1m$ {visible}\x1b[0m\n".encode(errors="replace")


def _find(mark: int) -> Rendezvous:
    folder = claims_folder(None)
    for name in claims_in(folder):
        if (name.kind, name.number) == ("command", mark):
            return Rendezvous(*json.loads((folder / str(name)).read_bytes()))
    raise FileNotFoundError(mark)


def main() -> str | None:
    """The command's failure is not ours: an editor would report it as a broken terminal."""
    try:
        (mark,) = (int(argument, 16) for argument in sys.argv[1:])
    except ValueError:
        return "Whalepod starts this program itself, to show a command in a terminal."
    try:
        return trio.run(_launch, mark, _find(mark))
    except (OSError, trio.BrokenResourceError):
        return "Whalepod no longer waits for this command, so nothing was run."


if __name__ == "__main__":
    sys.exit(main())
