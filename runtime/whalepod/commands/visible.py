"""Running commands where the user can watch, in a terminal that a host opens."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

import trio

from whalepod_actors.ports.tools import ToolError

from ..host import Command
from ..system.awake import move_on_after_awake
from ..system.environment import child_environment
from ..system.shell import Launch
from ..system.spawn import claimed_mark
from ..system.tree import GRACE_SECONDS, end_marked
from .executor import launch_for
from .link import FrameKind, Link, Rendezvous

OpenTerminal = Callable[[list[str], Path, str], AbstractAsyncContextManager[None]]
"""Given argv, a folder and a title. Entering runs argv in a new terminal, and leaving closes that."""

_HELLO_SECONDS = 5.0
_STOP_SECONDS = GRACE_SECONDS + 4
"""How long a launcher has to end its command, before we do."""
_KILLED = 137


class VisibleTerminal:
    """A `Terminal` whose host runs only our launcher. The command itself is never typed into a shell."""

    can_enclose = True

    def __init__(
        self, open_terminal: OpenTerminal, *, redact: Callable[[str], str] = str, start_seconds: float = 30
    ) -> None:
        self._open_terminal, self._redact, self._start_seconds = open_terminal, redact, start_seconds

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
        async with listener:
            rendezvous = Rendezvous(
                listener.socket.getsockname()[1], os.urandom(16).hex(), os.urandom(16).hex()
            )
            async with claimed_mark(None, json.dumps(rendezvous).encode()) as mark:
                argv = [sys.executable, "-I", "-m", "whalepod.commands.launcher", f"{mark:x}"]
                async with self._open_terminal(argv, command.cwd, _title(command.line)):
                    stream, environment = await self._meet(listener, rendezvous)
                    await listener.aclose()
                    async with stream:
                        launch = await launch_for(command, environment)
                        launcher = _Launcher(stream, mark, on_output)
                        await launcher.run(command, launch, rendezvous.runtime_password)
        if launcher.error:
            raise ToolError(launcher.error)
        return launcher.status

    async def _meet(
        self, listener: trio.SocketListener, rendezvous: Rendezvous
    ) -> tuple[trio.SocketStream, dict[str, str]]:
        """The launcher's connection, and its terminal's environment without secrets."""
        with move_on_after_awake(self._start_seconds):
            while True:
                stream, hello = await listener.accept(), None
                try:
                    with trio.move_on_after(_HELLO_SECONDS), suppress(trio.BrokenResourceError):
                        hello = await Link(stream).receive_from(rendezvous.launcher_password)
                        return stream, child_environment(self._redact, hello["environment"])
                finally:
                    if hello is None:
                        stream.socket.close()
        raise ToolError(
            f"The command has not run: its terminal did not start it within {self._start_seconds:g} s. "
            "The terminal's shell may be waiting for an answer as it starts."
        )


class _Launcher:
    def __init__(self, stream: trio.SocketStream, mark: int, on_output: Callable[[bytes], None]) -> None:
        self._stream, self._link, self._mark, self._on_output = stream, Link(stream), mark, on_output
        self._ended = False
        self.status: int | None = None
        self.error = ""

    async def run(self, command: Command, launch: Launch, password: str) -> None:
        try:
            with move_on_after_awake(command.timeout_seconds + _STOP_SECONDS):
                await self._link.send_fields(
                    FrameKind.RUN,
                    password,
                    line=command.line,
                    cwd=str(command.cwd),
                    timeout=command.timeout_seconds,
                    launch=launch,
                )
                await self._follow()
        except trio.BrokenResourceError:
            self._on_output(b"\n[The terminal was closed before the command had finished.]\n")
            self.status = _KILLED
        finally:
            if not self._ended:
                with trio.CancelScope(shield=True):
                    await self._stop()

    async def _follow(self) -> None:
        while not self._ended:
            frame, payload = await self._link.receive()
            if frame == FrameKind.OUTPUT:
                self._on_output(payload)
            else:
                fields = json.loads(payload)
                self._ended, self.status, self.error = True, fields["status"], fields["error"]

    async def _stop(self) -> None:
        with trio.move_on_after(_STOP_SECONDS), suppress(trio.BrokenResourceError):
            await self._stream.send_eof()
            await self._follow()
        if not self._ended:
            await trio.to_thread.run_sync(end_marked, {self._mark})


def _title(line: str) -> str:
    return "".join(filter(str.isprintable, line.strip().partition("\n")[0][:60]))
