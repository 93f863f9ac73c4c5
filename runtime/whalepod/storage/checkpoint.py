"""A checkpoint: what has happened since the history file was written, one line for each append.

    {"schemaVersion":3,"conversation":{…}}
    {"revision":8,"records":[{"type":"promptQueued",…}]}
    {"rollback":{…},"revision":8,"records":[]}

The conversation is there only while it has no history file. A record leaves out its conversation's id,
and its generation's where the record before had the same: in a long turn they would be half of the file.
A rollback is for the history file, while that is saved in place.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from whalepod_protocol.codec import dumps, from_plain, loads, to_plain
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.events import StreamDone, StreamError
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation
from whalepod_protocol.journal import CHECKPOINT_SCHEMA, Record

from ..masking.masker import Masker
from ..system import disk
from ..system.atomic import sync_folder
from ..system.disk import TooNew, field
from .conversations import copy_of
from .history_file import StoredHistory
from .in_place import Rollback
from .scrub import scrubbed, with_whole_secrets

_OUTCOME_BYTES = 16_384


def read_origin(path: Path) -> Conversation | None:
    """The conversation that the checkpoint starts from, if it holds one. Raises `TooNew`."""
    with suppress(FileNotFoundError, InvalidInput), path.open("rb") as file:
        header = loads(file.readline())
        if from_plain(field(header, "schemaVersion"), int) > CHECKPOINT_SCHEMA:
            raise TooNew(path)
        conversation: Conversation = from_plain(field(header, "conversation"), Conversation)
        conversation.id = path.stem
        return conversation
    return None


def is_between_turns(path: Path, within_seconds: float) -> bool:
    """Whether it is empty, or its last line has just ended a turn or begun a save."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        status = os.fstat(file.fileno())
        file.seek(max(0, status.st_size - _OUTCOME_BYTES))
        if lines := file.read().splitlines():
            return status.st_mtime > time.time() - within_seconds and any(
                mark.encode() in lines[-1]
                for mark in (f'"type":"{StreamDone.type}"', f'"type":"{StreamError.type}"', ',"records":[]}')
            )
    return True


class Checkpoint:
    """Reads the whole records that follow `history`, and appends after them. For the claimant only."""

    def __init__(self, path: Path, history: StoredHistory, redact: Masker) -> None:
        self.path = path
        self._redact = redact
        self.revision = history.revision
        self.records: list[Record] = []
        self.damaged = False
        """Whether more was dropped than a torn last line, which any crash may leave."""
        self._size = 0
        self._held: list[Record] = []
        self._generation_id: str | None = None
        self._name_synced = False
        with suppress(FileNotFoundError):
            self._read(history)

    def append(self, records: Sequence[Record], origin: Conversation | None, *, sync: bool) -> None:
        records, held = with_whole_secrets([*self._held, *records], self._redact)
        plains: list[dict[str, Any]] = [scrubbed(record, self._redact) for record in records]
        generation_id = self._generation_id
        for plain in plains:
            plain.pop("conversationId", None)
            if plain.get("generationId") == generation_id:
                plain.pop("generationId", None)
            generation_id = plain.get("generationId", generation_id)
        self._add({"revision": self.revision + 1, "records": plains}, origin, sync)
        self.revision += 1
        self._generation_id, self._held = generation_id, held

    def keep_rollback(self, rollback: Rollback) -> None:
        self._add({"rollback": to_plain(rollback), "revision": self.revision, "records": []}, None, sync=True)

    def cut(self) -> None:
        """Leave only the whole records, in a file that exists even if it is empty."""
        self._write(b"", sync=True)

    def clear(self, *, keep_marker: bool) -> None:
        if keep_marker:
            os.truncate(self.path, 0)
        else:
            self.path.unlink(missing_ok=True)
            self._name_synced = False
        self._size, self._generation_id, self._held = 0, None, []

    def _add(self, line: dict[str, Any], origin: Conversation | None, sync: bool) -> None:
        data = dumps(line) + b"\n"
        if not self._size:
            start = {"conversation": scrubbed(origin, self._redact)} if origin else {}
            data = dumps({"schemaVersion": CHECKPOINT_SCHEMA} | start) + b"\n" + data
        self._write(data, sync)

    def _write(self, data: bytes, sync: bool) -> None:
        if not self._size:
            disk.make_folder(self.path.parent)
        with open(self.path, "r+b", buffering=0, opener=disk.open_private) as file:
            if file.seek(0, os.SEEK_END) != self._size:
                file.truncate(self._size)
            try:
                disk.write_at(file, self._size, data)
                if sync:
                    os.fsync(file.fileno())
            except OSError:
                file.truncate(self._size)
                raise
        if sync and not self._name_synced:
            sync_folder(self.path.parent)
            self._name_synced = True
        self._size += len(data)

    def _read(self, history: StoredHistory) -> None:
        with self.path.open("rb") as file:
            # A record that parses but cannot be applied would crash every claimant from now on.
            trial = State(copy_of(history.conversation, sharing=history.conversation.messages))
            for line in file:
                if not line.endswith(b"\n"):
                    return
                try:
                    self._accept(loads(line), trial)
                except InvalidInput:
                    self.damaged = True
                    return
                self._size += len(line)

    def _accept(self, line: object, trial: State) -> None:
        if not self._size:
            from_plain(field(line, "schemaVersion"), int)
            return
        revision: int = from_plain(field(line, "revision"), int)
        generation_id = self._generation_id
        records: list[Record] = []
        plains: list[Any] = from_plain(field(line, "records"), list[Any])
        for plain in plains:
            generation_id = field(plain, "generationId") or generation_id
            if isinstance(plain, dict):
                plain.update(conversationId=self.path.stem, generationId=generation_id)
            records.append(from_plain(plain, Record))
        # Older ones are in the history already: the crash came before the checkpoint was cleared.
        if revision > self.revision:
            if self.records and revision != self.revision + 1:
                raise InvalidInput("a line is missing")
            try:
                for record in records:
                    trial.apply(record)
            except Exception as error:
                raise InvalidInput("a record cannot follow those before it") from error
            self.records += records
            self.revision = revision
        self._generation_id = generation_id
