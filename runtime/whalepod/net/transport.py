"""An httpx transport with no cap on connections, so that a cancelled request has no pool slot to lose."""

import base64
import contextlib
import ssl
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

import httpx
import trio

from ..system.host_calls import in_own_thread
from .connection import Connection, Incoming, Unanswered
from .endpoint import is_loopback
from .proxies import proxy_for
from .trust import trusting_context

# Long enough to outlast most commands, and short of the minute at which gateways silently drop idle links.
_IDLE_SECONDS = 55


class _Origin(NamedTuple):
    scheme: str
    host: str
    port: int
    name: str
    """What the certificate must say. It differs from `host` where the caller has pinned an address."""


class Transport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._idle: list[tuple[_Origin, float, Connection]] = []
        self._tls_context: ssl.SSLContext | None = None
        self._tls_lock = trio.Lock()
        self._closed = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        origin = _origin_of(request.url, request.extensions.get("sni_hostname"))
        body = await request.aread()
        if idle := self._take_idle(origin):
            # The server may have been closing it just then, or have forgotten it while this machine slept.
            with contextlib.suppress(Unanswered):
                return await self._ask(origin, idle, request, body)
        return await self._ask(origin, await self._connect(origin), request, body)

    async def aclose(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop()[2].close()

    async def _ask(
        self, origin: _Origin, connection: Connection, request: httpx.Request, body: bytes
    ) -> httpx.Response:
        try:
            incoming = await connection.exchange(request.method, request.url.raw_path, request.headers, body)
        except BaseException:
            connection.close()
            raise

        def release() -> None:
            if incoming.reusable and connection.sent_all and not self._closed:
                self._idle.append((origin, trio.current_time() + _IDLE_SECONDS, connection))
            else:
                connection.close()

        stream = _Body(connection, incoming, release)
        return httpx.Response(incoming.status, headers=incoming.headers, stream=stream)

    def _take_idle(self, origin: _Origin) -> Connection | None:
        while self._idle and self._idle[0][1] < trio.current_time():
            self._idle.pop(0)[2].close()
        for position in reversed(range(len(self._idle))):
            if self._idle[position][0] == origin:
                connection = self._idle.pop(position)[2]
                if not connection.was_closed_by_peer():
                    return connection
                connection.close()
        return None

    async def _connect(self, origin: _Origin) -> Connection:
        scheme, host, port, name = origin
        proxy = None
        if not is_loopback(host):
            proxy = await in_own_thread(lambda: proxy_for(name, port))
        connection = await (_reach(proxy) if proxy else Connection.open(host, port))
        try:
            if proxy:
                await self._tunnel(connection, proxy, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
            if scheme == "https":
                await connection.start_tls(await self._context(), name)
        except BaseException:
            connection.close()
            raise
        return connection

    async def _tunnel(self, connection: Connection, proxy: httpx.URL, target: str) -> None:
        scheme, host, _, _ = _origin_of(proxy)
        if scheme == "https":
            await connection.start_tls(await self._context(), host)
        headers = httpx.Headers({"Host": target})
        if proxy.userinfo:
            login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode())
            headers["Proxy-Authorization"] = f"Basic {login.decode()}"
        answer = await connection.exchange("CONNECT", target.encode(), headers, b"")
        if answer.status >= 300:
            raise httpx.ProxyError(f"{host} answered with HTTP {answer.status}")

    async def _context(self) -> ssl.SSLContext:
        """Loading the certificates takes tens of milliseconds, which plain HTTP never pays."""
        async with self._tls_lock:
            if not self._tls_context:
                try:
                    self._tls_context = await trio.to_thread.run_sync(trusting_context)
                except OSError as error:
                    raise httpx.ConnectError(f"the file in SSL_CERT_FILE cannot be used: {error}") from error
            return self._tls_context


class _Body(httpx.AsyncByteStream):
    """Yields all that one read held as one piece. Closing it ends an iteration that is under way."""

    def __init__(self, connection: Connection, incoming: Incoming, release: Callable[[], None]) -> None:
        self._connection, self._incoming, self._release = connection, incoming, release
        self._closed = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        incoming = self._incoming
        while not self._closed:
            if incoming.body:
                data = b"".join(incoming.body)
                incoming.body.clear()
                yield data
            elif incoming.complete:
                return
            else:
                await self._connection.receive(incoming)

    async def aclose(self) -> None:
        if not self._closed:
            self._closed = True
            self._release()


def _origin_of(url: httpx.URL, name: str | None = None) -> _Origin:
    host = url.raw_host.decode()
    return _Origin(url.scheme, host, url.port or (443 if url.scheme == "https" else 80), name or host)


async def _reach(proxy: httpx.URL) -> Connection:
    _, host, port, _ = _origin_of(proxy)
    try:
        return await Connection.open(host, port)
    except httpx.ConnectError as error:
        raise httpx.ProxyError(f"{host}:{port} cannot be reached: {error}") from error
