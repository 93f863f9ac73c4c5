"""One runtime's MCP servers: those in its settings, and those that a host adds to one conversation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import trio

from whalepod_actors.ports.tools import Tool
from whalepod_protocol.errors import Cause
from whalepod_protocol.settings import McpServer, Settings
from whalepod_protocol.status import ActorStatistics
from whalepod_protocol.timeline import Notice

from ...host import Host
from ..context import KeepImage

if TYPE_CHECKING:
    from .server import ServerActor


class Timeouts(NamedTuple):
    """All but `restarts` are seconds."""

    turn: float = 10
    """How long into a server's first start a turn waits for its tools."""
    start: float = 120
    """Long enough for `npx` or `uvx` to fetch the server."""
    call: float = 300
    restarts: int = 5
    window: float = 300
    first_delay: float = 0.25


class Offer(NamedTuple):
    tools: list[Tool]
    notices: tuple[Notice, ...]
    """Why tools are missing, or will not work."""
    remote: tuple[Tool, ...] = ()
    """Those of servers on other machines, which can touch no file here."""


class McpServers:
    """A server starts when a turn first needs it. Cancelling the nursery ends them all."""

    def __init__(
        self,
        home: Path,
        host: Host,
        settings: Callable[[], Settings],
        redact: Callable[[str], str],
        nursery: trio.Nursery,
    ) -> None:
        self.timeouts = Timeouts()
        self._home, self._host, self._settings = home, host, settings
        self._redact, self._nursery = redact, nursery
        self._added: dict[str, Mapping[str, McpServer]] = {}
        self._actors: list[ServerActor] = []

    def add_to(self, conversation_id: str, entries: Mapping[str, McpServer]) -> None:
        """Give a conversation these beside the settings', in place of any that it was given before."""
        self._added[conversation_id] = entries
        if not entries:
            del self._added[conversation_id]
        self.reconcile()

    def reconcile(self) -> None:
        """Stop the servers whose entries have changed or gone."""
        wanted = [self._entries(key) for key in (None, *self._added)] if self._host.trusted else []
        for actor in list(self._actors):
            if not (actor.alive and any(entries.get(actor.name) == actor.entry for entries in wanted)):
                actor.stop()
                self._actors.remove(actor)

    def start(self, conversation_id: str) -> list[ServerActor]:
        self.reconcile()
        entries = self._entries(conversation_id) if self._host.trusted else {}
        return [self._actor(name, entry) for name, entry in entries.items()]

    async def offer(self, conversation_id: str, keep_image: KeepImage | None, *, trusted: bool) -> Offer:
        if not trusted:
            self.reconcile()
            news = "is not started in a workspace that is not trusted"
            causes = (Cause("mcp_untrusted", {"name": name}) for name in self._entries(conversation_id))
            return Offer([], tuple(_notice(news, cause) for cause in causes))
        if not (actors := self.start(conversation_id)):
            return Offer([], ())
        from .tool import McpTool

        for actor in actors:
            await actor.settle()
        tools = [
            McpTool(actor, name, spec, keep_image)
            for actor in actors
            if actor.catalog
            for name, spec in actor.catalog.specs.items()
        ]
        notices = tuple(notice for actor in actors for notice in _notices(actor))
        return Offer([*tools], notices, tuple(tool for tool in tools if tool.is_remote))

    def statistics(self) -> list[ActorStatistics]:
        return [actor.statistics() for actor in self._actors]

    def _entries(self, conversation_id: str | None) -> dict[str, McpServer]:
        # The settings win: they may mark tools as read-only, or turn a server off.
        entries = {**self._added.get(conversation_id or "", {}), **self._settings().mcp_servers}
        return {name: entries[name] for name in sorted(entries) if not entries[name].disabled}

    def _actor(self, name: str, entry: McpServer) -> ServerActor:
        from .server import ServerActor

        for actor in self._actors:
            if (actor.name, actor.entry) == (name, entry):
                return actor
        actor = ServerActor(name, entry, self._home, self._redact, self.timeouts)
        self._actors.append(actor)
        self._nursery.start_soon(actor.run, name=f"{actor.kind} {name}")
        return actor


def _notices(actor: ServerActor) -> Iterator[Notice]:
    name, problem = actor.name, actor.problem
    if problem:
        yield _notice(f"is not available: {problem}", Cause("mcp_down", {"name": name, "detail": problem}))
        return
    if actor.catalog is None:
        yield _notice("is not available: it is still starting", Cause("mcp_starting", {"name": name}))
        return
    if count := actor.catalog.left_out:
        news = f"has more tools than fit the size limit, so {count} are left out"
        yield _notice(news, Cause("mcp_too_many", {"name": name, "count": str(count)}))
    for tool in actor.catalog.not_found:
        news = f"has no tool {tool!r:.80}, which its entry turns on or off"
        yield _notice(news, Cause("mcp_no_tool", {"name": name, "tool": tool[:80]}))


def _notice(news: str, cause: Cause) -> Notice:
    return Notice("mcp_unavailable", f"The MCP server {cause.values['name']} {news}.", cause)
