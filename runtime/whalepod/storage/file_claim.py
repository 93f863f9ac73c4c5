"""One writer's hold on a conversation's two files."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress

from attrs import evolve

from whalepod_protocol.history import Conversation, Message
from whalepod_protocol.journal import Record

from ..masking.masker import Masker
from ..system import disk
from ..system.atomic import sync_folder
from ..system.disk import Stamp, in_thread
from . import history_file, repair
from .checkpoint import Checkpoint, read_origin
from .conversations import copy_of, is_blank
from .history_file import StoredHistory
from .layout import Layout, no_such
from .recent import Recent
from .trash import FileTrash
from .write_batch import WriteBatch

_HUGE_BYTES = 48 * 1024 * 1024
"""A larger history counts as this much among the recent, so one of any size can stay parsed."""


class FileClaim:
    """Made in a worker thread, with the conversation's lock held."""

    def __init__(
        self,
        conversation_id: str,
        layout: Layout,
        recent: Recent[StoredHistory],
        unstored: dict[str, Conversation],
        redact: Masker,
        write_batch: WriteBatch,
    ) -> None:
        self._id, self._layout, self._recent, self._unstored = conversation_id, layout, recent, unstored
        self._redact, self._write_batch = redact, write_batch
        self._path = layout.history(conversation_id)
        self._history = self._load()
        self._checkpoint = checkpoint = Checkpoint(layout.checkpoint(conversation_id), self._history, redact)
        if checkpoint.damaged:
            layout.set_aside(checkpoint.path)
            checkpoint.cut()
        if not checkpoint.records and not self._history.conversation.queue:
            checkpoint.clear(keep_marker=False)
        self.conversation = copy_of(stored := self._history.conversation, sharing=stored.messages)
        self.journal = checkpoint.records

    async def append(self, records: Sequence[Record], *, sync: bool) -> None:
        if batch := list(records):
            origin = self._history.conversation if self._history.stamp is None else None
            run = in_thread if sync else self._write_batch.run
            await run("save the conversation", lambda: self._checkpoint.append(batch, origin, sync=sync))

    async def settle(self, conversation: Conversation, unchanged: int) -> None:
        await in_thread("save the conversation", lambda: self._settle(conversation, unchanged))

    async def delete(self) -> None:
        await in_thread("delete the conversation", self._delete)

    def shelve(self) -> None:
        self.conversation = evolve(self._history.conversation, messages=[])
        if self._history.stamp:
            self._history = self._history._replace(conversation=self.conversation, sizes=())

    async def unshelve(self) -> list[Message]:
        if self._history.stamp:
            self._history = await in_thread("open the conversation", self._read)
        return list(self._history.conversation.messages)

    def _read(self) -> StoredHistory:
        recent, stamp = self._recent.get(self._id), Stamp.of(self._path.stat())
        return recent if recent and recent.stamp == stamp else repair.load(self._layout, self._id)

    def _load(self) -> StoredHistory:
        checkpoint = self._layout.checkpoint(self._id)
        origin = read_origin(checkpoint) or self._unstored.get(self._id)
        with suppress(FileNotFoundError):
            return self._read()
        if origin is not None:
            return StoredHistory(origin)
        with suppress(FileNotFoundError):
            if checkpoint.stat().st_size:  # Records, but no conversation to apply them to.
                self._layout.set_aside(checkpoint)
            checkpoint.unlink()
        raise no_such(self._id)

    def _settle(self, conversation: Conversation, unchanged: int) -> None:
        old, checkpoint = self._history, self._checkpoint
        settled = copy_of(conversation, sharing=old.conversation.messages[:unchanged])
        if settled.queue:
            checkpoint.cut()  # The marker first, so that no crash can hide the queue from `unsettled`.
        if old.stamp is not None or not is_blank(settled):
            kept = old.sizes[:unchanged] if Stamp.at(self._path) == old.stamp else ()
            only_adds = kept and kept == old.sizes
            keep_rollback = checkpoint.keep_rollback if only_adds else None
            self._history = history_file.write(
                self._path, settled, checkpoint.revision, kept, self._redact, keep_rollback
            )
        checkpoint.clear(keep_marker=bool(settled.queue))
        if is_blank(settled):
            self._unstored[self._id] = settled
            self._path.unlink(missing_ok=True)
            self._history = StoredHistory(settled)
            checkpoint.revision = 0
        else:
            self._unstored.pop(self._id, None)
            assert self._history.stamp
            self._recent.put(self._id, self._history, min(self._history.stamp.size, _HUGE_BYTES))

    def _delete(self) -> None:
        with ExitStack() as rollback:
            if self._path.exists():
                rollback.callback(disk.move, FileTrash(self._layout).move_in(self._id), self._path)
            # Last, since it is the one step that cannot be taken back.
            self._checkpoint.clear(keep_marker=False)
            rollback.pop_all()
        sync_folder(self._layout.checkpoints)
        self._unstored.pop(self._id, None)
        self._recent.drop(self._id)
