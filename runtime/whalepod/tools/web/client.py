"""One runtime's reach into the web. Nothing is imported or opened until it is used."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from whalepod_actors.ports.model import ModelError
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.settings import DEFAULT_SEARXNG_URL, Settings
from whalepod_protocol.timeline import Preview

from ...commands.processes import Processes
from ...net.addresses import searxng_endpoint
from ...system.environment import child_environment

if TYPE_CHECKING:
    from ...net.transport import Transport
    from .container import Container
    from .pages import Resolver, WebPage

Hits = Sequence[tuple[str, str, str]]
"""Title, address and snippet."""

_UNTRUSTED = "SearXNG is not running, and nothing is started from a workspace that is not trusted."


class Web:
    """Close it before the nursery of `processes` is cancelled. The keyword arguments are for tests."""

    def __init__(
        self,
        home: Path,
        processes: Processes,
        deepseek_search: Callable[[str], Awaitable[Hits]],
        *,
        default_url: str = DEFAULT_SEARXNG_URL,
        resolver: "Resolver | None" = None,
        transport: "Transport | None" = None,
    ) -> None:
        self._home, self._processes, self._deepseek_search = home, processes, deepseek_search
        self._default_url, self._resolver, self._opened = default_url, resolver, transport

    async def offer(self, settings: Settings, title: str, *, trusted: bool) -> Preview | None:
        """What the user must agree to before a search can work, if anything."""
        if not self._uses_default(settings) or self._container.approved or await self._default_answers():
            return None
        if not trusted:
            raise ToolError(_UNTRUSTED)
        return await self._container.offer(title)

    async def search(
        self, settings: Settings, query: str, show: Callable[[str], None], *, agreed: bool, trusted: bool
    ) -> Hits:
        from . import searxng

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

    def check(self, url: str) -> str:
        """The address as it would be requested, or a `ToolError`."""
        from .pages import checked

        return str(checked(url))

    async def read(self, url: str) -> "WebPage":
        from ...net.tcp import resolve
        from .pages import checked, read_page

        environment = child_environment(self._processes.redact)
        return await read_page(checked(url), self._transport, self._resolver or resolve, environment)

    async def aclose(self) -> None:
        if "_container" in vars(self):
            await self._container.stop()
        if self._opened is not None:
            await self._opened.aclose()

    @property
    def _transport(self) -> "Transport":
        from ...net.transport import Transport

        self._opened = self._opened or Transport()
        return self._opened

    @cached_property
    def _container(self) -> "Container":
        from .container import Container

        return Container(self._home, self._processes, self._default_url)

    def _uses_default(self, settings: Settings) -> bool:
        return (
            settings.search_engine == "searxng"
            and searxng_endpoint(settings.searxng_url).url == self._default_url
        )

    async def _default_answers(self) -> bool:
        from .searxng import answers

        return await answers(self._transport, self._default_url)
