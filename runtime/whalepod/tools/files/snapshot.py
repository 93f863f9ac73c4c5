"""A file as it was at one moment, and the bytes that a new text for it would be."""

import os
import re
from collections import Counter
from functools import cached_property

from whalepod_actors.ports.tools import ToolError

from ...text.decoding import STRAY, Decoded, decode, is_sure_guess
from ...workspace.diffs import narrowed
from ...workspace.lines import view_of
from ...workspace.roots import Place
from .disk import MAX_FILE_BYTES, digest_of, explaining, missing, open_regular


class Snapshot:
    """Making one blocks. It is of a file about to be changed, so one that cannot be is refused."""

    def __init__(self, place: Place, encoding: str | None) -> None:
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
                self._load()
        self.digest = None if self.data is None else digest_of(self.data)

    def _load(self) -> None:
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
            self.data, self.hard_links = file.read(), status.st_nlink

    @cached_property
    def decoded(self) -> Decoded | None:
        """None if it is binary. A file that is not there is empty UTF-8."""
        return Decoded("") if self.data is None else decode(self.data, self._encoding)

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
        old, encoding, bom = self.text()
        body = (self.data or b"")[len(bom) :]
        self._refuse_unsure_bytes(old, new, encoding)
        try:
            if old.encode(encoding) == body:
                data = new.encode(encoding)
            elif encoding == "utf-8":
                return _bounded(bom + self._around_strays(body, old, new))
            else:
                data = _spliced(body, old, new, encoding)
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
        return _bounded(bom + data)

    def _refuse_unsure_bytes(self, old: str, new: str, encoding: str) -> None:
        """ASCII is right whatever the encoding is, and so is a character that the file already uses."""
        if encoding.startswith("utf") or (
            self._encoding and decode(b"", self._encoding) == ("", encoding, b"")
        ):
            return
        had, has = (Counter(re.sub("[\0-\x7f]+", "", text)) for text in (old, new))
        # A single such byte may as well be a stray one in UTF-8.
        added = [each for each in has - had if each not in had or had.total() == 1]
        if added and not is_sure_guess(self.existing()):
            raise ToolError(
                f"{self.place.shown} is not valid UTF-8, and {encoding} is only a guess, so "
                f"{added[0]!a} might be written as the wrong bytes. "
                "Keep to ASCII, as with an escape, or ask the user about converting the file."
            )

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


def _bounded(data: bytes) -> bytes:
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
