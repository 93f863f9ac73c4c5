"""Tells a file's kind by its content, never by its name. These may block."""

import io

from whalepod_protocol.errors import InvalidInput

from ...text.decoding import decode
from ...text.documents import MAX_DOCUMENT_BYTES, document_text
from ...text.pdf import is_pdf

MAX_IMAGE_BYTES = 32 * 1024 * 1024
MAX_IMAGE_SIDE = 8192
MAX_TEXT_BYTES = 1024 * 1024

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def image_type(data: bytes) -> str | None:
    import filetype

    kind = filetype.image_match(data)
    media_type = kind.mime.replace("apng", "png") if kind else None
    # Three letters are all that GIF's signature asks for, so text can match it. No image lacks a NUL.
    return media_type if media_type in _IMAGE_TYPES and b"\0" in data else None


def check_image(name: str, data: bytes) -> None:
    """Once an image that the API refuses is in a conversation, every later request fails."""
    import imagesize

    _check_size(name, data, "an image", MAX_IMAGE_BYTES)
    width, height = imagesize.get(io.BytesIO(data))
    if min(width, height) < 1:
        raise InvalidInput(f"{name} is a damaged image.").coded("image_damaged", name=name)
    if max(width, height) > MAX_IMAGE_SIDE:
        raise InvalidInput(
            f"{name} has {width} by {height} pixels, and a side may have up to {MAX_IMAGE_SIDE}. "
            "Crop or scale it."
        ).coded("image_sides", name=name, most=MAX_IMAGE_SIDE)


def text_of(name: str, data: bytes) -> str:
    import filetype

    try:
        document = document_text(name, data) if len(data) <= MAX_DOCUMENT_BYTES else None
    except InvalidInput as error:
        raise InvalidInput(f"{name} cannot be attached: {error}.") from None
    if document is not None:
        _check_size(name, document.encode(errors="replace"), "a document's text", MAX_TEXT_BYTES)
        return document
    if is_pdf(data):
        _check_size(name, data, "a PDF", MAX_DOCUMENT_BYTES)
    kind = filetype.guess(data)
    decoded = decode(data[:MAX_TEXT_BYTES], partial=len(data) > MAX_TEXT_BYTES)
    # Prose can begin with a short signature such as "BM" or "MZ".
    if decoded is None:
        what = f"{kind.extension.upper()} data" if kind else "binary data"
        raise InvalidInput(
            f"{name} holds {what}. You can attach text files, PDFs, and PNG, JPEG, GIF or WebP images."
        ).coded("file_kind", name=name)
    _check_size(name, data, "a text file", MAX_TEXT_BYTES)
    return decoded.text


def _check_size(name: str, data: bytes, kind: str, limit: int) -> None:
    if len(data) > limit:
        raise InvalidInput(f"{name} is too large to attach: {kind} may have up to {limit >> 20} MiB.").coded(
            "file_size", name=name, most=limit >> 20
        )
