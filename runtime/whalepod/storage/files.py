"""The store on disk. Several processes may share one."""

import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio

from whalepod_actors.ports.store import Claim, Leftovers, Listing
from whalepod_protocol.errors import Busy
from whalepod_protocol.history import Conversation, Page, Trashed

from ..masking.masker import Masker
from ..system import disk
from ..system.atomic import remove_drafts
from ..system.disk import in_thread
from ..system.file_lock import FileLock
from . import history_file, repair
from .catalog import Catalog
from .checkpoint import is_between_turns, read_origin
from .conversations import copy_of
from .file_claim import FileClaim
from .history_file import HistoryReader, StoredHistory
from .layout import HANDOVER_SECONDS, Layout, check_new_id, ids_in, no_such
from .other_writers import Elsewhere, OtherWriters
from .paging import page_of
from .recent import Recent
from .trash import FileTrash
from .write_batch import WriteBatch

RECENT_BYTES = 64 * 1024 * 1024
_RECENT_CONVERSATIONS = 32
_STALE_DRAFT_SECONDS = 86_400
_STALE_LOCK_SECONDS = 60


class FileStore:
    def __init__(self, home: Path, redact: Masker | None = None) -> None:
        self._redact = redact or Masker(formats=False)
        self._layout = Layout(home)
        self._catalog = Catalog(self._layout)
        self._trash = FileTrash(self._layout)
        self._recent = Recent[StoredHistory](RECENT_BYTES, _RECENT_CONVERSATIONS)
        """Those settled last, so that the next turn does not parse its history again. Never changed."""
        self._write_batch = WriteBatch()
        self._others = OtherWriters(self._layout)
        self._unstored: dict[str, Conversation] = {}
        self._tidied = False

    def create(self, conversation: Conversation) -> None:
        check_new_id(conversation.id)
        self._unstored.setdefault(conversation.id, copy_of(conversation))

    @asynccontextmanager
    async def claim(self, conversation_id: str) -> AsyncIterator[Claim]:
        lock, claim = await in_thread("open the conversation", lambda: self._claim(conversation_id))
        try:
            yield claim
        finally:
            with trio.CancelScope(shield=True):
                await in_thread("close the conversation", lambda: self._release(conversation_id, lock))

    async def elsewhere(self) -> Elsewhere:
        return await in_thread("look for other processes' changes", self._others.look)

    async def unsettled(self) -> list[str]:
        return await in_thread("read the checkpoints", self._unsettled)

    async def page(self, conversation_id: str, before: int | None) -> Page:
        return await in_thread("read the conversation", lambda: self._page(conversation_id, before))

    async def listing(self, query: str = "") -> Listing:
        return await in_thread("list the conversations", lambda: self._catalog.listing(query))

    async def restore(self, conversation_id: str) -> None:
        await in_thread("restore the conversation", lambda: self._trash.restore(conversation_id))

    async def keep_rewound(self, copy: Conversation, origin_id: str) -> None:
        path = self._layout.trashed(copy.id, origin_id)
        await in_thread(
            "keep the dropped turns", lambda: history_file.write(path, copy, 0, redact=self._redact)
        )

    async def trashed(self, before: int | None = None) -> list[Trashed]:
        return await in_thread("list the trash", lambda: self._trash.listing(before))

    async def read_trashed(self, conversation_id: str) -> Conversation:
        return await in_thread("read the trash", lambda: self._trash.read(conversation_id))

    async def condemn(self, ids: Collection[str]) -> Leftovers:
        return await in_thread("erase from the trash", lambda: self._trash.condemn(ids))

    async def erase(self, ids: Collection[str]) -> None:
        await in_thread("erase from the trash", lambda: self._trash.erase(ids))

    def _claim(self, conversation_id: str) -> tuple[FileLock, FileClaim]:
        try:
            lock = self._layout.lock(conversation_id)
        except Busy:
            # A writer tells of an outcome before it lets go, and whoever heard it may be here already.
            if not is_between_turns(self._layout.checkpoint(conversation_id), HANDOVER_SECONDS):
                raise
            lock = self._layout.lock(conversation_id, HANDOVER_SECONDS)
        try:
            self._others.note_claim(conversation_id)
            return lock, FileClaim(
                conversation_id, self._layout, self._recent, self._unstored, self._redact, self._write_batch
            )
        except BaseException:
            self._release(conversation_id, lock)
            raise

    def _release(self, conversation_id: str, lock: FileLock) -> None:
        with lock:
            self._others.note_release(conversation_id)

    def _unsettled(self) -> list[str]:
        # This is first asked at each start, which makes it the time to tidy up.
        if not self._tidied:
            self._tidied = True
            self._tidy()
        return ids_in(self._layout.checkpoints, ".jsonl")

    def _tidy(self) -> None:
        # A kill can leave the draft of an atomic write, which would outlast its conversation.
        for folder in (self._layout.histories, self._layout.trash, self._layout.damaged):
            remove_drafts(folder, _STALE_DRAFT_SECONDS)
        for entry in _older_than(self._layout.locks.folder, _STALE_LOCK_SECONDS):
            with suppress(OSError):
                self._layout.locks.clear(entry)

    def _page(self, conversation_id: str, before: int | None) -> Page:
        def look(reader: HistoryReader) -> tuple[Page, StoredHistory | None, disk.Stamp]:
            reformatted = reader.whole() if reader.wants_layout else None
            return reader.page(before), reformatted, reader.stamp

        # Looked for first: a settle removes these only once the history file is there.
        origin = self._unstored.get(conversation_id) or read_origin(self._layout.checkpoint(conversation_id))
        with suppress(FileNotFoundError):
            page, reformatted, stamp = repair.read(self._layout, conversation_id, look)
            # Only once it is closed, since Windows replaces no open file.
            if reformatted:
                repair.lay_out(self._layout, reformatted, stamp)
            return page
        if origin is None:
            raise no_such(conversation_id)
        return page_of(origin, before)


def _older_than(folder: Path, seconds: float) -> list[Path]:
    old = []
    for entry in disk.entries(folder):
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - seconds:
                old.append(Path(entry))
    return old
