"""The three ways to reach a runtime: start a bridge, embed one, or join one that is running."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

import trio_websocket

import whalepod
from whalepod_bridge.server.session import open_session

from ..documents import BadInput
from .child import RunFailed, open_child
from .client import Link

_LARGEST_FRAME = 256 * 2**20


class ModelAddress(NamedTuple):
    url: str
    key: str


class Place(NamedTuple):
    """Where a runtime of our own works."""

    workspace: Path
    home: Path
    endpoint: ModelAddress
    max_concurrent: int


class Address(NamedTuple):
    url: str
    token: str
    pid: int

    @classmethod
    def of(cls, printed: object) -> "Address":
        match printed:
            case {"url": str(url), "token": str(token), "pid": int(pid)} if url.startswith("ws://"):
                return cls(url, token, pid)
        raise BadInput("Expected the line that `whalepod serve --json` prints.")


@contextlib.asynccontextmanager
async def join_bridge(address: Address) -> AsyncIterator[Link]:
    headers = [(b"Authorization", f"Bearer {address.token}".encode())]
    try:
        async with trio_websocket.open_websocket_url(
            address.url, extra_headers=headers, max_message_size=_LARGEST_FRAME, message_queue_size=1000
        ) as socket:
            yield Link(socket.send_message, socket.get_message, address.pid)
    except* trio_websocket.HandshakeError:
        raise RunFailed(f"The bridge at {address.url} is not running, or refused the token.") from None
    except* trio_websocket.ConnectionClosed:
        raise RunFailed("The bridge closed the connection.") from None


@contextlib.asynccontextmanager
async def embed(place: Place) -> AsyncIterator[Link]:
    opening = whalepod.open_runtime(
        place.workspace,
        home=place.home,
        base_url=place.endpoint.url,
        api_key=place.endpoint.key,
        max_concurrent=place.max_concurrent,
        attended=True,
    )
    async with opening as runtime, open_session(runtime) as session:
        yield Link(session.feed, session.next_frame, os.getpid())


@contextlib.asynccontextmanager
async def start_bridge(place: Place) -> AsyncIterator[Link]:
    environment = os.environ | {
        "WHALEPOD_HOME": str(place.home),
        "DEEPSEEK_BASE_URL": place.endpoint.url,
        "DEEPSEEK_API_KEY": place.endpoint.key,
    }
    arguments = ["whalepod_bridge", "serve", "--json", "--port", "0", "--exit-with-stdin"]
    arguments += "--workspace", str(place.workspace), "--max-concurrent", str(place.max_concurrent)
    async with open_child("bridge", arguments, environment) as bridge:
        address = Address.of(await bridge.hear())
        try:
            async with join_bridge(address) as link:
                yield link
        except* RunFailed as failure:
            raise RunFailed(
                f"{failure.exceptions[0]} The bridge last said: {bridge.last_words or 'nothing'}"
            ) from None
