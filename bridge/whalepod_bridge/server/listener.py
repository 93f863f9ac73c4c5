"""Accepts connections on loopback. Whatever one of them does, the others and the runtime carry on."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import NamedTuple

import h11
import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_server_stream

from whalepod import InvalidInput, Runtime, WhalepodError
from whalepod.ports import beside

from .gate import SUBPROTOCOL, Gate, offered_protocols
from .page import TOKEN_CHECK, page_response, response
from .session import open_session
from .stream import ClientStream

log = logging.getLogger("whalepod.bridge")

MAX_FRAME_BYTES = 48 * 1024 * 1024
ELSEWHERE_SECONDS = 1
MOST_ELSEWHERE_SECONDS = 15
HANDSHAKE_SECONDS = 10


class Address(NamedTuple):
    url: str
    token: str
    page: str


@asynccontextmanager
async def open_bridge(
    runtime: Runtime, *, port: int = 0, editor: bool = False, banner: str = ""
) -> AsyncIterator[Address]:
    """Serve `runtime`. With `editor`, an editor's extension may be its host, and no page is served."""
    # First, so that a prompt that is sent again after a crash is known for a repeat.
    await runtime.recover()
    try:
        listeners = await trio.open_tcp_listeners(port, host="127.0.0.1")
    except (OSError, OverflowError) as error:
        raise InvalidInput(f"Cannot listen on port {port}: {error}. Port 0 picks a free one.") from None
    gate = Gate(listeners[0].socket.getsockname()[1])
    async with listeners[0], beside() as nursery:
        await nursery.start(trio.serve_listeners, _Listener(runtime, gate, editor, banner).admit, listeners)
        nursery.start_soon(_follow_other_processes, runtime)
        yield Address(f"ws://{gate.hosts[0]}", gate.token, f"http://{gate.hosts[0]}/#token={gate.token}")


async def _follow_other_processes(runtime: Runtime) -> None:
    """Each window of an editor has a runtime of its own, on the same store."""
    while True:
        before = time.process_time()
        # A store that cannot be read is reported by the requests that need it.
        with suppress(WhalepodError):
            await runtime.look_elsewhere()
        # A look lists the store's folders. With thousands of conversations it gets a fiftieth of the time.
        pause = 50 * (time.process_time() - before)
        await trio.sleep(min(max(ELSEWHERE_SECONDS, pause), MOST_ELSEWHERE_SECONDS))


class _Listener(NamedTuple):
    runtime: Runtime
    gate: Gate
    editor: bool
    banner: str

    async def admit(self, stream: trio.SocketStream) -> None:
        try:
            await self._serve(ClientStream(stream))
        except* (
            ConnectionClosed,
            trio.BrokenResourceError,
            trio.ClosedResourceError,
            trio.TooSlowError,
            h11.ProtocolError,
        ):
            pass
        except* Exception:
            log.exception("a connection crashed")

    async def _serve(self, stream: ClientStream) -> None:
        with trio.fail_after(HANDSHAKE_SECONDS):
            request = await stream.peek_request()
            headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
            path = request.target.decode().partition("?")[0]
            is_socket = headers.get("upgrade", "").lower() == "websocket"
            refusal = self.gate.refusal(headers, needs_token=is_socket or path == TOKEN_CHECK)
            if refusal or request.method != b"GET" or (self.editor and not is_socket):
                await stream.send_all(response(refusal or HTTPStatus.NOT_FOUND))
                return
            if not is_socket:
                await stream.send_all(await page_response(path, headers["host"]))
                return
        async with beside() as nursery:
            with trio.fail_after(HANDSHAKE_SECONDS):
                handshake = await wrap_server_stream(
                    nursery, stream, max_message_size=MAX_FRAME_BYTES, receive_buffer_size=None
                )
                subprotocol = SUBPROTOCOL if SUBPROTOCOL in offered_protocols(headers) else None
                socket = await handshake.accept(subprotocol=subprotocol)
            if self.editor and path == "/editor":
                from ..editor.session import serve_editor

                await serve_editor(self.runtime, socket)
            else:
                await self._chat(socket, stream)

    async def _chat(self, socket: WebSocketConnection, stream: ClientStream) -> None:
        # One writer, outside any generation's scope: a cancelled send could leave half a frame.
        async def write() -> None:
            while (frames := await session.next_frames()) and not socket.closed:
                await stream.send_texts(frames)

        async with open_session(self.runtime, self.banner) as session, beside(write):
            while True:
                await session.feed(await socket.get_message())
