"""A prompt's handle in the Python API: its events, its approvals and its outcome."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple, Self

import trio

from whalepod_actors.messages import Decision
from whalepod_protocol import events as ev
from whalepod_protocol.errors import NotFound, WhalepodError
from whalepod_protocol.history import FailureCode
from whalepod_protocol.lifecycle import GenerationOutcome
from whalepod_protocol.rules import Always, Scope
from whalepod_protocol.usage import Usage
from whalepod_protocol.workspace import FileChange, UndoReport

if TYPE_CHECKING:
    from .chat import Chat


class Outcome(NamedTuple):
    status: GenerationOutcome
    text: str = ""
    """What the model said after its last tool call. A final answer only if `status` is `completed`."""
    error: str = ""
    error_code: FailureCode | None = None
    usage: Usage = Usage()
    changes: tuple[FileChange, ...] = ()
    saved: bool = True


class Turn:
    """A prompt, from the queue to its outcome. Leaving `async with turn:` stops it if it has not ended."""

    def __init__(self, chat: "Chat", request_id: str) -> None:
        self.chat = chat
        self.request_id = request_id
        self.generation_id: str | None = None
        """None while the prompt is queued."""
        self.outcome: Outcome | None = None
        self._events: list[ev.GenerationEvent] = []
        self._readers = trio.lowlevel.ParkingLot()
        self._ended = trio.Event()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._withdraw()

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[ev.GenerationEvent]]:
        """From the turn's start to its terminal event, however late this is called."""
        yield _Reader(self)

    async def wait(self) -> Outcome:
        """Cancelling stops the wait, not the turn. A prompt held by Stop needs `chat.resume_queue()`."""
        await self._ended.wait()
        assert self.outcome is not None
        return self.outcome

    async def stop(self) -> None:
        """Stop the turn, or take its prompt off the queue. `wait()` then tells how it ended."""
        if self.outcome is None and self.generation_id is None:
            with suppress(NotFound):  # It has started in the meantime.
                await self.chat.edit_queued(self.request_id, None)
        if self.outcome is None and self.generation_id is not None:
            await self.chat.stop(self.generation_id)

    async def guide(self, text: str) -> "Turn":
        """Interrupt this turn, and go on under the guidance. If it has ended, that is an ordinary turn."""
        return await self.chat.guide(self.generation_id or "", text)

    async def approve(
        self, tool_call_id: str, always: Always | None = None, scope: Scope | None = None
    ) -> None:
        """Answer a `ConfirmationRequired` event, in a runtime that is `attended`."""
        await self.chat.decide(self._started(), tool_call_id, Decision(True, always, scope=scope))

    async def reject(self, tool_call_id: str, note: str = "") -> None:
        """The model gets the note."""
        await self.chat.decide(self._started(), tool_call_id, Decision(False, note=note))

    async def undo(self, *, preview: bool = False, redo: bool = False) -> UndoReport:
        """Take back what this turn did to the workspace's files."""
        return await self.chat.undo(self._started(), preview=preview, redo=redo)

    async def _withdraw(self) -> None:
        """Stop the turn and see it end, also under cancellation."""
        # A runtime that is closing, or cannot store, must not hide the exception that is on its way out.
        with trio.CancelScope(shield=True), suppress(WhalepodError):
            await self.stop()
            if self.generation_id is not None:
                await self._ended.wait()

    async def _until_past(self, position: int) -> None:
        """Wait until there are more events than that, or the turn has ended."""
        while position == len(self._events) and self.outcome is None:
            await self._readers.park()

    def _started(self) -> str:
        if self.generation_id is None:
            raise NotFound("This turn has not started.")
        return self.generation_id

    def _hear(self, event: ev.GenerationEvent) -> None:
        self._events.append(event)
        self._readers.unpark_all()

    def _end(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._ended.set()
        self._readers.unpark_all()


class _Reader:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._position = 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ev.GenerationEvent:
        turn = self._turn
        # A backlog is read without a trip through the scheduler for each event.
        await trio.lowlevel.checkpoint_if_cancelled()
        await turn._until_past(self._position)
        if self._position == len(turn._events):
            raise StopAsyncIteration
        self._position += 1
        return turn._events[self._position - 1]


class OpenTurns:
    """Hands each event to the turn that it belongs to, until that turn ends."""

    def __init__(self) -> None:
        self._waiting: dict[str, dict[str, Turn]] = {}
        self._queued: set[Turn] = set()
        self._running: dict[str, Turn] = {}

    def add(self, turn: Turn) -> None:
        self._waiting.setdefault(turn.chat.id, {})[turn.request_id] = turn

    def discard(self, turn: Turn) -> None:
        waiting = self._waiting.get(turn.chat.id, {})
        waiting.pop(turn.request_id, None)
        self._queued.discard(turn)
        if not waiting:
            self._waiting.pop(turn.chat.id, None)

    def hear(self, event: ev.Event) -> None:
        if isinstance(event, ev.GenerationEvent):
            if isinstance(event, ev.GenerationAccepted):
                self._begin(event)
            if turn := self._running.get(event.generation_id):
                turn._hear(event)
                if isinstance(event, ev.Terminal):
                    del self._running[event.generation_id]
                    turn._end(_outcome_of(turn._events, event))
        elif isinstance(event, ev.QueueChanged | ev.ConversationDeleted):
            ids = {prompt.client_request_id for prompt in getattr(event, "queue", ())}
            for turn in list(self._waiting.get(event.conversation_id, {}).values()):
                if turn.request_id in ids:
                    self._queued.add(turn)
                elif turn in self._queued:
                    self.discard(turn)
                    turn._end(Outcome("cancelled"))

    def interrupt_queued(self, conversation_id: str) -> None:
        for turn in self._queued.intersection(self._waiting.get(conversation_id, {}).values()):
            self.discard(turn)
            turn._end(Outcome("interrupted"))

    def close(self) -> None:
        """Prompts that never ran stay stored, as drafts."""
        for waiting in self._waiting.values():
            for turn in waiting.values():
                turn._end(Outcome("interrupted"))
        for turn in self._running.values():
            turn._end(Outcome("interrupted", saved=False))
        self._waiting.clear()
        self._running.clear()

    def _begin(self, accepted: ev.GenerationAccepted) -> None:
        if turn := self._waiting.get(accepted.conversation_id, {}).get(accepted.client_request_id):
            self.discard(turn)
            turn.generation_id = accepted.generation_id
            self._running[accepted.generation_id] = turn


def _outcome_of(events: list[ev.GenerationEvent], terminal: ev.Terminal) -> Outcome:
    pieces: dict[str, list[str]] = {}
    usage, changes = Usage(), list[FileChange]()
    for event in events:
        match event:
            case ev.Delta(event_type="content"):
                pieces.setdefault(event.event_id, []).append(event.content)
            case ev.Reset():
                pieces = {key: kept for key, kept in pieces.items() if key not in event.event_ids}
            case ev.ToolGroupAdded():
                pieces.clear()
            case ev.NoticeAdded() if event.notice.code == "nudged":
                pieces.clear()
            case ev.ToolCallResult():
                changes += event.changes
            case ev.UsageReported():
                usage += event.usage
    text = "".join(piece for kept in pieces.values() for piece in kept)
    if isinstance(terminal, ev.StreamError):
        return Outcome("error", text, terminal.error, terminal.code, usage, tuple(changes), terminal.saved)
    return Outcome(terminal.status, text, usage=usage, changes=tuple(changes), saved=terminal.saved)
