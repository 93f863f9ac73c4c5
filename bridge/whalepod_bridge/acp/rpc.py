"""JSON-RPC 2.0 in both directions, over two file descriptors."""

import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

import trio

from whalepod_protocol.codec import dumps
from whalepod_protocol.errors import (
    InvalidInput,
    NotFound,
    WhalepodError,
    WorkspaceError,
    first_cause,
    reason_of,
)
from whalepod_protocol.json_lines import PARSE_ERROR, LineSplitter, Unreadable, id_of, read_message

log = logging.getLogger("whalepod.bridge")

Json = dict[str, Any]
Handler = Callable[[str, Any], Awaitable[Json]]

INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32600, -32601, -32602
INTERNAL_ERROR, AUTHENTICATION_REQUIRED, NOT_FOUND = -32603, -32000, -32002

_CODES: dict[type, int] = {InvalidInput: INVALID_PARAMS, WorkspaceError: INVALID_PARAMS, NotFound: NOT_FOUND}
_LAST_ANSWERS_SECONDS = 1.0


class RpcError(WhalepodError):
    """An error response, ours or the other side's."""

    def __init__(self, number: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.plain = {"code": number, "message": message} | ({"data": data} if data else {})


class Peer:
    """It reads and writes in threads, which works on every system for pipes, sockets and files alike."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._unsent: list[bytes] = []
        self._writer = trio.lowlevel.ParkingLot()
        self._finished = False
        self._numbers = count(1)
        self._asked: dict[object, trio.MemorySendChannel[Any]] = {}
        """Each gets one result, or one `RpcError`."""
        self._afterwards: dict[trio.lowlevel.Task, Callable[[], None]] = {}

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    def after_answering(self, then: Callable[[], None]) -> None:
        """For a handler, whose client can make sense of something only once it has the answer."""
        self._afterwards[trio.lowlevel.current_task()] = then

    def tell(self, method: str, params: Json) -> int:
        """A request whose answer nobody waits for."""
        self._send(id=(number := next(self._numbers)), method=method, params=params)
        return number

    async def ask(self, method: str, params: Json) -> Any:
        number = self.tell(method, params)
        self._asked[number], answers = trio.open_memory_channel[Any](1)
        try:
            answer = await answers.receive()
        finally:
            if self._asked.pop(number, None):
                self.notify("$/cancel_request", {"requestId": number})
        if isinstance(answer, RpcError):
            raise answer
        return answer

    async def serve(self, handle: Handler) -> None:
        """Until the input ends, or nobody reads the output."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._write, nursery.cancel_scope)
            async with trio.open_nursery() as handlers:
                await self._read(handle, handlers)
                handlers.cancel_scope.relative_deadline = _LAST_ANSWERS_SECONDS
            self._finished = True
            self._writer.unpark()
            nursery.cancel_scope.relative_deadline = _LAST_ANSWERS_SECONDS

    async def _read(self, handle: Handler, handlers: trio.Nursery) -> None:
        lines = LineSplitter()
        while chunk := await trio.to_thread.run_sync(self._read_some, abandon_on_cancel=True):
            for line in lines.feed(chunk):
                await self._receive(line, handle, handlers)
        for line in lines.feed(b"\n"):
            await self._receive(line, handle, handlers)

    def _read_some(self) -> bytes:
        with suppress(ConnectionError):
            return os.read(self._incoming, 2**20)
        return b""

    async def _receive(self, line: bytes | Unreadable, handle: Handler, handlers: trio.Nursery) -> None:
        message = read_message(line)
        fields = message if isinstance(message, dict) else {}
        number = id_of(fields)
        if isinstance(message, Unreadable):
            self._refuse(message)
        elif isinstance(fields.get("method"), str) and number == fields.get("id"):
            # Each handler runs up to its first wait before we read on, so no cancel overtakes its prompt.
            await handlers.start(self._answer, handle, fields)
        elif "method" not in fields and (fields.keys() & {"result", "error"} or number in self._asked):
            if number in self._asked:
                self._asked.pop(number).send_nowait(_result_of(fields))
        else:
            problem = RpcError(INVALID_REQUEST, "A line must hold one JSON-RPC request, or one response.")
            self._send(id=number, error=problem.plain)

    def _refuse(self, line: Unreadable) -> None:
        """Whoever waits for this line, on either side, is told."""
        if line.is_answer:
            # An answer that has lost its id may be anyone's.
            for number in [each for each in self._asked if line.id in (each, None)]:
                problem = f"The editor's answer could not be read: {line.reason}"
                self._asked.pop(number).send_nowait(RpcError(PARSE_ERROR, problem))
        problem = f"Ignored: {line.reason}."
        self._send(id=None if line.is_answer else line.id, error=RpcError(PARSE_ERROR, problem).plain)

    async def _answer(self, handle: Handler, request: Json, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        try:
            response = {"result": await handle(request["method"], request.get("params") or {})}
        except* Exception as group:
            response = {"error": _as_rpc_error(group).plain}
        if "id" in request:
            self._send(id=request["id"], **response)
        if then := self._afterwards.pop(trio.lowlevel.current_task(), None):
            then()

    def _send(self, **fields: Any) -> None:
        self._unsent.append(dumps({"jsonrpc": "2.0", **fields}) + b"\n")
        self._writer.unpark()

    async def _write(self, scope: trio.CancelScope) -> None:
        with suppress(OSError):
            while self._unsent or not self._finished:
                if self._unsent:
                    data, self._unsent = b"".join(self._unsent), []
                    await trio.to_thread.run_sync(self._write_all, data, abandon_on_cancel=True)
                else:
                    await self._writer.park()
        scope.cancel()

    def _write_all(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._outgoing, rest) :]


def _result_of(response: Json) -> Any:
    match response.get("error"):
        case None:
            return response.get("result")
        case {"message": reason} | reason:
            return RpcError(INTERNAL_ERROR, f"The editor answered: {reason!s:.500}")


def _as_rpc_error(error: Exception) -> RpcError:
    error = first_cause(error)
    if isinstance(error, RpcError):
        return error
    if not isinstance(error, WhalepodError):
        log.error("an ACP request crashed", exc_info=error)
        return RpcError(INTERNAL_ERROR, f"Unexpected {reason_of(error)}")
    return RpcError(_CODES.get(type(error), INTERNAL_ERROR), str(error))
