"""The host's ports, answered by an editor."""

import contextlib
import os
import re
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from whalepod.host import ActiveEditor, Buffer, Editor
from whalepod_protocol import editor as wire

from .channel import Channel, EditorError

_DOCUMENT_SECONDS = 5
_TERMINAL_SECONDS = 30
_SECRET_SECONDS = 60  # The system may be asking the user to unlock its keychain.
# VS Code reads these as Windows does, with its added characters.
_WIDER_CODECS = {"shiftjis": "cp932", "euckr": "cp949", "gb2312": "gbk"}


class Documents(Editor):
    """Answers from what the editor has pushed. Only unsaved text and diagnostics cost a round trip."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._active: ActiveEditor | None = None
        self._open: dict[Path, wire.OpenDocument] = {}
        self._saved_at: dict[Path, float] = {}

    async def note(self, news: wire.EditorFocused | wire.DocumentsOpened | wire.DocumentSaved) -> None:
        match news:
            case wire.EditorFocused(path=None):
                self._active = None
            case wire.EditorFocused(path=str(path)):
                (real,) = await _real_paths([path])
                self._active = ActiveEditor(real, news.selection, news.start_line, news.end_line)
            case wire.DocumentsOpened():
                # A file may be open under two names, and then the dirty one counts.
                documents = sorted(news.documents, key=lambda document: document.dirty)
                paths = await _real_paths([document.path for document in documents])
                self._open = dict(zip(paths, documents, strict=True))
            case wire.DocumentSaved():
                (real,) = await _real_paths([news.path])
                self._saved_at[real] = time.time()

    async def active(self) -> ActiveEditor | None:
        return self._active

    async def buffer(self, path: Path) -> Buffer | None:
        if not (document := self._open.get(path)):
            return None
        encoding, question = _codec(document.encoding), wire.GetUnsavedText(_new_id(), document.path)
        try:
            unsaved = await self._channel.ask(question, _DOCUMENT_SECONDS) if document.dirty else None
        except EditorError:
            return Buffer(None, encoding, dirty=True)
        return Buffer(unsaved, encoding)

    async def saved_since(self, epoch_seconds: float) -> list[Path]:
        return [path for path, saved_at in self._saved_at.items() if saved_at >= epoch_seconds]

    async def diagnostics(self, path: Path) -> list[str]:
        name = document.path if (document := self._open.get(path)) else str(path)
        with contextlib.suppress(EditorError):
            found = await self._channel.ask(wire.GetDiagnostics(_new_id(), name), _DOCUMENT_SECONDS)
            return (found or "").splitlines()
        return []


class SecretStorage:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def get(self, origin: str) -> str | None:
        with contextlib.suppress(EditorError):
            return await self._channel.ask(wire.GetSecret(_new_id(), origin), _SECRET_SECONDS)
        return None

    async def set(self, origin: str, key: str | None) -> None:
        await self._channel.ask(wire.SetSecret(_new_id(), origin, key), _SECRET_SECONDS)


@contextlib.asynccontextmanager
async def open_terminal(channel: Channel, argv: list[str], cwd: Path, title: str) -> AsyncIterator[None]:
    opening = wire.OpenTerminal(_new_id(), title, str(cwd), argv)
    try:
        await channel.ask(opening, _TERMINAL_SECONDS)
        yield
    finally:
        channel.tell(wire.CloseTerminal(opening.id))


async def _real_paths(names: list[str]) -> list[Path]:
    """Tools know a file by its real path; the editor, by the one that it was opened under."""
    return await trio.to_thread.run_sync(lambda: [Path(os.path.realpath(name)) for name in names])


def _codec(encoding: str) -> str | None:
    # UTF-8 is what VS Code assumes of any file, so it says nothing about this one.
    if encoding.startswith("utf8"):
        return None
    hyphenated = re.sub(r"^(iso8859|koi8|utf16)", r"\1-", encoding)
    return _WIDER_CODECS.get(encoding) or hyphenated.replace("utf16", "utf-16").replace("windows", "cp")


def _new_id() -> str:
    return str(uuid.uuid4())
