"""A history file: one JSON document, laid out so that a part can be read without the rest.

    {"schemaVersion":2,"id":"…",…,"revision":7,"messageBytes":[211,1830],"messages":[
    {"id":"…","role":"user",…},
    {"id":"…","role":"assistant",…}
    ]}

`messageBytes` finds each line. Where it does not add up, someone has edited the file or it is damaged.
"""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from attrs import evolve

from whalepod_protocol.codec import decode, dumps, from_plain, loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.history import HISTORY_SCHEMA, Conversation, Message, Page

from ..system import disk
from ..system.disk import Damaged, Stamp, TooNew, field
from .paging import page_from, page_of
from .salvage import salvaged_messages
from .scrub import Redact, scrubbed

_OPENING = b',"messages":[\n'
_SEPARATOR = b",\n"
_CLOSING = b"\n]}\n"
_MESSAGES = re.compile(rb',\s*"messages"\s*:')
_HEAD_BYTES = 4 * 1024 * 1024
"""A larger file in another layout is too slow to parse for each look at it."""


class StoredHistory(NamedTuple):
    conversation: Conversation
    revision: int = 0
    """The last revision of the checkpoint that it includes."""
    stamp: Stamp | None = None
    """None while there is no file."""
    sizes: tuple[int, ...] = ()
    """Of the lines in the file that can be copied as they are."""


class HistoryReader:
    """Reads one version of a file, however it is replaced meanwhile. Raises `Damaged` or `TooNew`."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self.stamp = Stamp.of(os.fstat(file.fileno()))
        self._indexed = self._read_index()
        self.wants_layout = not self._indexed and self.stamp.size > _HEAD_BYTES
        if not self._indexed:
            self._check_end()
            self.header = (self.wants_layout and self._leading_header()) or self._whole.conversation

    def whole(self) -> StoredHistory:
        if not self._indexed:
            return self._whole
        messages = [self._message(index) for index in range(len(self._sizes))]
        return StoredHistory(evolve(self.header, messages=messages), self._revision, self.stamp, self._sizes)

    def page(self, before: int | None) -> Page:
        if not self._indexed:
            return page_of(self._whole.conversation, before)
        return page_from(self.header, len(self._sizes), self._message, before)

    def contents(self) -> Iterator[str]:
        if not self._indexed:
            return (message.content for message in self._whole.conversation.messages)
        return (from_plain(field(loads(self._line(i)), "content"), str) for i in range(len(self._sizes)))

    def _message(self, index: int) -> Message:
        return decode(self._line(index), Message)

    def _line(self, index: int) -> bytes:
        self._file.seek(self._offsets[index])
        return self._file.read(self._sizes[index])

    def _read_index(self) -> bool:
        # In another layout the whole file may be one line.
        self._first = self._file.readline(_HEAD_BYTES)
        if not self._first.endswith(b"\n") and not _MESSAGES.search(self._first):
            self._first += self._file.readline()
        if not self._first.endswith(_OPENING):
            return False
        try:
            plain = loads(self._first + b"]}")
            self.header, self._revision = _conversation(self._path, plain)
            self._sizes = sizes = tuple(from_plain(plain.get("messageBytes"), list[int]))
        except InvalidInput:
            return False
        self._offsets = list(accumulate((size + len(_SEPARATOR) for size in sizes), initial=len(self._first)))
        expected = len(self._first) + _span(sizes) + len(_CLOSING)
        return min(sizes, default=1) > 0 and expected == self.stamp.size

    def _check_end(self) -> None:
        self._file.seek(max(0, self.stamp.size - 64))
        if self._first.endswith(_OPENING) and not b"".join(self._file.read().split()).endswith(b"]}"):
            raise InvalidInput("it is cut short")  # Found without parsing what may be a huge file.

    def _leading_header(self) -> Conversation | None:
        """What stands before the messages, if that is enough."""
        self._file.seek(0)
        head = _MESSAGES.split(self._file.read(_HEAD_BYTES).removeprefix(BOM_UTF8), maxsplit=1)[0]
        with suppress(InvalidInput):
            return _conversation(self._path, loads(head + b"}"))[0]
        return None

    @cached_property
    def _whole(self) -> StoredHistory:
        self._file.seek(0)
        try:
            # The hook lets other threads run between objects. Without one, parsing stalls the event loop.
            plain = json.loads(self._file.read(), object_hook=lambda each: each)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(str(error)) from None
        return StoredHistory(*_conversation(self._path, plain), self.stamp)


@contextmanager
def reading(path: Path) -> Iterator[HistoryReader]:
    try:
        with path.open("rb") as file:
            yield HistoryReader(path, file)
    except InvalidInput as error:
        raise Damaged(f"{path} is damaged: {error}.").coded("damaged", path=path) from None


def write(
    path: Path, conversation: Conversation, revision: int, kept: tuple[int, ...] = (), redact: Redact = str
) -> StoredHistory:
    """Replace the file. `kept` are the sizes of its first lines, which are copied and not encoded again."""
    lines = [_line_of(message, redact) for message in conversation.messages[len(kept) :]]
    sizes = (*kept, *map(len, lines))
    header = {"schemaVersion": HISTORY_SCHEMA} | scrubbed(evolve(conversation, messages=[]), redact)
    del header["messages"]

    def chunks() -> Iterator[bytes]:
        yield dumps(header | {"revision": revision, "messageBytes": sizes})[:-1] + _OPENING
        if kept:
            with path.open("rb") as old:
                old.readline()
                yield from disk.chunks_of(old, _span(kept))
        for index, line in enumerate(lines, len(kept)):
            yield _SEPARATOR if index else b""
            yield line
        yield _CLOSING

    disk.replace(path, chunks())
    return StoredHistory(conversation, revision, Stamp.of(path.stat()), sizes)


def salvage(path: Path) -> StoredHistory | None:
    """What is left in a damaged file, or None if its header is not."""
    with path.open("rb") as file:
        try:
            conversation, revision = _conversation(
                path, loads(file.readline().removeprefix(BOM_UTF8) + b"]}")
            )
        except InvalidInput:
            return None
        conversation.messages = salvaged_messages(file)
    return StoredHistory(conversation, revision)


def _line_of(message: Message, redact: Redact) -> bytes:
    plain = scrubbed(message, redact)
    # The bulk goes last, so that a line that is cut short still says whose it is and how it ended.
    for name in ("timeline", "toolCalls", "transcript", "subagents"):
        if name in plain:
            plain[name] = plain.pop(name)
    return dumps(plain)


def _conversation(path: Path, plain: Any) -> tuple[Conversation, int]:
    version = from_plain(field(plain, "schemaVersion"), int)
    if version > HISTORY_SCHEMA:
        raise TooNew(path)
    conversation: Conversation = from_plain(plain, Conversation)
    conversation.id = path.stem  # A file that was copied under another name is another conversation.
    return conversation, from_plain(plain.get("revision", 0), int)


def _span(sizes: tuple[int, ...]) -> int:
    return sum(sizes) + len(_SEPARATOR) * max(0, len(sizes) - 1)
