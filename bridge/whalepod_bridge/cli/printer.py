"""The answer goes to standard output and all else to standard error, so a pipe gets just the answer."""

import sys
from typing import TextIO

from whalepod_protocol.diffs import LineDiff

from ..system.streams import has_colour
from ..text import harmless

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"
_ROW_STYLES = {"added": GREEN, "removed": RED, "header": CYAN}


class Printer:
    def __init__(self) -> None:
        self._open_line: TextIO | None = None

    def write(self, text: str, style: str = "", *, answer: bool = False) -> None:
        stream = sys.stdout if answer else sys.stderr
        if not text:
            return
        if self._open_line is not stream:
            self.end_line()
        self._open_line = None if text.endswith("\n") else stream
        if stream.isatty() or not answer:
            text = harmless(text)
        if style and stream.isatty() and has_colour():
            text = f"\x1b[{style}m{text}\x1b[0m"
        stream.write(text)
        stream.flush()

    def line(self, text: str, style: str = "") -> None:
        self.end_line()
        self.write(text + "\n", style)

    def diff(self, diff: LineDiff, most: int | None = None) -> None:
        rows = list(diff.rows())
        for kind, row in rows[:most]:
            self.line("  " + row.removesuffix("\r"), _ROW_STYLES.get(kind, DIM))
        if diff.cut or len(rows[:most]) < len(rows):
            self.line(f"  … +{diff.added} -{diff.removed} lines in all", DIM)

    def end_line(self) -> None:
        if self._open_line is not None:
            print(file=self._open_line, flush=True)
        self._open_line = None

    def echoed(self) -> None:
        """The user's Enter has ended the line."""
        self._open_line = None
