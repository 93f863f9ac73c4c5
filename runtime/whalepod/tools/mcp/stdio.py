"""A server as a child process. Unlike the SDK's transport, this one marks it as a command is marked,
bounds what it sends, and says why it ended.
"""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import trio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import ErrorData, JSONRPCError, JSONRPCMessage, jsonrpc_message_adapter

from whalepod_actors.kit import beside
from whalepod_protocol.codec import dumps
from whalepod_protocol.json_lines import PARSE_ERROR, TOO_LONG, LineSplitter, Unreadable, id_of, read_message

from ...system.disk import in_thread, make_folder
from ...system.spawn import Child, claimed_mark, spawn
from ...text.decoding import as_text
from .launch import Program

_EXIT_SECONDS = 1.0
_STDERR_BYTES = 8192
_STDERR_LINES = 12


@asynccontextmanager
async def open_stdio(program: Program, home: Path, lost: Callable[[str], None]) -> AsyncIterator[Any]:
    """The SDK's pair of streams. However this ends, the server's whole process tree has ended."""
    # Not the workspace: `npx` and `python -m` would run what they find there.
    folder = home / "mcp"
    await in_thread("make the folder for MCP servers", lambda: make_folder(folder))
    heard, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, to_say = anyio.create_memory_object_stream[SessionMessage](math.inf)
    with heard, incoming, outgoing, to_say:
        async with (
            claimed_mark(home) as mark,
            spawn(program.argv, program.environment, cwd=folder, mark=mark) as child,
        ):
            server = _Server(child, lost)
            try:
                writing, reading = partial(server.write, to_say), partial(server.read, heard)
                async with beside(writing, reading, server.read_stderr, server.watch):
                    yield incoming, outgoing
            finally:
                with trio.move_on_after(_EXIT_SECONDS, shield=True):
                    await child.stdin.aclose()
                    await child.process.wait()


def _unreadable_answer(request_id: int | str | None, reason: str) -> JSONRPCError:
    """As the SDK reports one that came over HTTP."""
    return JSONRPCError(jsonrpc="2.0", id=request_id, error=ErrorData(code=PARSE_ERROR, message=reason))


class _Server:
    def __init__(self, child: Child, lost: Callable[[str], None]) -> None:
        self._child, self._lost = child, lost
        self._last_words = b""
        self._open_outputs = 2
        self._silent = trio.Event()

    async def write(self, messages: ObjectReceiveStream[SessionMessage]) -> None:
        with suppress(trio.BrokenResourceError):
            async for each in messages:
                plain = each.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
                await self._child.stdin.send_all(dumps(plain) + b"\n")

    async def read(self, messages: ObjectSendStream[SessionMessage]) -> None:
        lines = LineSplitter()
        async for chunk in self._child.stdout:
            for line in lines.feed(bytes(chunk)):
                if isinstance(line, Unreadable):
                    self._lost(line.reason)
                elif message := self._understand(line):
                    with suppress(anyio.BrokenResourceError):
                        await messages.send(SessionMessage(message))
            if lines.too_long:
                self._lost(TOO_LONG)
        self._note_closed_output()
        await trio.sleep(2 * _EXIT_SECONDS)  # If it is exiting, `watch` has more to say.
        self._lost("it closed its output")

    def _understand(self, line: bytes) -> JSONRPCMessage | None:
        """None for a banner or a log line, which many servers print. No answer is dropped as one."""
        # What a server printed without a line break stands in front of its next message.
        start = max(line.find(b"{"), 0)
        match message := read_message(line[start:]):
            case {"method": _} if start:
                return None  # It has logged what we sent.
            case {"id": None, "error": {"code": code}} if code == PARSE_ERROR:
                self._lost("it could not parse a request")
            case dict():
                with suppress(ValueError):
                    return jsonrpc_message_adapter.validate_python(message, by_name=False)
                if message.keys() & {"jsonrpc", "result", "error"} and "method" not in message and not start:
                    return _unreadable_answer(id_of(message), "it is not a JSON-RPC response")
            case Unreadable(reason, None, is_answer=True) if b'"jsonrpc"' in line and not start:
                self._lost(f"an answer could not be read: {reason}")
            case Unreadable(reason, request_id, is_answer=True) if not start:
                return _unreadable_answer(request_id, reason)
        return None

    async def read_stderr(self) -> None:
        async for chunk in self._child.stderr:
            self._last_words = (self._last_words + chunk)[-_STDERR_BYTES:]
        self._note_closed_output()

    async def watch(self) -> None:
        status = await self._child.process.wait()
        with trio.move_on_after(_EXIT_SECONDS):  # A child of its own may keep the pipes open.
            await self._silent.wait()
        ending = f"it exited with status {status}" if status >= 0 else f"it was ended by signal {-status}"
        lines = as_text(bytes(self._last_words)).strip().splitlines()
        # A line that has lost its start may hold half of a secret, which nothing would recognise.
        said = "\n".join(lines[len(self._last_words) == _STDERR_BYTES :][-_STDERR_LINES:])
        self._lost(f"{ending}, after writing: {said}" if said else ending)

    def _note_closed_output(self) -> None:
        self._open_outputs -= 1
        if not self._open_outputs:
            self._silent.set()
