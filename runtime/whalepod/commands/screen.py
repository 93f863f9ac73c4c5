"""A command's output as a terminal would show it, in bounded memory."""

import codecs
import re
from collections import deque
from collections.abc import Callable
from os.path import commonprefix

from ..text.decoding import as_text

HEAD_CHARACTERS = 8_000
TAIL_CHARACTERS = 16_000
_ROWS = 50
"""How far up the cursor can go to redraw."""
_COLUMNS = 4_000
"""A longer line is kept, but its start can no longer be redrawn."""

_CURSOR = re.compile(r"(\r+|\x08+|\x1b\[\d{0,4}[A-GJK])")
_INVISIBLE = re.compile(
    r"\x1b(?:\[(?!\d{0,4}[A-GJK])[0-?]*[ -/]*[@-~]"  # colours, modes and jumps to an absolute place
    r"|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles and links
    r"|[ -/]*[0-Z\\-~])"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*|[ -/]*)\Z")
_UNPRINTABLE = bytes({*range(32), 127} - {*b"\a\b\t\n\r\x1b"})


class Screen:
    def __init__(self, kept: int = 0) -> None:
        """`whole` gives about `kept` characters at most."""
        self._half_kept = kept // 2
        self._first: list[str] = []
        self._last = deque[str]()
        self._last_size = self._dropped = 0
        # Other bytes are kept until the text is read, as a chunk is too little to tell their encoding by.
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._unfinished = ""
        self._rows = [""]
        self._row = self._column = 0
        # What has scrolled out of the rows: its two ends and its size.
        self._head = self._tail = ""
        self._scrolled = self._scrolled_lines = 0

    def feed(self, data: bytes) -> None:
        text = self._unfinished + self._decoder.decode(data.translate(None, _UNPRINTABLE))
        self._unfinished = ""
        if "\x1b" in text:
            last = text.rindex("\x1b")
            if len(text) - last < _COLUMNS and _UNFINISHED.match(text, last):
                text, self._unfinished = text[:last], text[last:]
            text = _INVISIBLE.sub("", text)
        if not ("\r" in text or "\b" in text or "\x1b" in text):
            self._write(text)
        else:
            pieces = _CURSOR.split(text.replace("\r\n", "\n"))
            self._write(pieces[0])
            for move, piece in zip(pieces[1::2], pieces[2::2], strict=True):
                self._move(move)
                if piece:
                    self._write(piece)

    def whole(self) -> str:
        gap = f"\n[... {self._dropped:,} characters not kept ...]\n" if self._dropped else ""
        return _decoded("".join([*self._first, gap, *self._last, "\n".join(self._rows)]))

    def text(self, keep: Callable[[str], str] | None = None) -> str:
        """Everything, or its head and tail around a count of what lay between.

        In that case `keep` gets the whole, and gives a line to go under the count.
        """
        rows = "\n".join(self._rows)
        size = self._scrolled + len(rows)
        tail = self._tail + rows
        if size <= HEAD_CHARACTERS + TAIL_CHARACTERS:
            return _decoded(tail)
        head = (self._head + rows)[:HEAD_CHARACTERS]
        head = head[: head.rfind("\n", -200) + 1 or None]
        tail = _end_of(tail, TAIL_CHARACTERS)
        lines = self._scrolled_lines + rows.count("\n") - head.count("\n") - tail.count("\n")
        gap = f"[... {size - len(head) - len(tail):,} characters ({lines:,} lines) left out ...]\n"
        head, tail = _decoded(head), _decoded(tail)
        return head + _missing_newline(head) + gap + (f"{keep(self.whole())}\n" if keep else "") + tail

    def reader(self) -> "Reader":
        return Reader(self)

    def _write(self, text: str) -> None:
        first, newline, rest = text.replace("\a", "").replace("\x1b", "").partition("\n")
        self._overwrite(first)
        while newline and self._row + 1 < len(self._rows):
            self._row, self._column = self._row + 1, 0
            first, newline, rest = rest.partition("\n")
            self._overwrite(first)
        if newline:
            # Lines that would scroll at once stay joined, so that plain output costs no work per line.
            self._rows += rest.rsplit("\n", _ROWS)
            if scrolling := self._rows[:-_ROWS]:
                self._scroll("\n".join(scrolling) + "\n")
                del self._rows[:-_ROWS]
            self._row, self._column = len(self._rows) - 1, len(self._rows[-1])
        if len(line := self._rows[-1]) > 2 * _COLUMNS:
            self._scroll("\n".join([*self._rows[:-1], line[:-_COLUMNS]]))
            self._rows, self._row, self._column = [line[-_COLUMNS:]], 0, _COLUMNS

    def _overwrite(self, text: str) -> None:
        if text:
            line, start = self._rows[self._row], min(self._column, 2 * _COLUMNS)
            self._column = start + len(text)
            self._rows[self._row] = line[:start].ljust(start) + text + line[self._column :]

    def _move(self, code: str) -> None:
        if code[0] == "\r":
            self._column = 0
        elif code[0] == "\b":
            self._column = max(0, self._column - len(code))
        else:
            self._obey(code[-1], int(code[2:-1] or 0))

    def _obey(self, letter: str, number: int) -> None:
        """One of ECMA-48's relative moves, or erasures."""
        steps, line = number or 1, self._rows[self._row]
        if letter in "AF":
            self._row = max(0, self._row - steps)
        elif letter in "BE":
            self._row = min(len(self._rows) - 1, self._row + steps)
        elif letter in "CD":
            self._column = max(0, self._column + (steps if letter == "C" else -steps))
        elif letter == "G":
            self._column = steps - 1
        elif number == 0:
            self._rows[self._row] = line[: self._column]
            if letter == "J":
                del self._rows[self._row + 1 :]
        elif letter == "K":
            rest = line[self._column + 1 :] if number == 1 else ""
            self._rows[self._row] = rest and rest.rjust(len(line))
        if letter in "EF":
            self._column = 0

    def _keep(self, text: str) -> None:
        if self._scrolled < self._half_kept:
            self._first.append(text)
            return
        self._last.append(text)
        self._last_size += len(text)
        while self._last_size > self._half_kept:
            size = len(self._last.popleft())
            self._last_size -= size
            self._dropped += size

    def _scroll(self, text: str) -> None:
        self._keep(text)
        self._head += text[: HEAD_CHARACTERS - len(self._head)]
        self._tail = (self._tail + text)[-HEAD_CHARACTERS - TAIL_CHARACTERS :]
        self._scrolled += len(text)
        self._scrolled_lines += text.count("\n")


