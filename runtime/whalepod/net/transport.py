"""An HTTP client with no cap on connections, so that a cancelled request has no pool slot to lose.

It follows no redirect, keeps no cookie and inflates nothing.
"""

import base64
import contextlib
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

import trio

from whalepod_actors.kit import beside

from ..system.certificates import trusting_context
from ..system.host_calls import in_own_thread
from .connection import Connection, Incoming
from .endpoint import DEFAULT_PORTS, is_loopback
from .errors import ConnectError, HttpError, ProxyError, Unanswered
from .proxies import proxy_for

# Long enough to outlast most commands, and short of the minute at which gateways silently drop idle links.
_IDLE_SECONDS = 55
_AS_THEY_ARE = "%/?:@!$&'()*+,;=[]|^"
"""In a path or a query. The rest of what is not a letter or a digit is percent-encoded."""


class HttpRequest(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str] = {}
    body: Sequence[bytes] = ()
    """In pieces."""
    addresses: tuple[str, ...] = ()
    """Where to connect, for a caller that has looked the name up and checked the answer."""


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        """Raises `HttpError`."""
        with contextlib.suppress(ValueError, KeyError):
            parts = urlsplit(url)
            default_port = DEFAULT_PORTS[parts.scheme]
            if parts.hostname:
                return cls(parts.scheme, parts.hostname, parts.port or default_port)
        raise HttpError("an address is not an http:// or https:// URL")

    @property
    def authority(self) -> str:
        return _with_port(self.host, self.port).removesuffix(f":{DEFAULT_PORTS[self.scheme]}")


class Response:
    """Iterating gives the body, all that one read of the socket held at a time."""

    def __init__(self, connection: Connection, incoming: Incoming) -> None:
        self._connection, self._incoming = connection, incoming
        self.status, self.headers = incoming.status, incoming.headers
        self.is_success = incoming.status < 300
        self.redirect = self.headers.get("location") if self.status in (301, 302, 303, 307, 308) else None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        await trio.lowlevel.checkpoint()
        if data := await self.read():
            return data
        raise StopAsyncIteration

    async def read(self) -> bytes:
        """Empty at the end. It is no checkpoint while data is there, so a loop over it needs its own."""
        incoming = self._incoming
        while not (incoming.body or incoming.complete):
            await self._connection.receive(incoming)
        data = b"".join(incoming.body)
        incoming.body.clear()
        return data


_Route = tuple[Origin, tuple[str, ...]]
"""With the request's `addresses`."""


class Transport:
    def __init__(self) -> None:
        self._idle: list[tuple[_Route, float, Connection]] = []
        self._tls_context: ssl.SSLContext | None = None
        self._tls_lock = trio.Lock()
        self._closed = False

    @contextlib.asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[Response]:
        """Enters once the headers are in, and never waits to leave. It and the body raise `HttpError`."""
        route = Origin.of(request.url), request.addresses
        connection, incoming = self._take_idle(route), None
        if connection:
            # The server may have been closing it just then, or have forgotten it while this machine slept.
            with contextlib.suppress(Unanswered):
                incoming = await _ask(connection, route[0], request)
        if not (connection and incoming):
            connection = await self._connect(*route)
            incoming = await _ask(connection, route[0], request)
        try:
            yield Response(connection, incoming)
        finally:
            if incoming.reusable and connection.sent_all and not self._closed:
                self._idle.append((route, trio.current_time() + _IDLE_SECONDS, connection))
            else:
                connection.close()

    async def aclose(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop()[2].close()

    def _take_idle(self, route: _Route) -> Connection | None:
        while self._idle and self._idle[0][1] < trio.current_time():
            self._idle.pop(0)[2].close()
        for position in reversed(range(len(self._idle))):
            if self._idle[position][0] == route:
                connection = self._idle.pop(position)[2]
                if not connection.was_closed_by_peer():
                    return connection
                connection.close()
        return None

    async def _connect(self, origin: Origin, addresses: tuple[str, ...]) -> Connection:
        scheme, host, port = origin
        destination, proxy = addresses[0] if addresses else host, None
        with contextlib.ExitStack() as unless_ready:
            # The certificates load while the network is waited for.
            async with beside(*[self._context] if scheme == "https" else []):
                if not is_loopback(destination):
                    proxy = await in_own_thread(lambda: proxy_for(host, port))
                connection = await (_reach(proxy) if proxy else Connection.open(host, port, addresses))
                unless_ready.callback(connection.close)
                if proxy:
                    await self._tunnel(connection, proxy, _with_port(destination, port))
                if scheme == "https":
                    await connection.start_tls(await self._context(), host)
            unless_ready.pop_all()
        return connection

    async def _tunnel(self, connection: Connection, proxy: str, target: str) -> None:
        scheme, host, _ = Origin.of(proxy)
        if scheme == "https":
            await connection.start_tls(await self._context(), host)
        headers, parts = {"Host": target}, urlsplit(proxy)
        if parts.username or parts.password:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            headers["Proxy-Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        answer = await connection.exchange("CONNECT", target, headers)
        if answer.status >= 300:
            raise ProxyError(f"{host} answered with HTTP {answer.status}")

    async def _context(self) -> ssl.SSLContext:
        """Loading the certificates takes tens of milliseconds, which plain HTTP never pays."""
        async with self._tls_lock:
            if not self._tls_context:
                try:
                    self._tls_context = await trio.to_thread.run_sync(trusting_context)
                except OSError as error:
                    raise ConnectError(f"the file in SSL_CERT_FILE cannot be used: {error}") from error
            return self._tls_context


async def _ask(connection: Connection, origin: Origin, request: HttpRequest) -> Incoming:
    """Unless it is answered, the connection is closed."""
    try:
        parts = urlsplit(request.url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        headers = {"Host": origin.authority, **request.headers}
        return await connection.exchange(request.method, quote(target, _AS_THEY_ARE), headers, request.body)
    except BaseException:
        connection.close()
        raise


async def _reach(proxy: str) -> Connection:
    try:
        _, host, port = Origin.of(proxy)
    except HttpError:
        raise ProxyError("its address is not a URL") from None
    try:
        return await Connection.open(host, port)
    except ConnectError as error:
        raise ProxyError(f"{host}:{port} cannot be reached: {error}") from error


def _with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
