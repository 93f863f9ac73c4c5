"""One bounded range of a text of any size."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from whalepod_actors.ports.tools import ToolError

MAX_LINES = 2000
MAX_CHARACTERS = 60_000


class TextPage(NamedTuple):
    text: str
    start: int
    """How many characters come before it."""
    resume: tuple[int, int] | None
    """The line and column that follow it, unless it reaches the end."""


def page_of(chunks: Iterable[str], line: int, column: int, limit: int) -> TextPage:
    """Lines and columns count from 1. It ends between lines unless one line alone is too long."""
    rest = iter(chunks)
    start, chunk = _skip_lines(rest, line - 1)
    text, to_skip = "", column - 1
    for piece in chain([chunk], rest):
        if "\n" in piece[:to_skip]:
            raise ToolError(f"Line {line} ends before column {column}.")
        text += piece[to_skip : to_skip + MAX_CHARACTERS + 1]
        to_skip = max(to_skip - len(piece), 0)
        if len(text) > MAX_CHARACTERS:
            break
    if not text and column > 1:
        raise ToolError(f"Line {line} ends before column {column}.")
    start += column - 1
    shown = text[:MAX_CHARACTERS]
    if shown.count("\n") >= limit:
        shown = shown[: _after_lines(shown, limit)]
    elif len(text) > MAX_CHARACTERS:
        shown = shown[: shown.rfind("\n") + 1] or shown
    if len(shown) == len(text):
        return TextPage(shown, start, None)
    lines = shown.count("\n")
    return TextPage(shown, start, (line + lines, 1) if lines else (line, column + len(shown)))


def _skip_lines(chunks: Iterator[str], count: int) -> tuple[int, str]:
    """How many characters those lines have, and the rest of the chunk in which they end."""
    lines = characters = 0
    unended = False
    for chunk in chunks:
        found = chunk.count("\n") if count else 0
        if lines + found >= count and (at := _after_lines(chunk, count - lines)) < len(chunk):
            return characters + at, chunk[at:]
        lines, characters = lines + found, characters + len(chunk)
        unended = not chunk.endswith("\n") if chunk else unended
    if count:
        raise ToolError(f"Line {count + 1} is past the end: the file has {lines + unended} lines.")
    return 0, ""


def _after_lines(text: str, count: int) -> int:
    at = 0
    for _ in range(count):
        at = text.index("\n", at) + 1
    return at
