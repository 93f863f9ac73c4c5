"""The workspace files, line ranges and folders that the user attached to a prompt."""

import os
from pathlib import Path

import trio

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.transcript import Attachment

from ..host import Buffer, Editor
from ..text.delimit import digest
from ..text.documents import MAX_DOCUMENT_BYTES, document_text
from ..workspace.reading import SECRET, Reading, read_text
from ..workspace.roots import Place, Roots, is_git_folder, printable
from ..workspace.secrets import is_secret
from .packing import Piece, bounded

MAX_BYTES = 256 * 1024
MAX_BYTES_SEARCHED_FOR_LINES = 16 * 2**20
MAX_FOLDER_ENTRIES = 300


async def attached(roots: Roots, editor: Editor, attachment: Attachment) -> list[tuple[Piece, str]]:
    """Each with the `./` path that it stands for. With several roots, `./` gives one for each."""
    name = attachment.name
    try:
        places = await trio.to_thread.run_sync(roots.resolve_all, name)
    except ToolError:
        return [(Piece("file", f"file:{name}", name, None, "it is not in the workspace", attached=True), "")]
    found = []
    for place in places:
        buffer = await editor.buffer(place.path) or Buffer()
        found.append(await trio.to_thread.run_sync(_read, roots, place, attachment, buffer))
    return found


def _read(roots: Roots, place: Place, attachment: Attachment, buffer: Buffer) -> tuple[Piece, str]:
    if os.path.isdir(place.path):
        name = place.shown.rstrip("/") + "/"
        preface = "The user attached this folder. These are its entries."
        return Piece("folder", f"folder:{name}", name, *_entries(roots, place.path), preface, True), name
    first, last = attachment.start_line, attachment.end_line
    label = f"{place.shown}:{first or 1}-{last or ''}" if first or last else place.shown
    unsaved = "" if buffer.unsaved_text is None else ", with the editor's unsaved changes"
    key, preface = f"file:{label}", f"The user attached this{unsaved}."
    if is_secret(attachment.name) or is_secret(place.path):
        reading = Reading(None, SECRET)
    elif attachment.text is not None:
        key += f" {digest(attachment.text)[:8]}"  # Two selections may share their lines.
        preface = "The user selected this. The file may have changed since."
        reading = bounded(attachment.text, MAX_BYTES)
    else:
        reading = _lines(place.path, buffer, max(first or 1, 1), last)
    return Piece("file", key, label, *reading, preface, True), place.shown


def _lines(path: Path, buffer: Buffer, first: int, last: int | None) -> Reading:
    text, shortfall = buffer.unsaved_text, ""
    if text is None:
        limit = MAX_BYTES if first == 1 else MAX_BYTES_SEARCHED_FOR_LINES
        text, shortfall = _document(path) or read_text(path, limit, buffer.encoding)
    if text is None:
        return Reading(None, shortfall)
    lines = text.split("\n")
    if last and last < len(lines):
        lines[last:], shortfall = [""], ""
    text = "\n".join(lines[first - 1 :])
    if first > 1 and not text:
        return Reading(None, shortfall or "the file has no such lines")
    return bounded(text, MAX_BYTES, shortfall)


def _document(path: Path) -> Reading | None:
    """None unless it is a PDF or a notebook that can be opened."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_DOCUMENT_BYTES:
            return None
        text = document_text(path.name, path.read_bytes())
    except InvalidInput as error:
        return Reading(None, str(error))
    except OSError:
        return None
    return None if text is None else Reading(text)


def _entries(roots: Roots, folder: Path) -> Reading:
    try:
        with os.scandir(folder) as entries:
            names = sorted(
                entry.name + "/" * entry.is_dir(follow_symlinks=False)
                for entry in entries
                if not (is_git_folder(entry.name) or is_secret(entry.path) or roots.in_home(Path(entry.path)))
            )
    except OSError as error:
        return Reading(None, f"it cannot be read ({error.strerror})")
    shortfall = f"it has {len(names):,} entries" if len(names) > MAX_FOLDER_ENTRIES else ""
    return Reading(printable("\n".join(names[:MAX_FOLDER_ENTRIES])), shortfall)
