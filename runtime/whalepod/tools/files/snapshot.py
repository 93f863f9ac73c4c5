"""A file as it was at one moment, and the bytes that a new text for it would be."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO

from whalepod_actors.ports.tools import ToolError

from ...text.decoding import STRAY, Decoded, form_of, is_sure_guess, text_in
from ...workspace.diffs import narrowed
from ...workspace.lines import view_of
from ...workspace.roots import Place
from .disk import MAX_FILE_BYTES, digest_of, explaining, missing, open_regular

LARGE_BYTES = 2 * 2**20
_PIECE_BYTES = 2**14
_STATEFUL = re.compile(r"iso2022.*|hz|utf-(?:7|16|32)")
"""In these encodings, what a line's bytes mean depends on those before it."""


class Snapshot:
    """Making one blocks. It is of a file about to be changed, so one that cannot be is refused."""

    def __init__(self, place: Place, encoding: str | None, earlier: "Snapshot | None" = None) -> None:
        """If the file is still as it was `earlier`, the two share their bytes."""
        self.place = place
        self._encoding = encoding
        self.data: bytes | None = None
        """None if there is no file. For a link, where it points."""
        self.hard_links = 1
        self.is_link = os.path.islink(place.path)
        with explaining("read", place):
            if self.is_link:
                self.data = os.fsencode(os.readlink(place.path))
            elif os.path.lexists(place.path):
                self._load(earlier.data if earlier else None)
        self.digest: str | None = None
        if self.data is not None:
            self.digest = earlier.digest if earlier and earlier.data is self.data else digest_of(self.data)

    def _load(self, expected: bytes | None) -> None:
        shown = self.place.shown
        if self.place.path.is_dir():
            raise ToolError(
                f"{shown} is a folder, and this tool takes a file. To move or delete a folder, use a command."
            )
        file, status = open_regular(self.place)
        with file:
            # The mode is looked at too, because the superuser may write to anything.
            if not status.st_mode & 0o222 or not os.access(self.place.path, os.W_OK):
                raise ToolError(f"{shown} is read-only. Ask the user before you make it writable.")
            if status.st_size > MAX_FILE_BYTES:
                raise ToolError(
                    f"{shown} is over {MAX_FILE_BYTES >> 20} MiB, too large for file tools to change."
                )
            self.data, self.hard_links = _read(file, expected), status.st_nlink

    @cached_property
    def form(self) -> Decoded | None:
        """Its encoding and BOM, or None if it is binary. A file that is not there is UTF-8."""
        return Decoded("") if self.data is None else form_of(self.data, self._encoding)

    @cached_property
    def decoded(self) -> Decoded | None:
        form = self.form
        return form and form._replace(text=self.text_between(len(form.bom), len(self.data or b"")))

    @property
    def is_large(self) -> bool:
        return len(self.data or b"") > LARGE_BYTES and len(self.cuts) > 2

    @cached_property
    def cuts(self) -> list[int]:
        """Where its bytes can be cut into pieces of whole lines, with both ends. Empty if it is binary."""
        if self.form is None:
            return []
        data, (_, encoding, bom) = self.data or b"", self.form
        cuts, at, newline = [len(bom)], len(bom) + _PIECE_BYTES, "\n".encode(encoding)
        while not _STATEFUL.fullmatch(encoding) and (at := data.find(newline, at, -1)) >= 0:
            if (at - len(bom)) % len(newline):  # Halves of two characters
                at += 1
            else:
                cuts.append(at + len(newline))
                at += _PIECE_BYTES
        return [*cuts, len(data)]

    def texts(self) -> Iterator[str]:
        """All of its text, piece by piece."""
        return (self.text_between(*piece) for piece in pairwise(self.cuts))

    def views(self) -> Iterator[str]:
        return (text.replace("\r\n", "\n") for text in self.texts())

    def text_between(self, start: int, end: int) -> str:
        assert self.form
        return text_in((self.data or b"")[start:end], self.form.encoding)

    @cached_property
    def view(self) -> str | None:
        """None unless it is a file with text."""
        return None if self.data is None or self.decoded is None else view_of(self.decoded.text)

    def existing(self) -> bytes:
        if self.data is None:
            raise missing(self.place)
        return self.data

    def text(self) -> Decoded:
        if self.decoded is None:
            raise ToolError(f"{self.place.shown} is a binary file, which cannot be changed as text.")
        return self.decoded

    def encode(self, new: str) -> bytes:
        """`new` in this file's encoding, with the very same bytes wherever the text is the same."""
        old, _, bom = self.text()
        self.refuse_unsure_bytes(old, new)
        return bounded(bom + self.encoded((self.data or b"")[len(bom) :], old, new))

    def encoded(self, body: bytes, old: str, new: str) -> bytes:
        """`encode`, for a part of the file with those bytes and that text."""
        encoding = (self.form or self.text()).encoding
        try:
            if encoding == "utf-8":
                shows_strays = STRAY in new and self._has_strays
                return self._around_strays(body, old, new) if shows_strays else new.encode()
            data = (
                new.encode(encoding) if old.encode(encoding) == body else _spliced(body, old, new, encoding)
            )
            misfit = None if data.decode(encoding) == new else "the new text"
        except UnicodeEncodeError as error:
            misfit = ascii(error.object[error.start])
        except UnicodeError:
            misfit = "the new text"
        if misfit:
            raise ToolError(
                f"{self.place.shown} is encoded in {encoding}, which cannot hold {misfit}. "
                "Write it another way, such as an escape, or ask the user about converting the file."
            )
        return data

    def refuse_unsure_bytes(self, old: str, new: str) -> None:
        """ASCII is right whatever the encoding is, and so is a character that the file already uses."""
        encoding = (self.form or self.text()).encoding
        if encoding.startswith("utf") or (
            self._encoding and form_of(b"", self._encoding) == ("", encoding, b"")
        ):
            return
        if not (gained := _beyond_ascii(new) - _beyond_ascii(old)) or is_sure_guess(self.existing()):
            return
        had = sum(map(_beyond_ascii, self.texts()), Counter[str]())
        # A single such byte may as well be a stray one in UTF-8.
        if added := [each for each in gained if each not in had or had.total() == 1]:
            raise ToolError(
                f"{self.place.shown} is not valid UTF-8, and {encoding} is only a guess, so "
                f"{added[0]!a} might be written as the wrong bytes. "
                "Keep to ASCII, as with an escape, or ask the user about converting the file."
            )

    @cached_property
    def _has_strays(self) -> bool:
        """Anywhere, since a line may be moved from one part to another."""
        return sum(text.count(STRAY) for text in self.texts()) > (self.data or b"").count(STRAY.encode())

    def _around_strays(self, body: bytes, old: str, new: str) -> bytes:
        """Each stray byte that the new text still shows is written back as it was."""
        new.encode()  # Half a surrogate pair must not pass for one.
        exact, pieces, done = body.decode(errors="surrogateescape"), [], 0
        for start, end, text in narrowed(old, new):
            strays = [
                real for real, shown in zip(exact[start:end], old[start:end], strict=True) if shown == STRAY
            ]
            *parts, last = text.split(STRAY)
            if parts and len(parts) != len(strays):
                raise ToolError(
                    f"In {self.place.shown}, {STRAY} stands for a byte that is not UTF-8, and it is not "
                    "clear which you mean. Leave each where it is, or write the right character there."
                )
            pieces += [exact[done:start], *map(str.__add__, parts, strays), last]
            done = end
        return "".join([*pieces, exact[done:]]).encode(errors="surrogateescape")


def _read(file: BinaryIO, expected: bytes | None) -> bytes:
    if expected is not None:
        at = 0
        while (piece := file.read(_PIECE_BYTES)) and expected.startswith(piece, at):
            at += len(piece)
        if not piece and at == len(expected):
            return expected
        file.seek(0)
    return file.read()


def _beyond_ascii(text: str) -> Counter[str]:
    return Counter(re.sub("[\0-\x7f]+", "", text))


def bounded(data: bytes) -> bytes:
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"File tools write no file over {MAX_FILE_BYTES >> 20} MiB.")
    return data


def _spliced(body: bytes, old: str, new: str, encoding: str) -> bytes:
    """For encodings such as Shift-JIS, which have two spellings of some characters."""
    pieces = []
    done = position = 0
    for start, end, text in narrowed(old, new):
        kept = len(old[done:start].encode(encoding))
        pieces += [body[position : position + kept], text.encode(encoding)]
        done, position = end, position + kept + len(old[start:end].encode(encoding))
    return b"".join([*pieces, body[position:]])
