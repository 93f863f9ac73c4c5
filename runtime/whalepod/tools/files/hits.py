"""Reading ripgrep's matches in flat memory, however long a line is."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ...masking.masker import Masker
from ...masking.secret_files import pieces_of
from ...masking.values import Values
from ...text.cutting import LONGEST_SECRET
from ...text.decoding import as_text
from ...workspace.secrets import is_secret

MAX_MATCHES = 200
MAX_RESULT_BYTES = 30_000
LINE_BYTES = 300
_PIECE_BYTES = 2**16
_BASE64_LINE = rb"[A-Za-z0-9+/]{60}"

FORMAT = ("--null", "--with-filename", "--no-heading", "--line-number", "--column", "--no-context-separator")
_HEAD = re.compile(rb"\./([^\0]+)\0(\d+)(?::(\d+):|-)")


class Hits:
    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._files: dict[str, list[bytes]] = {}
        self._matches = self._size = 0
        self.full = False

    def collect(self, folder: Path, admit: Callable[[str], str | None], output: IO[bytes]) -> None:
        """`admit` gives the name to show for a file in that folder, or None to leave it out."""
        name, shown, mask = b"", None, None
        while piece := output.readline(_PIECE_BYTES):
            head = _HEAD.match(piece)
            if head and head[1] != name:
                name, mask = head[1], None
                secret = is_secret(os.path.join(folder, os.fsdecode(name)))
                shown = None if secret else admit(os.fsdecode(name))
            if not (head and shown):
                _stretch(output, piece, 0, 0)
                continue
            self._matches += bool(head[3])
            self.full = self._matches > MAX_MATCHES or self._size > MAX_RESULT_BYTES
            if self.full:
                return
            line = piece[head.end() :]
            if not mask and re.search(_BASE64_LINE, line[:LINE_BYTES]):
                mask = self._mask.knowing(_private_keys_in(os.path.join(folder, os.fsdecode(name))))
            text = _window(output, line, int(head[3] or 1) - 1, mask or self._mask)
            self._size += len(text) + 8 + (0 if shown in self._files else len(shown))
            self._files.setdefault(shown, []).append(head[2] + (b":" if head[3] else b"-") + text)

    def __bool__(self) -> bool:
        return bool(self._files)

    def text(self) -> str:
        """Each file's name, then its lines: `12:` before a match, and `11-` before context."""
        return "\n".join(f"{shown}\n{_decoded(lines)}" for shown, lines in sorted(self._files.items()))


def _private_keys_in(path: str) -> Values:
    """One line of a key looks like any other data. Only its file shows what it is."""
    values = Values()
    for text in pieces_of(path):
        if "PRIVATE KEY" in text:
            values.learn_formats(text)
    return values


def _window(output: IO[bytes], piece: bytes, column: int, mask: Masker) -> bytes:
    """Read to the end of the line that starts with `piece`, and keep the part around `column`."""
    if piece.endswith(b"\n") and len(piece) <= LINE_BYTES:
        return mask.cut(piece, 0, len(piece)).rstrip(b"\r\n")
    start = max(column - LINE_BYTES // 3, 0)
    # With a margin, since the cuts may fall inside a secret.
    margin = min(start, LONGEST_SECRET)
    wide, length = _stretch(output, piece, start - margin, start + LINE_BYTES + LONGEST_SECRET)
    # They may also split characters.
    text = mask.cut(wide, margin, margin + LINE_BYTES).rstrip(b"\r\n").decode(errors="ignore").encode()
    return (b"..." if start else b"") + text + (b"..." if length > start + LINE_BYTES + 1 else b"")


def _stretch(output: IO[bytes], piece: bytes, start: int, end: int) -> tuple[bytes, int]:
    """Read to the end of the line that starts with `piece`. That part of it, and its length."""
    kept, length = b"", 0
    while True:
        kept += piece[max(start - length, 0) : max(end - length, 0)]
        length += len(piece)
        if piece.endswith(b"\n") or not (piece := output.readline(_PIECE_BYTES)):
            return kept, length


def _decoded(lines: list[bytes]) -> str:
    return as_text(b"\n".join(lines).replace(b"\r", b" "))
