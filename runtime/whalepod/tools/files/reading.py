"""read_file, the most called tool: one thread hop, and for a whole file nothing but its text."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Annotated, BinaryIO, NamedTuple

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.errors import InvalidInput, WhalepodError
from whalepod_protocol.timeline import Preview

from ...host import Buffer
from ...masking.masker import Masker
from ...text.decoding import STRAY, Decoded, decode
from ...text.documents import without_base64
from ...text.notebooks import HOW_TO_EDIT, Notebook
from ...text.pdf import is_pdf, pdf_text
from ...workspace.lines import view_of
from ...workspace.roots import Place
from ...workspace.secrets import is_secret
from ..builtin import builtin
from ..context import ToolContext
from ..outputs import is_output
from .disk import MAX_FILE_BYTES, digest_of, explaining, open_regular, renamed
from .paging import MAX_LINES, TextPage, page_of

_CHUNK_BYTES = 2**20
_AT_LINE = re.compile(r"(.+?):([1-9]\d{0,8})(?::\d+)?:?")
"""As tracebacks and compilers name a place."""


class _Range(NamedTuple):
    line: int
    column: int
    limit: int


@builtin(kind="read", subject="path")
async def read_file(
    context: ToolContext,
    path: str,
    offset: Annotated[int, "First line, from 1"] = 1,
    limit: Annotated[int, "Lines"] = MAX_LINES,
    column: int = 1,
) -> Action:
    """Read a file, up to 2000 lines at a time."""
    if offset < 0 or limit < 1 or column < 1:
        raise ToolError("offset, limit and column count from 1.")
    wanted = _Range(max(offset, 1), column, min(limit, MAX_LINES))
    if is_output(path):
        return Action("read", Preview(f"Read {path}"), partial(_read_output, context, path, wanted))
    if (at := _AT_LINE.fullmatch(path)) and not _exists(context, path):
        path, wanted = at[1], wanted._replace(line=offset if offset > 1 else int(at[2]))
    path = context.roots.respelt(path)
    # A few `lstat` calls cost less than a thread hop would, and only the real name shows what is secret.
    place = context.roots.resolve(path)

    async def run(_: Progress) -> ToolResult:
        buffer = await context.editor.buffer(place.path) or Buffer()
        result = await trio.to_thread.run_sync(_read, context, path, place, buffer, wanted, sensitive)
        if isinstance(result, bytes):
            return await _show_binary(context, place, result)
        return result._replace(approved=sensitive)

    sensitive = is_secret(place.path) or (renamed(path, place) and is_secret(path))
    return Action("read", Preview(f"Read {place.shown}"), run, sensitive)


def _exists(context: ToolContext, path: str) -> bool:
    try:
        return os.path.lexists(context.roots.resolve(path).path)
    except ToolError:
        return False


async def _read_output(context: ToolContext, name: str, wanted: _Range, _: Progress) -> ToolResult:
    text = context.outputs.text(context.turn.conversation_id, name)
    return await trio.to_thread.run_sync(_range_of, text, wanted, [], context.mask)


def _read(
    context: ToolContext, asked: str, place: Place, buffer: Buffer, wanted: _Range, approved: bool
) -> ToolResult | bytes:
    """A binary file comes back as its bytes."""
    if context.roots.resolve(asked) != place:
        raise ToolError(f"{asked} has just been pointed elsewhere. Read it again.")
    mask = None if approved else context.mask
    notes = [f"This is {place.shown}"] if renamed(asked, place) else []
    if buffer.unsaved_text is not None:
        view = without_base64(_by_cell(place, view_of(buffer.unsaved_text), notes))
        notes.append("Unsaved text from the editor: searches and commands see the older file on disk")
        return _range_of(view, wanted, notes, mask)
    with explaining("read", place):
        file, status = open_regular(place)
        with file:
            if status.st_size > MAX_FILE_BYTES:
                size = f"{status.st_size:,} bytes"
                head = decode(start := file.read(_CHUNK_BYTES), buffer.encoding, partial=True)
                if head is None or is_pdf(start):
                    return ToolResult(f"[{place.shown} is a binary file of {size}.]")
                page = _streamed_page(_stream(file, head), wanted, mask)
                page = page._replace(text=without_base64(page.text))
                return ToolResult(_framed(page, wanted, [*notes, f"The file has {size}"], None, None))
            data = file.read()
    if is_pdf(data):
        return _range_of(_pdf_text(context, place, data), wanted, [*notes, "The text of a PDF"], mask)
    if (decoded := decode(data, buffer.encoding)) is None:
        return data
    stored = view_of(decoded.text)
    whole = _by_cell(place, stored, notes)
    view = without_base64(whole)
    page = page_of([view], *wanted)
    if not decoded.encoding.startswith("utf"):
        notes.append(f"Read as {decoded.encoding}")
    elif decoded.encoding == "utf-8" and STRAY in page.text and STRAY.encode() not in data:
        notes.append(f"Each {STRAY} is a byte that is not UTF-8, which edits keep")
    text = _framed(page, wanted, notes, view, mask)
    if len(view) < len(whole):
        return ToolResult(text)  # It has not seen all that an overwrite would lose.
    digest, end = digest_of(data), page.start + len(page.text)
    if len(page.text) < len(view):
        reader = context.turn.conversation_id + context.turn.subagent_id
        reached = context.versions.read_up_to(reader, digest, page.start, end)
        if reached < len(view):
            return ToolResult(text)
    context.versions.keep(digest, stored)
    return ToolResult(text, seen={place.shown: digest})


def _range_of(view: str, wanted: _Range, notes: list[str], mask: Masker | None) -> ToolResult:
    return ToolResult(_framed(page_of([view], *wanted), wanted, notes, view, mask))


def _by_cell(place: Place, view: str, notes: list[str]) -> str:
    if notebook := Notebook.of(place.shown, view):
        notes.append(HOW_TO_EDIT)
        return notebook.text()
    return view


def _pdf_text(context: ToolContext, place: Place, data: bytes) -> str:
    """Remembered, since it is slow to get and is read a range at a time."""
    key = f"text of {digest_of(data)}"
    if (text := context.versions.text(key)) is None:
        try:
            context.versions.keep(key, text := pdf_text(data))
        except InvalidInput as error:
            raise ToolError(f"{place.shown} cannot be read: {error}.") from None
    return text


def _streamed_page(chunks: Iterator[str], wanted: _Range, mask: Masker | None) -> TextPage:
    """A range may start or end inside a secret, so the chunks around it are kept for the mask."""
    around, length = deque[str](maxlen=3), 0

    def noted() -> Iterator[str]:
        nonlocal length
        for chunk in chunks:
            around.append(chunk)
            length += len(chunk)
            yield chunk

    page = page_of(noted(), *wanted)
    if not mask:
        return page
    start = page.start - (length - sum(map(len, around)))
    text = "".join([*around, next(chunks, "")])
    return page._replace(text=mask.excerpt(text, start, start + len(page.text)))


def _stream(file: BinaryIO, head: Decoded) -> Iterator[str]:
    file.seek(len(head.bom))
    decoder = codecs.getincrementaldecoder(head.encoding)("replace")
    held = ""
    while data := file.read(_CHUNK_BYTES):
        trio.from_thread.check_cancelled()
        text = held + decoder.decode(data)
        # A CR at the end may be half of a CRLF.
        text, held = (text[:-1], "\r") if text.endswith("\r") else (text, "")
        yield text.replace("\r\n", "\n") if "\r" in text else text
    yield held + decoder.decode(b"", final=True)


def _framed(page: TextPage, wanted: _Range, notes: list[str], view: str | None, mask: Masker | None) -> str:
    """The text, and below it whatever else the model must know."""
    text = page.text
    if mask and view and len(text) < len(view):
        # A range may start or end inside a secret, which only the text around it shows.
        text = mask.excerpt(view, page.start, page.start + len(text))
    if not page.text:
        notes.append("The file is empty")
    elif page.start or page.resume:
        last = wanted.line + page.text.count("\n", 0, -1)
        total = "" if view is None else " of " + str(view.count("\n", 0, -1) + 1)
        notes.append(f"Lines {wanted.line}-{last}{total}")
    if page.resume:
        line, column = page.resume
        notes.append(f"Continue with offset={line}" + (f", column={column}" if column > 1 else ""))
    return f"{text}\n[{'. '.join(notes)}.]".removeprefix("" if page.text else "\n") if notes else text


async def _show_binary(context: ToolContext, place: Place, data: bytes) -> ToolResult:
    kind = await trio.to_thread.run_sync(_media_type, data)
    about = f"{place.shown} is a binary file ({kind}) of {len(data):,} bytes"
    if not (context.keep_image and kind.startswith("image/")):
        return ToolResult(f"[{about}.]")
    try:
        image = await context.keep_image(place.shown.rpartition("/")[2], data)
    except WhalepodError as error:
        raise ToolError(f"{about}, and cannot be shown: {error}") from None
    if image.kind != "image":
        return ToolResult(f"[{about}, in a format that cannot be shown.]")
    text = f"[The image {place.shown} is attached. SHA-256 {digest_of(data)[:12]}]"
    return ToolResult(text, images=(image,))


def _media_type(data: bytes) -> str:
    import filetype

    return str(filetype.guess_mime(data) or "unknown type")
