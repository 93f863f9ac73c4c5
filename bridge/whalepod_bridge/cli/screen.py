"""Text for a terminal. What a model or a file wrote stays text: it can move no cursor and hide nothing."""

import os
import re
import sys
from typing import TextIO

from whalepod_protocol.diffs import LineDiff

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"

_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match.group())[1:-1], text.replace("\r\n", "\n"))


def is_dumb() -> bool:
    return os.environ.get("TERM") in ("dumb", "unknown")


def has_colour() -> bool:
    return not os.environ.get("NO_COLOR") and not is_dumb()


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else line[: width - 1] + "…"


class Console:
    """The answer goes to standard output and all else to standard error, so a pipe gets just the answer."""

    def __init__(self) -> None:
        self._open_line: TextIO | None = None

    def write(self, text: str, style: str = "", *, answer: bool = False) -> None:
        stream = sys.stdout if answer else sys.stderr
        if not text:
            return
        if self._open_line is not stream:
            self.end_line()
        self._open_line = None if text.endswith("\n") else stream
        if stream.isatty():
            text = harmless(text)
            text = f"\x1b[{style}m{text}\x1b[0m" if style and has_colour() else text
        stream.write(text if answer or stream.isatty() else harmless(text))
        stream.flush()

    def line(self, text: str = "", style: str = "") -> None:
        self.end_line()
        self.write(text + "\n", style)

    def diff(self, diff: LineDiff, most: int | None = None) -> None:
        rows = list(diff.rows())
        for kind, row in rows[:most]:
            self.line(
                "  " + row.removesuffix("\r"), {"added": GREEN, "removed": RED, "header": CYAN}.get(kind, DIM)
            )
        if diff.cut or len(rows[:most]) < len(rows):
            self.line(f"  … +{diff.added} -{diff.removed} lines in all", DIM)

    def end_line(self) -> None:
        if self._open_line is not None:
            print(file=self._open_line, flush=True)
        self._open_line = None

    def echoed(self) -> None:
        """The user's Enter has ended the line."""
        self._open_line = None
