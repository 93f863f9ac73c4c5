"""The actor that keeps one server connected, within a budget of restarts."""

import math
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from whalepod_actors.kit import Actor, Ask
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import InvalidInput, WhalepodError, reason_of
from whalepod_protocol.settings import McpServer
from whalepod_protocol.text import clip

from ...system.awake import move_on_after_awake
from ...system.logs import log
from .catalog import ToolCatalog, catalog_of
from .launch import ServerLaunch

if TYPE_CHECKING:
    from .connection import ServerConnection
    from .servers import Timeouts

_MAX_PROBLEM_LENGTH = 600


class Interrupted(WhalepodError):
    """The server had the call, and never answered."""


class CallTool(Ask[dict[str, Any]]):
    def __init__(self, tool: str, arguments: Mapping[str, Any]) -> None:
        super().__init__()
        self.tool, self.arguments = tool, arguments
        self.scope = trio.CancelScope()
        self.sent = False


class Wanted:
    """A turn is starting: a server that has been given up may be worth another try."""


class ServerActor(Actor[CallTool | Wanted]):
    kind = "MCP server"

    def __init__(
        self, name: str, entry: McpServer, home: Path, redact: Callable[[str], str], timeouts: "Timeouts"
    ) -> None:
        super().__init__(name)
        self.entry = entry
        self.catalog: ToolCatalog | None = None
        """From the first connection, for good: tools that changed would cost every cached prefix."""
        self.problem = ""
        """Why it is not connected."""
        self._home, self._redact, self._timeouts = home, redact, timeouts
        self._step = "starting"
        self._life = trio.CancelScope()
        self._tried = trio.Event()
        self._turns_wait_until = trio.current_time() + timeouts.turn
        self._crashes: list[float] = []

    @property
    def state(self) -> str:
        return f"{self._step}: {self.problem}" if self.problem else self._step

    def stop(self) -> None:
        self._life.cancel()

    async def settle(self) -> None:
        """Wait for the first attempt to connect, but not for long."""
        self.tell(Wanted())
        with trio.move_on_at(self._turns_wait_until):
            await self._tried.wait()

    def stopped(self, error: Exception | None) -> None:
        self._tried.set()

    async def main(self) -> None:
        with self._life:
            while True:
                try:
                    launch = await trio.to_thread.run_sync(ServerLaunch, self.entry, self._redact)
                except InvalidInput as error:
                    self._note(str(error))
                    await self._give_up(until=0)
                else:
                    self._note(launch.scrub(await self._stay_connected(launch)))
                    await self._back_off()
                    self.restarts += 1

    async def _back_off(self) -> None:
        now, timeouts = trio.current_time(), self._timeouts
        self._crashes = [*(at for at in self._crashes if at > now - timeouts.window), now]
        if len(self._crashes) > timeouts.restarts:
            await self._give_up(until=now + timeouts.window)
        else:
            self._step = "restarting"
            await trio.sleep(timeouts.first_delay * 2 ** (len(self._crashes) - 1))

    async def _give_up(self, until: float) -> None:
        self._step = "failed"
        while True:
            if isinstance(message := await self.receive(), CallTool):
                message.fail(self._down())
            elif trio.current_time() >= until:
                self._step = "restarting"
                return

    def _down(self) -> ToolError:
        return ToolError(f"Nothing ran. The MCP server {self.name} is down: {self.problem}.")

    def _note(self, problem: str) -> None:
        words = ("".join(filter(str.isprintable, word)) for word in problem.split())
        self.problem = clip(" ".join(words), _MAX_PROBLEM_LENGTH).replace("\n", " ").removesuffix(".")
        self._tried.set()
        log.info("an MCP server is down", extra={"facts": {"server": self.name}})

    async def _stay_connected(self, launch: ServerLaunch) -> str:
        """Serve calls until the connection is lost, and say why it was."""
        await trio.to_thread.run_sync(import_module, ".connection", __package__)
        from .connection import connect

        scope = trio.move_on_after(self._timeouts.start)
        reasons: list[str] = []
        unanswered: set[CallTool] = set()

        def lost(reason: str) -> None:
            reasons.append(reason)
            scope.cancel()

        try:
            with scope:
                async with connect(launch.target, self._home, lost) as connection:
                    listed = await connection.list_tools()
                    if self.catalog is None:
                        self.catalog = await trio.to_thread.run_sync(
                            catalog_of, self.name, listed, self.entry
                        )
                    scope.deadline = math.inf
                    await self._serve(connection, unanswered, lost)
            reasons.append(f"it did not start within {self._timeouts.start:g} s")
        except* Exception as group:
            reasons.append(reason_of(group))
        finally:
            # Only now, when its processes have ended, may a caller let go of the write lock.
            reason = launch.scrub(reasons[0]) if reasons else "it was stopped"
            for call in unanswered:
                call.fail(Interrupted(clip(reason, _MAX_PROBLEM_LENGTH)))
        return reasons[0]

    async def _serve(
        self, connection: "ServerConnection", unanswered: set[CallTool], lost: Callable[[str], None]
    ) -> None:
        async def forward(call: CallTool) -> None:
            with call.scope, move_on_after_awake(self._timeouts.call) as deadline:
                try:
                    call.answer(await connection.call(call.tool, call.arguments))
                except ToolError as error:
                    call.fail(error)
            if deadline.cancelled_caught:
                lost(f"it did not answer within {self._timeouts.call:g} s")
            else:
                unanswered.remove(call)

        self._step, self.problem = "ready", ""
        self._tried.set()
        async with trio.open_nursery() as nursery:
            while True:
                if isinstance(call := await self.receive(), CallTool) and not call.scope.cancel_called:
                    call.sent = True
                    unanswered.add(call)
                    nursery.start_soon(forward, call)

    async def call(self, call: CallTool) -> dict[str, Any]:
        """Sent at most once. It waits out a restart, and cancelling it tells the server to stop."""
        try:
            with trio.move_on_after(self._timeouts.start):
                return await self.ask(call)
            if not call.sent:
                raise self._down()
            return await call.wait()
        finally:
            call.scope.cancel()
