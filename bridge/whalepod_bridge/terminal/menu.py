"""Lists to choose from, under the input."""

import asyncio
from collections.abc import Sequence

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.utils import get_cwidth

from .frame import Row, Rows

MENU_ROWS = 8


class Picker:
    """It has a text of its own to filter by, so that the draft stays as it is."""

    def __init__(self) -> None:
        self.filter = Buffer(multiline=False, on_text_changed=self._select_first)
        self.title = ""
        self.selected = 0
        self._rows: Rows | None = list
        """None if the text itself is wanted, as a secret."""
        self._chosen: asyncio.Future[str | None] | None = None

    @property
    def is_open(self) -> bool:
        return self._chosen is not None and not self._chosen.done()

    @property
    def is_secret(self) -> bool:
        return self._rows is None

    @property
    def rows(self) -> list[Row]:
        if self._rows is None:
            return []
        words = self.filter.text.casefold().split()
        return [
            row for row in self._rows() if all(w in f"{row.label} {row.detail}".casefold() for w in words)
        ]

    def open(self, title: str, rows: Rows | None, current: str) -> "asyncio.Future[str | None]":
        self.filter.reset()
        self.title, self._rows = title, rows
        self.selected = next((at for at, row in enumerate(self.rows) if row.value == current), 0)
        self._chosen = asyncio.get_running_loop().create_future()
        return self._chosen

    def move(self, by: int) -> None:
        self.selected = (self.selected + by) % max(1, len(self.rows))

    def close(self, *, choose: bool) -> None:
        values = [self.filter.text] if self.is_secret else [row.value for row in self.rows[self.selected :]]
        if self._chosen and self.is_open:
            self._chosen.set_result(values[0] if choose and values else None)
        self.filter.reset()

    def _select_first(self, _: Buffer) -> None:
        self.selected = 0


def menu(rows: Sequence[Row], selected: int | None, height: int = MENU_ROWS) -> StyleAndTextTuples:
    first = max(0, min((selected or 0) - height // 2, len(rows) - height))
    shown = rows[first : first + height]
    width = max((get_cwidth(row.label) for row in shown), default=0)
    fragments: StyleAndTextTuples = []
    for index, row in enumerate(shown, first):
        mark, style = ("→", "bold ansicyan") if index == selected else (" ", "")
        padding = " " * (width - get_cwidth(row.label))
        fragments += [(style, f"{mark} {row.label}"), ("dim", f"{padding}  {row.detail}"), ("", "\n")]
    if len(shown) < len(rows) or not rows:
        return [*fragments, ("dim", f"  {len(rows) - len(shown)} more" if rows else "  Nothing matches.")]
    return fragments[:-1]
