"""A browser keeps a page's tabs and drafts under its port, so a workspace is served on the same one again."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlsplit

import trio

from whalepod import InvalidInput, Runtime

from .listener import Address, open_bridge

_MOST_REMEMBERED = 8


@asynccontextmanager
async def open_bridge_on_usual_port(runtime: Runtime) -> AsyncIterator[Address]:
    """Several ports are remembered, so that a second server of the workspace does not displace the first."""
    file = trio.Path(runtime.home, "ports", hashlib.sha256(runtime.workspace.uri.encode()).hexdigest()[:16])
    usual: list[int] = []
    with suppress(OSError, ValueError):
        usual = [int(port) for port in (await file.read_text()).split()]
    async with AsyncExitStack() as stack:
        for port in usual:
            with suppress(InvalidInput):  # It is taken.
                address = await stack.enter_async_context(open_bridge(runtime, port=port))
                break
        else:
            address = await stack.enter_async_context(open_bridge(runtime))
            with suppress(OSError):
                await file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                ports = [*usual[: _MOST_REMEMBERED - 1], urlsplit(address.url).port]
                await file.write_text(" ".join(map(str, ports)))
        yield address