class Reader:
    """Follows a screen, for someone who can only append."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._scrolled = 0
        self._rows = ""

    def take(self, limit: int, keep: Callable[[str], str] | None = None) -> str:
        """The end of what is new since last time. A line that was redrawn comes again, as a new line.

        `keep` is as for `Screen.text`.
        """
        screen, told = self._screen, self._rows
        rows = "\n".join(screen._rows)
        scrolled = screen._scrolled - self._scrolled
        now = screen._tail[max(0, len(screen._tail) - scrolled) :] + rows
        lost = max(0, scrolled - len(screen._tail) - len(told))
        self._scrolled, self._rows = screen._scrolled, rows
        only_grew = scrolled <= len(screen._tail) and now.startswith(told)
        same = commonprefix([told, now])  # noqa: RUF071 (these are not paths)
        news = now[len(told) if only_grew else same.rfind("\n") + 1 :]
        shown = _end_of(news, limit)
        left_out, shown = lost + len(news) - len(shown), _decoded(shown)
        if left_out:
            where = f"{keep(screen.whole())}\n" if keep else ""
            shown = f"[... {left_out:,} characters left out ...]\n{where}{shown}"
        elif only_grew:
            return shown
        return _missing_newline(told) + shown if shown else ""


def _decoded(text: str) -> str:
    # UTF-16 has lost its NULs by here, so its mark would mislead.
    return as_text(text.replace("\udcff\udcfe", "").encode(errors="surrogateescape"))


def _end_of(text: str, limit: int) -> str:
    """At most `limit` characters, from the start of a line if one is near."""
    if len(text) <= limit:
        return text
    end = text[-limit:]
    return end[end.find("\n", 0, 200) + 1 :]


def _missing_newline(text: str) -> str:
    return "\n" if text and not text.endswith("\n") else ""
