"""TLS whose reads return all that has arrived.

`trio.SSLStream` returns one record a read, and a model's server sends one record a token.
"""

import ssl
from typing import Protocol

from ..system.host_calls import in_own_thread

READ_SIZE = 128 * 1024


class Pipe(Protocol):
    async def send_all(self, data: bytes, /) -> None: ...

    async def receive_some(self, max_bytes: int, /) -> bytes: ...


class Tls:
    """For one sender and one receiver at a time. After an error or a cancellation, close the socket."""

    def __init__(self, pipe: Pipe, context: ssl.SSLContext, host: str) -> None:
        self._pipe = pipe
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)

    async def handshake(self) -> None:
        while True:
            try:
                # Windows and macOS may go to the network to check a certificate.
                await in_own_thread(self._tls.do_handshake)
            except ssl.SSLWantReadError:
                await self._flush()
                if not await self._fill(READ_SIZE):
                    raise ConnectionError("the server hung up during the TLS handshake") from None
            else:
                return await self._flush()

    async def send_all(self, data: bytes) -> None:
        self._tls.write(data)
        await self._flush()

    async def receive_some(self, max_bytes: int) -> bytes:
        """`max_bytes` bounds the read from the socket. A record begun in the last read may add to it."""
        while True:
            records = []
            try:
                while record := self._tls.read(16 * 1024):
                    records.append(record)
            except ssl.SSLWantReadError:
                if not records and await self._fill(max_bytes):
                    continue
            return b"".join(records)

    async def _fill(self, max_bytes: int) -> bool:
        return self._incoming.write(await self._pipe.receive_some(max_bytes)) > 0

    async def _flush(self) -> None:
        if self._outgoing.pending:
            await self._pipe.send_all(self._outgoing.read())
