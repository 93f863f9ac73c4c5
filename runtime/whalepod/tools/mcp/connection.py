"""One connection to a server, through the SDK. Import this in a thread."""

import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import trio
from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import Implementation

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.json_lines import PARSE_ERROR

from .http import open_http
from .launch import Program, Remote
from .stdio import open_stdio

MAX_PAGES = 200

_IDENTITY = Implementation(name="whalepod", version=version("whalepod"))

# Without a handler, Python prints the SDK's tracebacks on our stderr. A host's own handlers still get them.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class ServerConnection:
    """Gives the protocol's JSON, so that no other module needs the SDK's types."""

    def __init__(self, client: Client, lost: Callable[[str], None]) -> None:
        self._client, self._lost = client, lost

    async def list_tools(self) -> list[dict[str, Any]]:
        tools: list[dict[str, Any]] = []
        if self._client.server_capabilities.tools is None:
            return tools
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += (tool.model_dump(by_alias=True, exclude_none=True) for tool in page.tools)
            if not (cursor := page.next_cursor):
                return tools
        raise ValueError(f"its list of tools has more than {MAX_PAGES} pages")

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        try:
            result = await self._client.call_tool(tool, dict(arguments))
            return result.model_dump(by_alias=True, exclude_none=True)
        except SessionNotFoundError:
            self._lost("it had forgotten our session")
            raise ToolError(
                "Nothing ran: the server had forgotten our session. Make the call again."
            ) from None
        except ConnectionClosedError as error:
            self._lost(str(error))
            await trio.sleep_forever()
        except (MCPError, ValueError, RuntimeError) as error:
            if isinstance(error, MCPError) and error.code != PARSE_ERROR:
                return _failure(f"The server answered with error {error.code}: {error}")
            return _failure(f"The call was made, but the server's answer makes no sense: {error}")


@asynccontextmanager
async def connect(
    target: Program | Remote, home: Path, lost: Callable[[str], None]
) -> AsyncIterator[ServerConnection]:
    """`lost` is told why the connection is of no more use, and must cancel this block."""

    def client(mode: str) -> Client:
        transport = open_stdio(target, home, lost) if isinstance(target, Program) else open_http(target, lost)
        return Client(
            transport,
            mode=mode,
            client_info=_IDENTITY,
            cache=None,
            middleware=[_mend_tools],
            validate_tool_results=False,
        )

    async with AsyncExitStack() as stack:
        opened = None
        # Older servers may exit on the probe with which `auto` begins, while newer ones refuse in words.
        try:
            opened = await stack.enter_async_context(client("legacy"))
        except* MCPError:
            await trio.lowlevel.checkpoint()
        yield ServerConnection(opened or await stack.enter_async_context(client("auto")), lost)


async def _mend_tools(message: Any, call_next: Any) -> Any:
    """The SDK would refuse a whole list for one tool whose schema is missing, or holds a null."""
    result = await call_next(message)
    if message.method == "tools/list":
        for tool in result["tools"]:
            given = (tool.get("inputSchema") or {}).items()
            tool["inputSchema"] = {key: value for key, value in given if value is not None}
            tool["inputSchema"]["type"] = "object"
            tool.pop("outputSchema", None)
    return result


def _failure(text: str) -> dict[str, Any]:
    return {"isError": True, "content": [{"type": "text", "text": text}]}
