"""Text as the model sees it, with `\\n` after each line, and the way back to the text as it is stored."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from itertools import chain, repeat
from typing import NamedTuple

GAP = re.compile("(\0\n++\0\n)")
"""Stands for lines that are left out of a text. No file's own text has a NUL."""
_PIECES_AT_ONCE = 10_000


class Replacement(NamedTuple):
    """`start` and `end` count characters of a view."""

    start: int
    end: int
    text: str


def view_of(stored: str) -> str:
    """A lone `\\r` ends a line only in a text that has no `\\n`."""
    if "\r" not in stored:
        return stored
    return stored.replace("\r\n" if "\n" in stored else "\r", "\n")


def gap(lines: int) -> str:
    """For two lines or more."""
    return "\0" + "\n" * (lines - 1) + "\0\n"


def split_lines(view: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it leaves form feeds and the like inside their lines."""
    *whole, last = view.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def ending_near(stored: str, position: int) -> str:
    """The ending of the line at `position`, or failing that of the one before."""
    found = stored.find("\n", position)
    if found < 0 and (found := stored.rfind("\n")) < 0:
        return "\r" if "\r" in stored else "\n"
    return "\r\n" if stored[found - 1 : found] == "\r" else "\n"


def replace(stored: str, replacements: Iterable[Replacement], *, verbatim: bool = False) -> str:
    """Apply replacements, given in order. New lines end like those that they replace, unless `verbatim`."""
    pairs = array("I", (found.start() - count for count, found in enumerate(re.finditer("\r\n", stored))))
    mixed = 0 < len(pairs) < stored.count("\n")
    usual = ending_near(stored, 0)
    joined: list[str] = []
    pieces: list[str] = []
    done = 0
    for start, end, text in replacements:
        if pairs:
            start, end = start + bisect_left(pairs, start), end + bisect_left(pairs, end)
        if not verbatim and "\n" in text:
            text = _ended_as_before(text, stored, start, end) if mixed else text.replace("\n", usual)
        pieces += stored[done:start], text
        done = end
        if len(pieces) > _PIECES_AT_ONCE:  # A short string takes several times its length.
            joined, pieces = [*joined, "".join(pieces)], []
    return "".join([*joined, *pieces, stored[done:]])


def _ended_as_before(text: str, stored: str, start: int, end: int) -> str:
    old = re.findall("\r?\n", stored[start:end]) or [ending_near(stored, start)]
    *whole, last = text.split("\n")
    return "".join(map(str.__add__, whole, chain(old, repeat(old[-1])))) + last
