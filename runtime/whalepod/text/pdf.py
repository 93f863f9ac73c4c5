"""A PDF's text."""

import io
import logging
import time

from whalepod_protocol.errors import InvalidInput

MAX_CHARACTERS = 1_000_000
MAX_SECONDS = 20
_NO_HANDLER = logging.NullHandler()


def is_pdf(data: bytes) -> bool:
    return data.startswith(b"%PDF-")


def pdf_text(data: bytes) -> str:
    """Each page under its number. It blocks, and raises `InvalidInput` with a clause that says why not."""
    import pypdf

    # It warns of every flaw that it gets past, which with no handler at all would go to the terminal.
    logging.getLogger("pypdf").addHandler(_NO_HANDLER)
    deadline, room = time.monotonic() + MAX_SECONDS, MAX_CHARACTERS
    texts: list[str] = []
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        for page in pages:
            texts.append(page.extract_text().strip()[:room])
            room -= len(texts[-1])
            if not room or time.monotonic() > deadline:
                break
    except pypdf.errors.FileNotDecryptedError:
        raise InvalidInput("it is a PDF that needs a password") from None
    except Exception:  # A damaged file can make it raise anything.
        raise InvalidInput("it is a damaged PDF") from None
    if not any(texts):
        raise InvalidInput("it is a PDF without text, such as a scan")
    whole = "".join(f"[Page {number} of {len(pages)}]\n{text}\n" for number, text in enumerate(texts, 1))
    if len(texts) < len(pages) or not room:
        whole += "[The rest is left out, as the PDF is too long.]\n"
    # A font's table of characters may hold half a surrogate pair.
    return whole.encode(errors="replace").decode()
