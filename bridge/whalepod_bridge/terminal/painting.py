"""From rich's text to lines. All that is shown passes through here, and so can move no cursor."""

import shutil
from collections.abc import Iterable

from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text
from rich.theme import Theme

from ..system.streams import has_colour, is_dumb
from ..text import harmless
from .frame import Lines

# Only the terminal's own colours and no background, so that it suits a light theme and a dark one.
_THEME = {
    "markdown.code": "cyan",
    "markdown.block_quote": "italic",
    "markdown.h2": "bold underline",
    "markdown.h3": "bold",
    "markdown.h4": "bold",
    "markdown.table.border": "dim",
    "markdown.table.header": "bold",
}
_console = Console(theme=Theme(_THEME), width=80, height=25, legacy_windows=False)
_COLOURED, _PLAIN = has_colour(), is_dumb()


def styled(text: str, style: str = "") -> Text:
    return Text(harmless(text).expandtabs(4), style)


def line(*parts: Text | str, width: int | None = None) -> str:
    """Cut to `width`, or else left for the terminal to wrap, which keeps it whole when it is copied."""
    text = Text.assemble(*(styled(part) if isinstance(part, str) else part for part in parts))
    if width:
        text.truncate(width, overflow="ellipsis")
    return _painted(Segment(piece, style) for piece, style, _ in text.render(_console))


def wrapped(renderable: RenderableType, width: int) -> Lines:
    rows = _console.render_lines(renderable, _console.options.update_width(width), pad=False)
    return [_painted(_trimmed(row)) for row in rows]


def note(text: str, style: str = "dim") -> Lines:
    return [line(styled(row, style)) for row in text.splitlines()]


def remark(text: str, style: str = "dim") -> Lines:
    """A sentence of ours, after a gap, wrapped at its words."""
    return ["", *wrapped(styled(text, style), shutil.get_terminal_size().columns)]


def _trimmed(row: list[Segment]) -> list[Segment]:
    while row and not row[-1].text.strip():
        row = row[:-1]
    return [*row[:-1], *(Segment(last.text.rstrip(), last.style) for last in row[-1:])]


def _painted(segments: Iterable[Segment]) -> str:
    pieces = []
    for text, style, _ in segments:
        text = harmless(text).replace("\n", " ")
        if style and not _PLAIN:
            shown = style if _COLOURED else style.without_color
            text = shown.render(text, color_system=ColorSystem.STANDARD)
        pieces.append(text)
    return "".join(pieces)
