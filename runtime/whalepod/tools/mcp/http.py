"""A server behind streamable HTTP, on the SDK's transport."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import trio
from mcp.client.streamable_http import streamable_http_client

from whalepod_protocol.json_lines import MAX_MESSAGE_BYTES, TOO_LONG

from .launch import Remote

_CONNECT_SECONDS = 30


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream, lost: Callable[[str], None]) -> None:
        self._body, self._lost = body, lost

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                self._lost(TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


@asynccontextmanager
async def open_http(address: Remote, lost: Callable[[str], None]) -> AsyncIterator[Any]:
    async def inspect(response: httpx2.Response) -> None:
        # The SDK reports these as "an error response", and leaves out the status.
        if response.request.method == "POST" and response.status_code == 401:
            lost("it answered 401: check its `headers`")
        # It bounds each event of a stream, but reads any other body whole.
        is_events = response.headers.get("content-type", "").startswith("text/event-stream")
        if not is_events and isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _Bounded(response.stream, lost)

    # Making a client reads the system's certificates.
    client = await trio.to_thread.run_sync(
        lambda: httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity", **address.headers},
            timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None),
            # A proxy would see a loopback server's headers in the clear.
            trust_env=not address.loopback,
            event_hooks={"response": [inspect]},
        )
    )
    async with (
        client,
        streamable_http_client(address.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES) as pair,
    ):
        yield pair
