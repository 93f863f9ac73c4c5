"""Searching files in encodings such as GBK, where a query that is not ASCII has other bytes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO

import trio

from ...text.decoding import decode
from .disk import MAX_FILE_BYTES
from .hits import Hits
from .scope import Scope

_ENCODINGS = ("gb18030", "cp950", "cp932", "euc-jp", "cp949", "koi8-r", "cp874")
_WINDOWS_ENCODINGS = tuple(f"cp{number}" for number in range(1250, 1259))


class LegacySearch:
    """For a literal query. Ripgrep names the files with likely bytes, and decoding them decides."""

    def __init__(self, query: str, ignore_case: bool, context: int) -> None:
        self._pattern = re.compile(re.escape(query), re.IGNORECASE if ignore_case else 0)
        self._context = context
        spellings = {_spelling(query, ignore_case, each) for each in (*_ENCODINGS, *_WINDOWS_ENCODINGS)}
        self.arguments = [f"--regexp=(?-u){spelling}" for spelling in spellings if spelling]
        """For `rg --files-with-matches`. Empty if no such encoding can hold the query."""

    def collect(self, hits: Hits, scope: Scope, names: IO[bytes]) -> None:
        for name in names:
            trio.from_thread.check_cancelled()
            lines = self._lines_in(scope, name.removesuffix(b"\n"))
            hits.collect(scope.folder, scope.admit, BytesIO(b"".join(lines)))
            if hits.full:
                return

    def _lines_in(self, scope: Scope, name: bytes) -> Iterator[bytes]:
        """As ripgrep would print them."""
        data = b""
        with suppress(OSError), open(bytes(scope.folder) + b"/" + name, "rb") as file:
            data = file.read(MAX_FILE_BYTES)
        decoded = decode(data, partial=True)
        if decoded is None or decoded.encoding.startswith("utf"):
            return
        lines = decoded.text.removesuffix("\n").split("\n")
        found = {number: match for number, line in enumerate(lines) if (match := self._pattern.search(line))}
        near = {each for at in found for each in range(at - self._context, at + self._context + 1)}
        for number in sorted(each for each in near if 0 <= each < len(lines)):
            line, match = lines[number], found.get(number)
            mark = f":{len(line[: match.start()].encode()) + 1}:" if match else "-"
            yield name + f"\0{number + 1}{mark}{line}\n".encode()


def _spelling(query: str, ignore_case: bool, encoding: str) -> str:
    """A pattern for the query's bytes, or nothing if the encoding cannot hold it."""
    pieces = []
    for letter in query:
        cases = {letter, letter.lower(), letter.upper()} if ignore_case else {letter}
        forms = {data for case in cases if (data := case.encode(encoding, "ignore"))}
        if not forms:
            return ""
        pieces.append("|".join(sorted("".join(f"\\x{byte:02x}" for byte in form) for form in forms)))
    return "".join(f"(?:{piece})" for piece in pieces)
