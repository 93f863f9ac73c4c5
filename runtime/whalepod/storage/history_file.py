"""Reading and writing a history file. `history_lines` has its layout."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from attrs import evolve

from whalepod_protocol.codec import decode, dumps, from_plain, loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.history import HISTORY_SCHEMA, Conversation, Message, Page

from ..system import disk
from ..system.disk import Damaged, Stamp, TooNew, field
from . import in_place
from .history_lines import (
    CLOSING,
    OPENING,
    SEPARATOR,
    Lines,
    checked_text,
    closes_at,
    head_of,
    header_text,
    joined,
    span,
)
from .in_place import Rollback
from .paging import page_from, page_of
from .salvage import salvaged_messages
from .scrub import Redact, scrubbed

_MESSAGES = re.compile(rb',\s*"messages"\s*:')
_HEAD_BYTES = 4 * 1024 * 1024
"""A larger file in another layout is too slow to parse for each look at it."""
_IN_PLACE_BYTES = 16 * 1024
"""A smaller file costs less to replace."""
_SPARE_BYTES = 4096


class StoredHistory(NamedTuple):
    conversation: Conversation
    revision: int = 0
    """The last revision of the checkpoint that it includes."""
    stamp: Stamp | None = None
    """None while there is no file."""
    sizes: tuple[int, ...] = ()
    """Of the lines in the file that can be copied as they are."""


class _SavedMeanwhile(Exception):
    pass


class HistoryReader:
    """Reads one version of a file, however it is saved meanwhile. Raises `Damaged` or `TooNew`."""

    def __init__(self, path: Path, file: BinaryIO, checkpoint: Path | None) -> None:
        self._path, self._file = path, file
        self.stamp = Stamp.of(os.fstat(file.fileno()))
        self.rollback: Rollback | None = None
        """Set if a save is under way or was cut short. It is the version before that is read."""
        self._indexed = self._find_lines(checkpoint)
        self.wants_layout = not self._indexed and self.stamp.size > _HEAD_BYTES
        if not self._indexed:
            self._check_end()
            self.header = (self.wants_layout and self._leading_header()) or self._whole.conversation

    def whole(self) -> StoredHistory:
        if not self._indexed:
            return self._whole
        messages = [self._message(index) for index in range(self._count)]
        starts = (self._starts[index] for index in range(self._count + 1))
        sizes = tuple(after - start - len(SEPARATOR) for start, after in pairwise(starts))
        return StoredHistory(evolve(self.header, messages=messages), self._revision, self.stamp, sizes)

    def page(self, before: int | None) -> Page:
        if not self._indexed:
            return page_of(self._whole.conversation, before)
        return page_from(self.header, self._count, self._message, before)

    def contents(self) -> Iterator[str]:
        if not self._indexed:
            return (message.content for message in self._whole.conversation.messages)
        return (from_plain(field(loads(self._line(i)), "content"), str) for i in range(self._count))

    def _message(self, index: int) -> Message:
        return decode(self._line(index), Message)

    def _line(self, index: int) -> bytes:
        """Reads on from the nearest line whose start is known, and notes those that it passes."""
        known = next(each for each in range(index, -1, -1) if each in self._starts)
        for each in range(known, index + 1):
            start = self._file.seek(self._starts[each])
            line = self._file.readline(max(0, self._end - start)).removesuffix(SEPARATOR)
            after = start + len(line) + len(SEPARATOR)
            if self._starts.setdefault(each + 1, after) != after:
                raise InvalidInput("its lines are not where its header says")
        return line

    def _find_lines(self, checkpoint: Path | None) -> bool:
        # In another layout the whole file may be one line.
        self._first = self._file.readline(_HEAD_BYTES)
        if not self._first.endswith(b"\n") and not _MESSAGES.search(self._first):
            self._first += self._file.readline()
        if self._read_head(self._first) and closes_at(self._file, self._end, self.stamp.size):
            return True
        if checkpoint and (rollback := in_place.rollback_for(self._file, checkpoint)):
            self.rollback = rollback
            return self._read_head(rollback.head)
        if Stamp.of(os.fstat(self._file.fileno())) != self.stamp:
            raise _SavedMeanwhile
        return False

    def _read_head(self, head: bytes) -> bool:
        if not head.endswith(OPENING):
            return False
        try:
            plain = loads(head + b"]}")
            if checked_text(head):
                lines = from_plain(plain.get("lines"), Lines)
            else:  # 0.1.0 listed the size of each line, and never wrote in place.
                lines = Lines.of(from_plain(plain.get("messageBytes"), list[int]), step=1)
            self.header, self._revision = _conversation(self._path, plain)
        except InvalidInput:
            return False
        self._count, self._end = lines.count, len(head) + lines.size
        self._starts = {at * lines.step: len(head) + start for at, start in enumerate(lines.starts)}
        self._starts[lines.count] = self._end + len(SEPARATOR)
        return min(lines.starts, default=0) == 0

    def _check_end(self) -> None:
        self._file.seek(max(0, self.stamp.size - 64))
        if self._first.endswith(OPENING) and not b"".join(self._file.read().split()).endswith(b"]}"):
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
def reading(path: Path, checkpoint: Path | None = None) -> Iterator[HistoryReader]:
    """A file that may be saved in place needs its checkpoint."""
    try:
        while True:
            with suppress(_SavedMeanwhile), path.open("rb") as file:
                yield HistoryReader(path, file, checkpoint)
                return
    except InvalidInput as error:
        raise Damaged(f"{path} is damaged: {error}.").coded("damaged", path=path) from None


def write(
    path: Path,
    conversation: Conversation,
    revision: int,
    kept: tuple[int, ...] = (),
    redact: Redact = str,
    keep_rollback: Callable[[Rollback], None] | None = None,
) -> StoredHistory:
    """`kept` are the sizes of the file's first lines, which are not encoded again.

    If they are all that it has, `keep_rollback` lets it be saved in place. Otherwise it is replaced.
    """
    lines = [_line_of(message, redact) for message in conversation.messages[len(kept) :]]
    header = {"schemaVersion": HISTORY_SCHEMA} | scrubbed(evolve(conversation, messages=[]), redact)
    del header["messages"]
    header["revision"] = revision
    added, sizes = list(joined(lines, len(kept))), (*kept, *map(len, lines))
    appended = False
    if keep_rollback and span(kept) >= _IN_PLACE_BYTES:
        if not lines:
            # The file always grows: its size then tells one version from another, however coarse the clock.
            added, sizes = [b"  "], (*kept[:-1], kept[-1] + 2)
        appended = in_place.append(path, header_text(header, sizes), b"".join(added), keep_rollback)
    if not appended:
        text = header_text(header, sizes)
        # Twice the room each time that it runs out, so that a header which keeps growing seldom does.
        head = head_of(text, 2 * len(text) + _SPARE_BYTES if span(sizes) >= _IN_PLACE_BYTES else 0)
        disk.replace(path, chain([head], _first_lines(path, kept), added, [CLOSING]))
    return StoredHistory(conversation, revision, Stamp.of(path.stat()), sizes)


def _first_lines(path: Path, sizes: tuple[int, ...]) -> Iterator[bytes]:
    if sizes:
        with path.open("rb") as file:
            file.readline()
            yield from disk.chunks_of(file, span(sizes))


def salvage(path: Path) -> StoredHistory | None:
    """What is left in a damaged file, or None if its header is not."""
    with path.open("rb") as file:
        head = file.readline().removeprefix(BOM_UTF8)
        try:
            conversation, revision = _conversation(path, loads(head + b"]}"))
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
