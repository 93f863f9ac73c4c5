"""Looking a name up, and connecting to it.

Trio does both, but in its 40 shared threads, where look-ups that were given up on would hold up storage.
"""

import ipaddress
import socket
from collections.abc import Sequence
from contextlib import suppress

import trio

from whalepod_protocol.errors import first_cause

from ..system.host_calls import in_own_thread

_HEAD_START_SECONDS = 0.25
"""What an address gets before the next is tried beside it, as RFC 8305 advises."""


class Socket:
    """Unlike trio's, it goes through the scheduler only if it has to wait. Raises `OSError`."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._socket = socket.socket(fileno=stream.socket.detach())
        self._socket.setblocking(False)

    async def send_all(self, data: bytes, /) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                await trio.lowlevel.wait_writable(self._socket)

    async def receive_some(self, max_bytes: int, /) -> bytes:
        while True:
            try:
                return self._socket.recv(max_bytes)
            except BlockingIOError:
                await trio.lowlevel.wait_readable(self._socket)

    def is_readable(self) -> bool:
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def close(self) -> None:
        self._socket.close()


async def resolve(host: str) -> list[str]:
    """Its addresses, in the system's order. Raises `OSError` or `UnicodeError`."""
    with suppress(ValueError):
        return [str(ipaddress.ip_address(host))]
    found = await in_own_thread(lambda: socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    return [str(address[0]) for *_, address in found]


async def connect(addresses: Sequence[str], port: int) -> Socket:
    """To the first that answers. If none does, it raises the first `OSError`."""
    opened: list[trio.SocketStream] = []
    failures: list[BaseException] = []

    async def attempt(address: str, failed: trio.Event) -> None:
        try:
            opened.append(await trio.open_tcp_stream(address, port))
            nursery.cancel_scope.cancel()
        except OSError as error:
            failures.append(first_cause(error.__cause__ or error))
            failed.set()

    # The other family comes second, since IPv6 is often routed nowhere.
    other_family = [each for each in addresses if (":" in each) != (":" in addresses[0])]
    try:
        async with trio.open_nursery() as nursery:
            for address in dict.fromkeys([addresses[0], *other_family[:1], *addresses]):
                nursery.start_soon(attempt, address, failed := trio.Event())
                with trio.move_on_after(_HEAD_START_SECONDS):
                    await failed.wait()
        if not opened:
            raise failures[0]
        return Socket(opened.pop(0))
    finally:
        for stream in opened:
            stream.socket.close()
