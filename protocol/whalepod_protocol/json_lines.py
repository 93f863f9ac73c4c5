"""The framing that MCP and ACP share: one JSON-RPC message a line."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from .codec import dumps, loads
from .errors import InvalidInput

MAX_MESSAGE_BYTES = 64 * 2**20
TOO_LONG = f"a message was over the limit of {MAX_MESSAGE_BYTES >> 20} MiB"
PARSE_ERROR = -32700

_END_BYTES = 512
_MEMBER = rb'\s*"\w+"\s*:\s*(?:-?\d+|null|"[^"\\]*")\s*'
_FIRST_MEMBERS = re.compile(rb'\s*\{((?:%b,)*)(?:\s*"(result|error)")?' % _MEMBER)
_LAST_MEMBERS = re.compile(rb"((?:,%b)+)\}\s*\Z" % _MEMBER)


class Unreadable(NamedTuple):
    """A line that cannot be parsed. Someone may be waiting for it, and its two ends tell who."""

    reason: str
    id: int | str | None
    is_answer: bool

    @classmethod
    def of(cls, reason: str, head: bytes, tail: bytes) -> "Unreadable":
        if not (first := _FIRST_MEMBERS.match(head[:_END_BYTES])):
            return cls(reason, None, False)
        last = _LAST_MEMBERS.search(tail[-_END_BYTES:])
        # The start wins: the last brace of a line that was cut short closes some inner object.
        fields = _members(last[1] if last else b"") | _members(first[1])
        return cls(reason, id_of(fields), "method" not in fields and bool(first[2] or "result" in fields))


def _members(text: bytes) -> dict[str, Any]:
    with suppress(InvalidInput):
        return dict(loads(b"{%b}" % text.strip(b",")))
    return {}


def id_of(message: dict[str, Any]) -> int | str | None:
    return message["id"] if type(message.get("id")) in (int, str) else None


def read_message(line: bytes | Unreadable) -> Any:
    """The line's JSON, or an `Unreadable`. It takes NaN, raw tabs, a BOM and bytes that are not UTF-8."""
    if isinstance(line, Unreadable):
        return line
    try:
        return loads(line)
    except InvalidInput as error:
        reason = str(error)
    with suppress(ValueError, RecursionError, InvalidInput):
        # NaN and the infinities become text. As null they would say something else.
        return loads(dumps(json.loads(line.decode("utf-8-sig", "replace"), strict=False, parse_constant=str)))
    return Unreadable.of(reason, line, line)


class LineSplitter:
    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._size = 0

    @property
    def too_long(self) -> bool:
        """Whether the line that has not ended yet is over the limit."""
        return self._size > MAX_MESSAGE_BYTES

    def feed(self, chunk: bytes) -> list[bytes | Unreadable]:
        """The lines that this completes, without blank ones. One that was too long is `Unreadable`."""
        *ends, rest = chunk.split(b"\n")
        lines: list[bytes | Unreadable] = []
        for end in ends:
            self._keep(end)
            if line := b"".join(self._pieces).strip():
                lines.append(Unreadable.of(TOO_LONG, line, line) if self.too_long else line)
            self._pieces, self._size = [], 0
        self._keep(rest)
        return lines

    def _keep(self, piece: bytes) -> None:
        self._size += len(piece)
        self._pieces.append(piece)
        if self.too_long:
            kept = b"".join(self._pieces)
            self._pieces = [kept[:_END_BYTES], kept[-_END_BYTES:]]
