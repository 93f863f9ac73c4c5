"""Looking for any number of byte strings, in time that grows with the text and not with their number."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import compress, count
from typing import AnyStr

_HEAD = 7
"""Wherever seven bytes stand, four of them start at a multiple of four: one pass over words sees those."""
_FEW = 50
"""To look for that many one by one costs as much as that pass."""


class Needles:
    """It only grows. Any thread may search while one adds."""

    def __init__(self) -> None:
        self._all: set[bytes] = set()
        self._short: list[bytes] = []
        self._lengths_by_head: dict[bytes, list[int]] = {}
        self._words_of_heads: set[int] = set()
        self._longest = 0
        self._sorted: list[bytes] = []

    def add(self, needle: bytes) -> None:
        if needle in self._all:
            return
        self._all.add(needle)
        self._longest = max(self._longest, len(needle))
        if len(needle) < _HEAD:
            self._short.append(needle)
        elif len(needle) not in (lengths := self._lengths_by_head.setdefault(needle[:_HEAD], [])):
            lengths.append(len(needle))
            self._words_of_heads.update(_words(needle[at : at + 4])[0] for at in range(4))

    def found_in(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Each place, in no order, and the needle that starts there."""
        are_few = len(self._all) <= _FEW
        for needle in list(self._all) if are_few else self._short:
            yield from ((at, needle) for at in places_of(needle, data))
        if are_few:
            return
        for word in compress(count(0, 4), map(self._words_of_heads.__contains__, _words(data))):
            for at in range(max(word - 3, 0), word + 1):
                for length in self._lengths_by_head.get(data[at : at + _HEAD], ()):
                    if (needle := data[at : at + length]) in self._all:
                        yield at, needle

    def unfinished(self, data: bytes) -> int:
        """Where `data` ends in what more bytes could make a needle, or else its length."""
        if len(self._sorted) != len(self._all):
            self._sorted = sorted(self._all)
        needles = self._sorted
        for at in range(max(len(data) - self._longest + 1, 0), len(data)):
            # Those that go on from there come right after it.
            index = bisect_left(needles, data[at:] + b"\0")
            if index < len(needles) and needles[index].startswith(data[at:]):
                return at
        return len(data)


def places_of(needle: AnyStr, data: AnyStr, start: int = 0, *, stride: int = 1) -> Iterator[int]:
    """From `start` on, each at least `stride` after the one before."""
    at = data.find(needle, start)
    while at >= 0:
        yield at
        at = data.find(needle, at + stride)


def _words(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) // 4 * 4].cast("I")
