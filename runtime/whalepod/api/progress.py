"""What has become of each prompt that a host holds a `Turn` for."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import trio
from attrs import evolve

from whalepod_actors.rules.notes import NO_ONE_TO_ASK
from whalepod_protocol import events as ev
from whalepod_protocol.history import FailureCode
from whalepod_protocol.lifecycle import GenerationOutcome
from whalepod_protocol.timeline import ToolCall
from whalepod_protocol.usage import Usage
from whalepod_protocol.workspace import FileChange

from .output import Output


class Outcome(NamedTuple):
    status: GenerationOutcome
    text: str = ""
    """What the model said after its last tool call. A final answer only if `status` is `completed`."""
    error: str = ""
    error_code: FailureCode | None = None
    usage: Usage = Usage()
    changes: tuple[FileChange, ...] = ()
    saved: bool = True
    blocked: tuple[ToolCall, ...] = ()
    """The calls that were rejected because they needed approval, and no one could be asked."""
    output: Any = None
    """The answer as the `output_type`, if one was given and the turn completed."""


class TurnState:
    def __init__(
        self, conversation_id: str, request_id: str, output: Output | None, on_wait: Callable[[str], None]
    ) -> None:
        self._on_wait = on_wait
        self.conversation_id, self.request_id, self.output = conversation_id, request_id, output
        self.generation_id: str | None = None
        self.outcome: Outcome | None = None
        self.events: list[ev.GenerationEvent] = []
        self.ended = trio.Event()
        self._readers = trio.lowlevel.ParkingLot()

    async def until_past(self, position: int) -> None:
        """Wait until there are more events than that, or the turn has ended."""
        while position == len(self.events) and self.outcome is None:
            self._on_wait(self.conversation_id)
            await self._readers.park()

    async def until_ended(self) -> None:
        if self.outcome is None:
            self._on_wait(self.conversation_id)
        await self.ended.wait()

    def hear(self, event: ev.GenerationEvent) -> None:
        self.events.append(event)
        self._readers.unpark_all()

    def end(self, outcome: Outcome) -> None:
        if self.output and outcome.status == "completed":
            outcome = outcome._replace(output=self.output.value)
        self.outcome = outcome
        self.ended.set()
        self._readers.unpark_all()


class EventReader:
    """Not a generator, which a timeout or Ctrl-C in one wait would end for good."""

    def __init__(self, turn: TurnState) -> None:
        self._turn = turn
        self.position = 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ev.GenerationEvent:
        await self.wait()
        if event := self.take():
            return event
        raise StopAsyncIteration

    async def wait(self) -> None:
        """Until there is another event, or none will come."""
        # A backlog is read without a trip through the scheduler for each event.
        await trio.lowlevel.checkpoint_if_cancelled()
        await self._turn.until_past(self.position)

    @property
    def is_caught_up(self) -> bool:
        return self.position == len(self._turn.events)

    def take(self) -> ev.GenerationEvent | None:
        """The list only grows, so any thread may read it."""
        if self.is_caught_up:
            return None
        self.position += 1
        return self._turn.events[self.position - 1]


class OpenTurns:
    """Hands each event to the turn that it belongs to, until that turn ends."""

    def __init__(self) -> None:
        self._waiting: dict[str, dict[str, TurnState]] = {}
        self._queued: set[TurnState] = set()
        self._running: dict[str, TurnState] = {}

    def add(self, turn: TurnState) -> None:
        self._waiting.setdefault(turn.conversation_id, {})[turn.request_id] = turn

    def discard(self, turn: TurnState) -> None:
        waiting = self._waiting.get(turn.conversation_id, {})
        waiting.pop(turn.request_id, None)
        self._queued.discard(turn)
        if not waiting:
            self._waiting.pop(turn.conversation_id, None)

    def hear(self, event: ev.Event) -> None:
        if isinstance(event, ev.GenerationEvent):
            if isinstance(event, ev.GenerationAccepted):
                self._begin(event)
            if turn := self._running.get(event.generation_id):
                turn.hear(event)
                if isinstance(event, ev.Terminal):
                    del self._running[event.generation_id]
                    turn.end(_outcome_of(turn.events, event))
        elif isinstance(event, ev.QueueChanged | ev.ConversationDeleted):
            ids = {prompt.client_request_id for prompt in getattr(event, "queue", ())}
            for turn in list(self._waiting.get(event.conversation_id, {}).values()):
                if turn.request_id in ids:
                    self._queued.add(turn)
                elif turn in self._queued:
                    self.discard(turn)
                    turn.end(Outcome("cancelled"))

    def is_running(self, generation_id: str) -> bool:
        return generation_id in self._running

    def output_of(self, generation_id: str) -> Output | None:
        return turn.output if (turn := self._running.get(generation_id)) else None

    def interrupt_queued(self, conversation_id: str) -> None:
        for turn in self._queued.intersection(self._waiting.get(conversation_id, {}).values()):
            self.discard(turn)
            turn.end(Outcome("interrupted"))

    def close(self) -> None:
        """Prompts that never ran stay stored, as drafts."""
        for waiting in self._waiting.values():
            for turn in waiting.values():
                turn.end(Outcome("interrupted"))
        for turn in self._running.values():
            turn.end(Outcome("interrupted", saved=False))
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
            case ev.NoticeAdded() if event.notice.code in ("nudged", "sent_back"):
                pieces.clear()
            case ev.ToolCallResult():
                changes += event.changes
            case ev.UsageReported():
                usage += event.usage
    text = "".join(piece for kept in pieces.values() for piece in kept)
    outcome = Outcome("error", text, "", None, usage, tuple(changes), terminal.saved, tuple(_blocked(events)))
    if isinstance(terminal, ev.StreamError):
        return outcome._replace(error=terminal.error, error_code=terminal.code)
    return outcome._replace(status=terminal.status)


def _blocked(events: list[ev.GenerationEvent]) -> Iterator[ToolCall]:
    """The subagents' too."""
    calls: dict[tuple[str, str], ToolCall] = {}
    for each in events:
        whose, event = (each.subagent_id, each.event) if isinstance(each, ev.SubagentEvent) else ("", each)
        match event:
            case ev.ToolGroupAdded():
                calls |= {(whose, call.tool_call_id): call for call in event.tool_calls}
            case ev.ToolCallResult(status="rejected") if event.result.startswith(NO_ONE_TO_ASK):
                yield evolve(calls[whose, event.tool_call_id], status=event.status, result=event.result)
