"""One HTTP/1.1 connection. httptools parses a whole read, however many chunks it holds, in one call."""

import contextlib
import ssl
from collections.abc import Mapping, Sequence

import httptools
import trio

from whalepod_actors.kit import ungrouped

from ..system.host_calls import in_own_thread
from . import tcp
from .errors import ConnectError, HttpError, Unanswered
from .tls import READ_SIZE, Pipe, Tls

_MAX_HEAD_BYTES = 256 * 1024
_ONE_WRITE_BYTES = 64 * 1024
_PIECES_A_WRITE = 64


class Incoming:
    """One response as far as it has arrived. The `on_` methods are the parser's callbacks."""

    def __init__(self) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        """By lower-case name. Of a repeated one, the last."""
        self.body: list[bytes] = []
        self.begun = False
        self.complete = False
        self.reusable = False
        self.on_body = self.body.append
        self._parser = httptools.HttpResponseParser(self)

    def feed(self, data: bytes) -> None:
        if not data:
            return self._end_of_stream()
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if not self.complete:
                raise HttpError(f"the answer is not HTTP: {error}") from None
            self.reusable = False

    def on_message_begin(self) -> None:
        if self.complete:
            raise httptools.HttpParserError("a response that no one asked for")
        self.begun = True
        self.headers.clear()  # those of a 1xx response

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # trailers are dropped
            self.headers[name.decode().lower()] = value.decode(errors="replace").strip()

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status

    def on_message_complete(self) -> None:
        if self.status:
            self.complete, self.reusable = True, self._parser.should_keep_alive()

    def _end_of_stream(self) -> None:
        has_length = "content-length" in self.headers or "transfer-encoding" in self.headers
        if not self.status or has_length:
            raise HttpError("the server closed the connection")
        self.complete = True


class Connection:
    """Raises `HttpError`. It sets no deadlines: callers use cancel scopes."""

    def __init__(self, socket: tcp.Socket) -> None:
        self._socket = socket
        self._pipe: Pipe = socket
        self._unproductive_bytes = 0
        self.sent_all = False
        """Whether the whole of the last request went out. If not, no other can follow it."""

    @classmethod
    async def open(cls, host: str, port: int, addresses: Sequence[str] = ()) -> "Connection":
        """The name is looked up only if no `addresses` are given."""
        try:
            return cls(await tcp.connect(addresses or await tcp.resolve(host), port))
        except (OSError, UnicodeError) as error:
            raise ConnectError(getattr(error, "strerror", None) or str(error)) from error

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        # The context may be busy with another connection's certificate.
        self._pipe = tls = await in_own_thread(lambda: Tls(self._pipe, context, host))
        try:
            await tls.handshake()
        except OSError as error:
            raise ConnectError(str(error)) from error

    async def exchange(
        self, method: str, target: str, headers: Mapping[str, str], body: Sequence[bytes] = ()
    ) -> Incoming:
        """Send a request, and return once the response's headers are in."""
        await trio.lowlevel.checkpoint_if_cancelled()
        lines = [f"{method} {target} HTTP/1.1", *map(": ".join, headers.items())]
        if length := sum(map(len, body)):
            lines.append(f"Content-Length: {length}")
        head = "\r\n".join(lines).encode() + b"\r\n\r\n"
        if not head.count(b"\r") == head.count(b"\n") == len(lines) + 1:
            raise HttpError("a header holds a line break")
        self._unproductive_bytes, self.sent_all = 0, False
        if length < _ONE_WRITE_BYTES:
            await self._send([head, *body])
            return await self._receive_head()
        # A server may refuse a large request at its headers, and read no further.
        with ungrouped():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._send, [head, *body])
                incoming = await self._receive_head()
                if incoming.status >= 300:
                    nursery.cancel_scope.cancel()
        return incoming

    async def receive(self, incoming: Incoming) -> None:
        """Parse all that the socket holds. It is a checkpoint only if that is nothing."""
        if self._unproductive_bytes > _MAX_HEAD_BYTES:
            raise HttpError("the answer's headers are too long")
        try:
            data = await self._pipe.receive_some(READ_SIZE)
        except OSError as error:
            raise HttpError(str(error)) from error
        incoming.feed(data)
        self._unproductive_bytes = 0 if incoming.body else self._unproductive_bytes + len(data)

    def was_closed_by_peer(self) -> bool:
        """For an idle connection, on which nothing else would arrive."""
        return self._socket.is_readable()

    def close(self) -> None:
        self._socket.close()

    async def _send(self, pieces: Sequence[bytes]) -> None:
        # A server may refuse and hang up in mid-request. Its answer says more than this error.
        with contextlib.suppress(OSError):
            # Fresh memory for a whole long history costs more than sending it does.
            for start in range(0, len(pieces), _PIECES_A_WRITE):
                await self._pipe.send_all(b"".join(pieces[start : start + _PIECES_A_WRITE]))
            self.sent_all = True

    async def _receive_head(self) -> Incoming:
        incoming = Incoming()
        try:
            while not incoming.status:
                await self.receive(incoming)
        except HttpError as error:
            if not incoming.begun:
                raise Unanswered(str(error)) from error
            raise
        return incoming
