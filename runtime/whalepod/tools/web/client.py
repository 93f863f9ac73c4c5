"""One runtime's reach into the web. Nothing is opened until it is used."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from whalepod_actors.ports.model import ModelError
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.settings import DEFAULT_SEARXNG_URL, Settings
from whalepod_protocol.timeline import Preview

from ...commands.processes import Processes
from ...net.addresses import searxng_endpoint
from ...net.tcp import resolve
from ...net.transport import Transport
from ...system.environment import child_environment
from . import searxng
from .container import Container
from .searxng import SearchResults

if TYPE_CHECKING:
    from .pages import Resolver, WebPage

_UNTRUSTED = "SearXNG is not running, and nothing is started from a workspace that is not trusted."


class Web:
    """Close it before the nursery of `processes` is cancelled. The keyword arguments are for tests."""

    def __init__(
        self,
        home: Path,
        processes: Processes,
        deepseek_search: Callable[[str], Awaitable[SearchResults]],
        *,
        default_url: str = DEFAULT_SEARXNG_URL,
        resolver: "Resolver" = resolve,
        transport: Transport | None = None,
    ) -> None:
        self._redact, self._deepseek_search = processes.redact, deepseek_search
        self._default_url, self._resolver = default_url, resolver
        self._transport = transport or Transport()
        self._container = Container(home, processes, default_url)

    async def offer(self, settings: Settings, title: str, *, trusted: bool) -> Preview | None:
        """What the user must agree to before a search can work, if anything."""
        if not self._uses_default(settings) or self._container.approved or await self._default_answers():
            return None
        if not trusted:
            raise ToolError(_UNTRUSTED)
        return await self._container.offer(title)

    async def search(
        self, settings: Settings, query: str, show: Callable[[str], None], *, agreed: bool, trusted: bool
    ) -> SearchResults:
        if settings.search_engine == "deepseek":
            try:
                return await self._deepseek_search(query)
            except ModelError as error:
                raise ToolError(str(error)) from None
        if self._uses_default(settings) and (agreed or self._container.approved):
            if trusted:
                await self._container.start(self._default_answers, show)
            elif not await self._default_answers():
                raise ToolError(_UNTRUSTED)
        return await searxng.search(self._transport, searxng_endpoint(settings.searxng_url).url, query)

    async def read(self, url: str) -> "WebPage":
        from .pages import checked, read_page

        return await read_page(checked(url), self._transport, self._resolver, child_environment(self._redact))

    async def aclose(self) -> None:
        await self._container.stop()
        await self._transport.aclose()

    def _uses_default(self, settings: Settings) -> bool:
        return (
            settings.search_engine == "searxng"
            and searxng_endpoint(settings.searxng_url).url == self._default_url
        )

    async def _default_answers(self) -> bool:
        return await searxng.answers(self._transport, self._default_url)
