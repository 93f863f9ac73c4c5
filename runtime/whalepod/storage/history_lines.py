"""How a history file is laid out: one JSON document, so that a part can be read or added without the rest.

    {"schemaVersion":2,"id":"…",…,"revision":7,"lines":{…},"checksum":3141592653      ,"messages":[
    {"id":"…","role":"user",…},
    {"id":"…","role":"assistant",…}
    ]}

The first line is the head, and its spaces are room to grow. Where the checksum or `lines` does not add up,
the file is being saved, someone has edited it, or it is damaged.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, BinaryIO, Self
from zlib import crc32

from attrs import frozen

from whalepod_protocol.codec import dumps, to_plain

OPENING = b',"messages":[\n'
SEPARATOR = b",\n"
CLOSING = b"\n]}\n"
_CHECKSUM = b',"checksum":'
_MOST_STARTS = 64


@frozen
class Lines:
    """Finds the messages, in bytes from the end of the head. It stays small, however many they are."""

    count: int
    size: int
    step: int
    starts: tuple[int, ...]
    """Of the first line, and of every `step`th after it."""

    @classmethod
    def of(cls, sizes: Sequence[int], step: int = 0) -> Self:
        step = step or len(sizes) // _MOST_STARTS + 1
        starts = tuple(accumulate((size + len(SEPARATOR) for size in sizes), initial=0))
        return cls(len(sizes), span(sizes), step, starts[:-1:step])


def span(sizes: Sequence[int]) -> int:
    return sum(sizes) + len(SEPARATOR) * max(0, len(sizes) - 1)


def joined(lines: Iterable[bytes], after: int) -> Iterator[bytes]:
    """These lines as they follow `after` others."""
    for index, line in enumerate(lines, after):
        yield SEPARATOR if index else b""
        yield line


def header_text(header: dict[str, Any], sizes: Sequence[int]) -> bytes:
    """A head without its spaces and its `OPENING`."""
    return _with_checksum(dumps(header | {"lines": to_plain(Lines.of(sizes))})[:-1])


def checked_text(head: bytes) -> bytes | None:
    """The same of a head that was read, if it is just as it was written."""
    text = head.removesuffix(OPENING).rstrip(b" ")
    return text if head.endswith(OPENING) and text == _with_checksum(text.rpartition(_CHECKSUM)[0]) else None


def head_of(text: bytes, size: int) -> bytes:
    return text.ljust(size - len(OPENING)) + OPENING


def closes_at(file: BinaryIO, end: int, size: int) -> bool:
    file.seek(max(0, end))
    return end + len(CLOSING) == size and file.read(len(CLOSING)) == CLOSING


def _with_checksum(text: bytes) -> bytes:
    return text + _CHECKSUM + b"%d" % crc32(text)
