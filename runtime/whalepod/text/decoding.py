"""Bytes to text: the one rule for every file that Whalepod reads, and for what programs print."""

import codecs
import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from chardet import DetectionDict

STRAY = "\ufffd"
"""Stands for one byte that is not UTF-8, in a text that otherwise is."""
_ESCAPED = re.compile("[\udc80-\udcff]")
_SURE = 0.2
"""Of chardet's confidence. A sentence in a legacy encoding is above it, and a word or two below."""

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

    def read_as(codec: str, errors: str = "strict") -> Decoded | None:
        with suppress(UnicodeError, LookupError):
            name = codecs.lookup(codec).name.removesuffix("-sig")
            text = codecs.getincrementaldecoder(name)(errors).decode(data[len(bom) :], final=not partial)
            return None if "\0" in text else Decoded(text, name, bom)
        return None

    return (
        read_as(_MARKS.get(bom) or encoding or "utf-8")
        or _mostly_utf8(read_as("utf-8", "surrogateescape"))
        or read_as(_detect(data)["encoding"] or "utf-8")
    )


def as_text(data: bytes) -> str:
    """For what is only shown, and so is shown even if it is binary."""
    return decoded.text if (decoded := decode(data)) else data.decode(errors="replace")


def is_sure_guess(data: bytes) -> bool:
    """Whether the legacy encoding that `decode` chose for it is beyond doubt."""
    return _detect(data)["confidence"] >= _SURE


def _mostly_utf8(escaped: Decoded | None) -> Decoded | None:
    """Legacy text forms a valid UTF-8 character far less often than it fails to."""
    if escaped is None or escaped.bom not in (b"", codecs.BOM_UTF8):
        return None
    text = escaped.text
    valid = len(text.encode(errors="ignore").decode())
    strays, beyond_ascii = len(text) - valid, valid - len(text.encode("ascii", "ignore"))
    fits = escaped.bom or beyond_ascii >= max(strays, 1)
    return escaped._replace(text=_ESCAPED.sub(STRAY, text)) if fits else None


def _detect(data: bytes) -> "DetectionDict":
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
    )
