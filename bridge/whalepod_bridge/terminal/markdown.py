"""Markdown as it streams. Each block is given out once it can no longer change, so a frame costs little."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.syntax import Syntax
from rich.text import Text

from ..text import harmless
from .frame import Lines
from .painting import line, styled, wrapped

_LONG_BLOCK_LINES = 40
"""Past this, the finished start of a list or of code is let go of."""
_LIVE_CHARACTERS = 3000

# rich would drop what these rules find: `List<String>`, and a line such as `[1]: a note`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _NestedCode(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from _highlighted(str(self.text), self.lexer_name)


class _Block(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _NestedCode,
        "code_block": _NestedCode,
    }

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__("", hyperlinks=False)  # A link shows where it leads.
        self.parsed = tokens


class MarkdownStream:
    def __init__(self) -> None:
        self._pending = ""
        self._has_new_line = False
        self._given: int | None = None
        """How many rows of the first pending block are out. None if none of it is, so a gap comes first."""

    def feed(self, text: str) -> None:
        self._pending += text
        self._has_new_line |= "\n" in text

    def take(self, width: int) -> Lines:
        if not self._has_new_line:
            return []
        self._has_new_line = False
        *source, partial = self._pending.replace("\r\n", "\n").split("\n")
        if not (blocks := _blocks("\n".join([*source, ""]))):
            return []
        *finished, last = blocks
        lines = self._rendered(finished, width)
        if finished:
            self._given = None
        start, end = last[0].map or (0, 0)
        if last[0].type == "fence":
            rows = _fence(last[0], closed=_is_closed(last[0]))
            lines += self._unseen(rows, self._given)
            self._given = len(rows)
            if len(rows) > _LONG_BLOCK_LINES:
                del source[start + 1 : end - 1]
                self._given = 2
        elif end - start > _LONG_BLOCK_LINES and len(items := _item_starts(last)) > 1:
            lines += self._rendered(_blocks("\n".join(source[start : items[-1]])), width)
            start, self._given = items[-1], 0
        self._pending = "\n".join([*source[start:], partial])
        return lines

    def finish(self, width: int) -> Lines:
        lines = self._rendered(_blocks(self._pending), width, closed=True)
        self._pending, self._given = "", None
        return lines

    def live(self, width: int) -> Lines:
        if len(self._pending) > _LIVE_CHARACTERS:
            # Cut at a step, or the rows would shift with every word.
            start = (len(self._pending) - _LIVE_CHARACTERS) // 1000 * 1000
            return ["", *wrapped(styled(self._pending[start:]), width)]
        return self._rendered(_blocks(self._pending), width)

    def _rendered(self, blocks: Sequence[list[Token]], width: int, *, closed: bool = False) -> Lines:
        lines: Lines = []
        for index, block in enumerate(blocks):
            if block[0].type == "fence":
                rows = _fence(block[0], closed=closed or _is_closed(block[0]))
            else:
                rows = _without_margins(wrapped(_Block(block), width))
            lines += self._unseen(rows, None if index else self._given)
        return lines

    @staticmethod
    def _unseen(rows: Lines, given: int | None) -> Lines:
        return ["", *rows] if given is None else rows[given:]


def _blocks(source: str) -> list[list[Token]]:
    blocks: list[list[Token]] = []
    for token in _PARSER.parse(harmless(source)):
        if token.level == 0 and token.nesting >= 0:
            blocks.append([])
        blocks[-1].append(token)
    return blocks


def _item_starts(block: list[Token]) -> list[int]:
    if not block[0].type.endswith("list_open"):
        return []
    return [token.map[0] for token in block if token.level == 1 and token.map]


def _is_closed(fence: Token) -> bool:
    start, end = fence.map or (0, 0)
    return end - start == len(fence.content.removesuffix("\n").split("\n") if fence.content else ()) + 2


def _fence(token: Token, *, closed: bool) -> Lines:
    """A row for each line, with no margin and no wrapping, so that it can be copied."""
    code = _highlighted(token.content, token.info.partition(" ")[0]) if token.content else ()
    rows = [styled(token.markup + token.info, "dim"), *code, *[styled(token.markup, "dim")] * closed]
    return [line(row) for row in rows]


def _highlighted(code: str, language: str) -> Iterator[Text]:
    text = Syntax("", language or "text", theme="ansi_dark", tab_size=0).highlight(code)
    yield from text.split("\n", allow_blank=True)[: code.removesuffix("\n").count("\n") + 1]


def _without_margins(rows: Lines) -> Lines:
    filled = [index for index, row in enumerate(rows) if row]
    return rows[filled[0] : filled[-1] + 1] if filled else []
