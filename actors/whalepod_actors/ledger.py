"""Where everything that happens in a conversation is written down: folded, published and journalled."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast, get_args

import trio
from attrs import evolve

from whalepod_protocol.copies import detached
from whalepod_protocol.errors import StorageError
from whalepod_protocol.events import Delta, Event, QueueChanged, SaveStateChanged, SubagentEvent, Terminal
from whalepod_protocol.fold import State
from whalepod_protocol.history import Summary
from whalepod_protocol.journal import PrivateRecord, QueueRecord, Record

from .kit import log
from .ports.store import Claim, ShelvingClaim

CHECKPOINT_SECONDS = 0.2
RETRY_SECONDS = 2.0

_DURABLE = frozenset(get_args(Record))


class Ledger:
    """Owned by a conversation. Its generation writes to it through a `TurnLog`."""

    def __init__(
        self,
        claim: Claim,
        publish: Callable[[Event], None],
        on_status: Callable[[Summary], None] = lambda summary: None,
    ) -> None:
        self.state = State(claim.conversation)
        self.saved = True
        self.unsaved_because = ""
        self.is_shelved = False
        """Whether `state` lacks its messages, which the store has."""
        self._claim = claim
        self._publish, self._on_status = publish, on_status
        self._backlog: list[Record] = []
        self._has_backlog = trio.Event()
        self._writing = trio.StrictFIFOLock()
        self._changed = bool(claim.journal)
        for record in claim.journal:
            try:
                self.state.apply(record)
            except Exception:
                log.exception("skipped a journal record that does not fit")
        self._summary = Summary.of(claim.conversation, self.state.status)

    def record(self, record: Record | Event) -> None:
        """Takes effect now. If it is of a kind that lasts, it is journalled within `CHECKPOINT_SECONDS`."""
        self._apply(record)
        if type(record.event if isinstance(record, SubagentEvent) else record) in _DURABLE:
            self._keep(record)  # type: ignore[arg-type]

    async def commit(self, *records: Record) -> None:
        """Synced first, and only then in effect. After a `StorageError` it never happened."""
        await self._write(records, sync=True)
        for record in records:
            self._apply(record)

    async def conclude(self, terminal: Terminal) -> None:
        """Like `commit`, but an outcome goes out even if it could not be stored."""
        try:
            await self.commit(terminal)
        except StorageError:
            self._keep(terminal)
            self._apply(evolve(terminal, saved=False))

    @contextmanager
    def unpublished(self) -> Iterator[None]:
        publish, self._publish = self._publish, lambda _: None
        try:
            yield
        finally:
            self._publish = publish

    async def flush(self) -> None:
        try:
            await self._write((), sync=False)
        except StorageError:
            self._has_backlog.set()

    async def keep_flushing(self) -> None:
        while True:
            await self._has_backlog.wait()
            # All ledgers share the same ticks, so that a store can write for them together.
            period = CHECKPOINT_SECONDS if self.saved else RETRY_SECONDS
            await trio.sleep_until((trio.current_time() // period + 1) * period)
            self._has_backlog = trio.Event()
            await self.flush()

    async def settle(self) -> bool:
        """Turn the journal into history, and say whether that worked. Only while nothing is running."""
        async with self._writing:
            try:
                if self._changed:
                    await self._claim.settle(self.state.conversation, self.state.unchanged)
            except StorageError as error:
                self._note_saved(error)
                return False
            self._backlog.clear()
            self._note_saved(None)
            return True

    @property
    def can_shelve(self) -> bool:
        all_settled = self.state.unchanged == len(self.state.conversation.messages)
        all_written = not (self._backlog or self._writing.locked())
        return all_settled and all_written and hasattr(self._claim, "shelve")

    async def shelve_until(self, needed: Callable[[], Awaitable[object]]) -> None:
        """Nothing else may use the ledger meanwhile. After a `StorageError` the messages stay missing."""
        claim = cast(ShelvingClaim, self._claim)
        claim.shelve()
        self.state, self.is_shelved = State(evolve(self.state.conversation, messages=[])), True
        await needed()
        messages = await claim.unshelve()
        self.state, self.is_shelved = State(evolve(self.state.conversation, messages=messages)), False

    def _apply(self, record: Record | Event) -> None:
        self._changed = True
        self.state.apply(record)
        if isinstance(record, QueueRecord):
            self._publish(QueueChanged(self.state.conversation.id, list(self.state.conversation.queue)))
        elif not isinstance(record, PrivateRecord):
            self._publish(detached(record))
        if not isinstance(record, (Delta, SubagentEvent)):
            self._note_status()

    def _note_status(self) -> None:
        summary = Summary.of(self.state.conversation, self.state.status)
        if summary != self._summary:
            self._summary = summary
            self._on_status(summary)

    def _keep(self, record: Record) -> None:
        last = self._backlog[-1] if self._backlog else None
        if isinstance(record, Delta) and isinstance(last, Delta) and last.event_id == record.event_id:
            text = last.content + record.content
            self._backlog[-1] = Delta(
                last.conversation_id, last.generation_id, last.event_id, last.event_type, text
            )
        else:
            self._backlog.append(record)
        self._has_backlog.set()

    async def _write(self, records: Sequence[Record], *, sync: bool) -> None:
        # Shielded: a write that was given up half way would leave us unsure what the journal holds.
        with trio.CancelScope(shield=True):
            async with self._writing:
                backlog, self._backlog = self._backlog, []
                if not backlog and not records:
                    return
                try:
                    await self._claim.append([*backlog, *records], sync=sync)
                except Exception as error:
                    self._backlog[:0] = backlog
                    if self._backlog and isinstance(error, StorageError):
                        self._note_saved(error)
                    raise
                self._note_saved(None)

    def _note_saved(self, error: StorageError | None) -> None:
        self.unsaved_because = str(error or "")
        if self.saved != (error is None):
            self.saved = error is None
            cause = error.cause if error else None
            self._publish(
                SaveStateChanged(self.state.conversation.id, self.saved, self.unsaved_because, cause)
            )
