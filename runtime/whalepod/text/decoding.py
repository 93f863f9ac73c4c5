"""Bytes to text: the one rule for every file that Whalepod reads, and for what programs print."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from chardet import DetectionDict

STRAY = "\ufffd"
"""Stands for one byte that is not UTF-8, in a text that otherwise is."""
_ESCAPED = re.compile("[\udc80-\udcff]")
_CHUNK = 2**17
_TELLING_LINES = 5000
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
    form = form_of(data, encoding, partial=partial)
    return form and form._replace(text=text_in(data[len(form.bom) :], form.encoding, partial=partial))


def form_of(data: bytes, encoding: str | None = None, *, partial: bool = False) -> Decoded | None:
    """What `decode` gives, without the text, of which little is held at a time."""
    bom = next((mark for mark in _MARKS if data.startswith(mark)), b"")

    def texts(codec: str, errors: str = "strict") -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(codec)(errors)
        for at in range(len(bom), len(data), _CHUNK):
            yield decoder.decode(data[at : at + _CHUNK], final=not partial and at + _CHUNK >= len(data))

    def read_as(codec: str) -> Decoded | None:
        with suppress(UnicodeError, LookupError):
            name = codecs.lookup(codec).name.removesuffix("-sig")
            return None if any("\0" in text for text in texts(name)) else Decoded("", name, bom)
        return None

    if form := read_as(_MARKS.get(bom) or encoding or "utf-8"):
        return form
    if b"\0" not in data and (
        bom == codecs.BOM_UTF8 or (not bom and _is_mostly_utf8(texts("utf-8", "surrogateescape")))
    ):
        return Decoded("", "utf-8", bom)
    return read_as(_detect(data)["encoding"] or "utf-8")


def text_in(data: bytes, encoding: str, *, partial: bool = False) -> str:
    """`data` has no BOM, and `encoding` is the one that `form_of` found."""
    decoder = codecs.getincrementaldecoder(encoding)
    try:
        return decoder().decode(data, final=not partial)
    except UnicodeError:
        return _ESCAPED.sub(STRAY, decoder("surrogateescape").decode(data, final=not partial))


def as_text(data: bytes) -> str:
    """For what is only shown, and so is shown even if it is binary."""
    return decoded.text if (decoded := decode(data)) else data.decode(errors="replace")


def is_sure_guess(data: bytes) -> bool:
    """Whether the legacy encoding that `decode` chose for it is beyond doubt."""
    return _detect(data)["confidence"] >= _SURE


def _is_mostly_utf8(escaped: Iterable[str]) -> bool:
    """Legacy text forms a valid UTF-8 character far less often than it fails to."""
    strays = beyond_ascii = 0
    for text in escaped:
        valid = len(text.encode(errors="ignore").decode())
        strays += len(text) - valid
        beyond_ascii += valid - len(text.encode("ascii", "ignore"))
    return beyond_ascii >= max(strays, 1)


def _detect(data: bytes) -> "DetectionDict":
    import chardet

    # chardet weighs only the start of what it is given, and a source file's may be all ASCII.
    if b"\0" in data:
        data = data[:_CHUNK]
    else:
        telling = (line for line in io.BytesIO(data) if not line.isascii())
        data = b"\n".join(b"".join(islice(telling, _TELLING_LINES)).splitlines())
    return chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        compat_names=False,
    )
