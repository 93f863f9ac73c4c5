"""Bytes to text: the one rule for every file that Whalepod reads."""

import codecs
from contextlib import suppress
from typing import NamedTuple

# A marked file is decoded with the codec of its own byte order, so that it can be written back as it was.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Decoded(NamedTuple):
    text: str
    """Without the BOM, and with its line endings as they are."""
    encoding: str = "utf-8"
    bom: bytes = b""


def decode(data: bytes, encoding: str | None = None, *, partial: bool = False) -> Decoded | None:
    """The text in `data`, or None if it is binary.

    `encoding` is what an editor says that it is. `partial` is for the start of a longer file, which may
    end in the middle of a character.
    """
    bom = next((mark for mark in _MARKS if data.startswith(mark)), b"")

    def read_as(codec: str) -> Decoded | None:
        with suppress(UnicodeError, LookupError):
            name = codecs.lookup(codec).name.removesuffix("-sig")
            text = codecs.getincrementaldecoder(name)().decode(data[len(bom) :], final=not partial)
            return None if "\0" in text else Decoded(text, name, bom)
        return None

    return read_as(_MARKS.get(bom) or encoding or "utf-8") or read_as(_detect(data) or "utf-8")


def _detect(data: bytes) -> str | None:
    import chardet

    # chardet weighs only the start of what it is given, and a source file's may be all ASCII.
    if b"\0" not in data:
        data = b"\n".join(line for line in data.splitlines() if not line.isascii())
    return chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
