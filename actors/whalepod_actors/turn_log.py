"""One turn's records, and what it may read of those before. The queue is out of its reach."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from whalepod_protocol import events, journal
from whalepod_protocol.fold import State
from whalepod_protocol.history import Message, Prompt
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import Notice, Text
from whalepod_protocol.transcript import Entry
from whalepod_protocol.usage import Purpose, Usage
from whalepod_protocol.workspace import LockHolder

from .ports.workspace import TurnFacts
from .rules import turns

TurnRecord = (
    events.StoredTurnEvent
    | events.PhaseChanged
    | events.ToolOutput
    | journal.Told
    | journal.Reasoned
    | journal.Withheld
    | journal.Allowed
    | events.SubagentEvent
    | journal.SubagentRecord
)
"""All that can happen inside a turn. Its start and its outcome are recorded by whoever started it."""

_URGENCY = {"waiting_user": 2, "waiting_lock": 1}


class Recorder(Protocol):
    """Where a turn's records go, such as a conversation's `Ledger`. It folds each into its `state`."""

    @property
    def state(self) -> State: ...

    def record(self, record: TurnRecord, /) -> None:
        """Takes effect now, and never blocks."""

    async def commit(self, record: events.ToolCallMoved | events.SubagentEvent, /) -> None:
        """The start of a change, which takes effect once it is stored. Raises `StorageError`."""


class TurnLog:
    def __init__(
        self, recorder: Recorder, generation_id: str, on_waiting_changed: Callable[[], None] = lambda: None
    ) -> None:
        self._state, self._on_waiting_changed = recorder.state, on_waiting_changed
        self.record, self.commit = recorder.record, recorder.commit
        self.ids = (self._state.conversation.id, generation_id)
        """The conversation's and the generation's, as every event starts."""
        self.private = self._state.conversation.private
        self._parent: TurnLog | None = None
        self._waits: dict[str, events.PhaseChanged] = {}

    # Reading

    @property
    def root(self) -> "TurnLog":
        """The log of the turn that the user asked for. A subagent's prompt is not the user's word."""
        return self._parent or self

    @property
    def messages(self) -> Sequence[Message]:
        """They end with this turn's prompt and its `answer`."""
        return self._state.conversation.messages

    @property
    def answer(self) -> Message:
        return self._state.answer

    @property
    def unsealed(self) -> Sequence[Text]:
        return self._state.unsealed

    @property
    def phase(self) -> events.Phase:
        return self._state.phase.phase if self._state.phase else "working"

    @property
    def view(self) -> Sequence[Entry]:
        return self._state.view

    @property
    def told(self) -> Mapping[str, str]:
        return self._state.told

    @property
    def context_tokens(self) -> int:
        return self._state.conversation.context_tokens

    @property
    def notes(self) -> Sequence[str]:
        return self._state.conversation.notes

    @property
    def allowed(self) -> Collection[str]:
        return self._state.conversation.allowed

    @property
    def subagents(self) -> Mapping[str, State]:
        return self._state.subagents

    def acceptance_of(self, prompt: Prompt, settings: Settings) -> events.GenerationAccepted:
        """For a subagent of this turn."""
        return turns.acceptance(self._state, prompt, self.ids[1], settings, prompt.queued_at)

    def facts(self, settings: Settings) -> TurnFacts:
        return turns.facts_of(self._state, settings)

    # Writing

    def tell_model(self, text: str, sources: dict[str, str] | None = None) -> None:
        self.record(journal.Told(Entry("user", text, sources=sources)))

    def notify(self, notice: Notice) -> None:
        if notice not in self.answer.notices:
            self.record(events.NoticeAdded(*self.ids, notice))

    def spend(self, purpose: Purpose, usage: Usage) -> None:
        self.record(events.UsageReported(*self.ids, purpose, usage))

    def enter(
        self,
        phase: events.Phase,
        detail: str = "",
        holder: LockHolder | None = None,
        spent: float | None = None,
        *,
        by: str = "",
    ) -> None:
        """Say what the turn itself is doing, or the call whose id is `by`.

        The turn's phase is the wait that most needs a person's eye, and of equal ones the oldest.
        """
        if phase != "working":
            self._waits[by] = events.PhaseChanged(*self.ids, phase, detail, holder, spent)
        elif self._waits.pop(by, None) is None:
            return
        old, new = self._state.phase, max(self._waits.values(), key=_urgency, default=None)
        if new != old:
            self.record(new or events.PhaseChanged(*self.ids, "working"))
            if "waiting_user" in (new and new.phase, old and old.phase):
                self._on_waiting_changed()


def _urgency(wait: events.PhaseChanged) -> tuple[bool, int]:
    # The question about spending is put by its phase alone, so nothing may hide it.
    return wait.spent_usd is not None, _URGENCY.get(wait.phase, 0)
