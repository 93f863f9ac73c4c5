"""The trash on disk. An entry is a history file, and its time there counts from the file's own.

    ID.json          a deleted conversation
    ID.ORIGIN.json   the conversation ORIGIN, as it was before a retry
    ….erasing        either of them, once it can no longer be restored

So an entry changes state by one rename, which needs no room on the disk, and which happens or does not.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from attrs import evolve

from whalepod_actors.ports.store import Leftovers
from whalepod_protocol.errors import InvalidInput, StorageError
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation, Summary, Trashed

from ..masking.masker import Masker
from ..system import disk
from ..system.atomic import sync_folder
from ..system.disk import Damaged, Stamp, TooNew
from . import history_file
from .checkpoint import Checkpoint, read_origin
from .conversations import images_of, leftovers_of
from .history_file import StoredHistory, reading
from .layout import HANDOVER_SECONDS, Layout, ids_in, is_id, not_in_trash

_ERASING = ".erasing"


class _TrashedFile(NamedTuple):
    id: str
    origin: str
    path: Path

    @property
    def condemned(self) -> bool:
        return self.path.suffix == _ERASING


class FileTrash:
    """Every method blocks."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def move_in(self, conversation_id: str) -> Path:
        """For the holder of the conversation's lock. Gives the file's new place."""
        history, trashed = self._layout.history(conversation_id), self._layout.trashed(conversation_id)
        if trashed.exists():  # An export was put back under the id of a deleted conversation.
            disk.move(trashed, self._layout.trashed(str(uuid4())))
        os.utime(history)
        disk.move(history, trashed)
        return trashed

    def restore(self, conversation_id: str) -> None:
        layout = self._layout
        history, checkpoint = layout.history(conversation_id), layout.checkpoint(conversation_id)
        entry = self._find(conversation_id)
        with layout.lock(conversation_id, HANDOVER_SECONDS), ExitStack() as rollback:
            if history.exists():
                raise InvalidInput(
                    f"Another conversation has the id {conversation_id}. Delete it first."
                ).coded("id_taken")
            header = _header(entry.path)
            # The marker first, so that no crash can hide the queue from `unsettled`.
            if (header is None or header.queue) and not checkpoint.exists():
                disk.make_folder(layout.checkpoints)
                checkpoint.touch(0o600)
                rollback.callback(checkpoint.unlink)
            disk.move(entry.path, history)
            rollback.pop_all()

    def read(self, conversation_id: str) -> Conversation:
        path = self._find(conversation_id).path
        if (history := _whole(path)) is None:
            raise StorageError(f"{path} is damaged, or from a newer version of Whalepod.").coded(
                "damaged", path=path
            )
        return evolve(history.conversation, id=conversation_id)

    def listing(self, before: int | None) -> list[Trashed]:
        listed = []
        for entry in self._entries():
            with suppress(FileNotFoundError):
                at = 0 if entry.condemned else entry.path.stat().st_mtime_ns // 1_000_000
                if before is None or (at < before and (entry.condemned or not _is_too_new(entry.path))):
                    header = _header(entry.path)
                    summary = Summary.of(header) if header else Summary("", "", at, "", "")
                    listed.append(Trashed(evolve(summary, id=entry.id), at, entry.origin))
        return listed

    def condemn(self, ids: Collection[str]) -> Leftovers:
        doomed = [entry for entry in self._entries() if entry.id in ids]
        with ExitStack() as rollback:
            paths = [entry.path.with_suffix(_ERASING) for entry in doomed]
            for entry, path in zip(doomed, paths, strict=True):
                if not entry.condemned:
                    disk.move(entry.path, path)
                    rollback.callback(disk.move, path, entry.path)
            first_turns: set[str] = set()
            held = Leftovers(set(), set())
            for history in filter(None, map(_whole, paths)):
                first_turns.update(message.generation_id for message in history.conversation.messages[:1])
                held |= leftovers_of(history.conversation)
            for other in self._relatives(first_turns, {entry.origin for entry in doomed}):
                held -= leftovers_of(other)
            # A conversation outside the trash has its images marked as in use. One inside has not.
            for entry in self._entries():
                if held.images and not entry.condemned and (trashed := _whole_if_readable(entry.path)):
                    held.images.difference_update(image.id for image in images_of(trashed.conversation))
            rollback.pop_all()
        return held

    def erase(self, ids: Collection[str]) -> None:
        layout = self._layout
        for damaged in disk.entries(layout.damaged):
            owner = damaged.name.partition(".")[0]
            if owner in ids and not layout.history(owner).exists():
                Path(damaged).unlink(missing_ok=True)
        layout.catalog.unlink(missing_ok=True)
        for entry in self._entries():
            if entry.condemned and entry.id in ids:
                entry.path.unlink(missing_ok=True)
        sync_folder(layout.trash)

    def _relatives(self, first_turns: set[str], origins: set[str]) -> Iterator[Conversation]:
        """Turns are shared through forks and retries. Both copy from the start, so one message tells."""
        layout = self._layout
        for name in {*ids_in(layout.histories, ".json"), *filter(None, origins)}:
            if name in origins or _first_turn(layout.history(name), layout.checkpoint(name)) in first_turns:
                with suppress(OSError, TooNew):
                    yield from self._with_journal(name)
        for entry in self._entries():
            related = not entry.condemned and _first_turn(entry.path) in first_turns
            if related and (history := _whole_if_readable(entry.path)):
                yield history.conversation

    def _with_journal(self, conversation_id: str) -> Iterator[Conversation]:
        """As it stands, if it exists. While a retry runs, the history file still has the dropped turns."""
        path, checkpoint = self._layout.history(conversation_id), self._layout.checkpoint(conversation_id)
        while True:
            origin, stamp = read_origin(checkpoint), Stamp.at(path)
            history = _whole(path, checkpoint) if stamp else StoredHistory(origin) if origin else None
            if history is None:
                return
            state = State(history.conversation)
            for record in Checkpoint(checkpoint, history, Masker(formats=False)).records:
                state.apply(record)
            if Stamp.at(path) == stamp:
                yield state.conversation
                return

    def _find(self, conversation_id: str) -> _TrashedFile:
        for entry in self._entries(conversation_id + "."):
            if not entry.condemned:
                return entry
        raise not_in_trash(conversation_id)

    def _entries(self, prefix: str = "") -> list[_TrashedFile]:
        entries = []
        for file in disk.entries(self._layout.trash):
            if file.name.startswith(prefix) and file.name.endswith((".json", _ERASING)):
                name, _, origin = file.name.rpartition(".")[0].partition(".")
                if is_id(name) and (not origin or is_id(origin)):
                    entries.append(_TrashedFile(name, origin, Path(file)))
        return entries


def _whole(path: Path, checkpoint: Path | None = None) -> StoredHistory | None:
    """What can be read of it. Nothing is repaired: that is for whoever holds the conversation's lock."""
    try:
        with reading(path, checkpoint) as reader:
            return reader.whole()
    except Damaged:
        return history_file.salvage(path)
    except TooNew:
        return None


def _whole_if_readable(path: Path) -> StoredHistory | None:
    with suppress(OSError):
        return _whole(path)
    return None


def _header(path: Path) -> Conversation | None:
    with suppress(StorageError, OSError), reading(path) as reader:
        return reader.header
    return (history := _whole_if_readable(path)) and history.conversation


def _first_turn(path: Path, checkpoint: Path | None = None) -> str | None:
    try:
        with reading(path, checkpoint) as reader:
            messages = reader.page(before=1).conversation.messages
    except (StorageError, OSError):
        messages = history.conversation.messages if (history := _whole_if_readable(path)) else []
    return messages[0].generation_id if messages else None


def _is_too_new(path: Path) -> bool:
    try:
        with reading(path):
            return False
    except (StorageError, OSError) as error:
        return isinstance(error, TooNew)
