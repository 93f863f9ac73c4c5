"""Files whose bytes are not what a reader wants: the model gets their text, and never their encoding."""

import re

from .decoding import decode
from .notebooks import Notebook, is_notebook
from .pdf import is_pdf, pdf_text

MAX_DOCUMENT_BYTES = 32 * 2**20
_BASE64 = re.compile(r"[,\"']([A-Za-z0-9+/]{2000,}={0,2})")


def document_text(name: str, data: bytes) -> str | None:
    """Of a PDF or a notebook, and None for any other file. It blocks, and raises as `pdf_text` does."""
    if is_pdf(data):
        return pdf_text(data)
    decoded = decode(data) if is_notebook(name) else None
    notebook = decoded and Notebook.of(name, decoded.text)
    return without_base64(notebook.text()) if notebook else None


def without_base64(text: str) -> str:
    """Less each long string or data URI of it."""
    return _BASE64.sub(_left_out, text)


def _left_out(found: re.Match[str]) -> str:
    # Digits, hex and DNA have fewer kinds of character.
    if len(set(found[1][:20_000])) < 40:
        return found[0]
    return f"{found[0][0]}[{len(found[1]):,} characters of base64 left out]"
