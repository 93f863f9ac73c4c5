"""A subagent's records. They go into its parent's log, so they are stored and published with that turn's."""

from collections.abc import Collection, Sequence

from attrs import evolve

from whalepod_protocol import events, journal
from whalepod_protocol.fold import State
from whalepod_protocol.settings import Settings

from .ports.workspace import TurnFacts
from .rules import notes, turns
from .turn_log import TurnLog, TurnRecord

_NOTICES_FOR_THE_TURN = ("undo_unavailable", "sandbox_unavailable", "hook", "review_failed")


class SubagentRecorder:
    def __init__(self, parent: TurnLog, subagent_id: str) -> None:
        self._parent, self.id = parent, subagent_id

    @property
    def state(self) -> State:
        return self._parent.subagents[self.id]

    def record(self, record: TurnRecord | journal.Record, /) -> None:
        parent = self._parent
        if isinstance(record, journal.Allowed):
            parent.record(record)
            return
        parent.record(turns.of_subagent(parent.ids, self.id, record))
        # What belongs to the whole turn is said of it too, for those who know nothing of subagents.
        match record:
            case events.ConfirmationRequired():
                asked = [evolve(call, subagent_id=self.id) for call in record.tool_calls]
                parent.record(evolve(record, tool_calls=asked))
            case events.UsageReported(purpose=purpose):
                parent.spend("subagent" if purpose == "primary" else purpose, record.usage)
            case events.NoticeAdded() if record.notice.code in _NOTICES_FOR_THE_TURN:
                parent.notify(record.notice)
            case events.PhaseChanged(phase=phase, holder=holder):
                # To wait for a sibling's lease is part of the turn's own work.
                if phase == "waiting_user" or (holder and holder.generation_id != parent.ids[1]):
                    parent.enter(phase, holder=holder, by=self.id)
                else:
                    parent.enter("working", by=self.id)

    async def commit(self, record: events.ToolCallMoved | events.SubagentEvent, /) -> None:
        await self._parent.commit(turns.of_subagent(self._parent.ids, self.id, record))


class SubagentLog(TurnLog):
    """It has a transcript of its own. What the user said and allowed comes from the parent's."""

    def __init__(self, recorder: SubagentRecorder, parent: TurnLog, *, writes: bool) -> None:
        super().__init__(recorder, parent.ids[1])
        self._parent, self._id, self._writes = parent, recorder.id, writes

    @property
    def notes(self) -> Sequence[str]:
        return [notes.subagent(writes=self._writes)]

    @property
    def allowed(self) -> Collection[str]:
        return self.root.allowed

    def facts(self, settings: Settings) -> TurnFacts:
        own, parents = super().facts(settings), self.root.facts(settings)
        return parents._replace(
            subagent_id=self._id,
            seen=own.seen,
            linked=lambda url: own.linked(url) or parents.linked(url),
            was_shown=lambda text: own.was_shown(text) or parents.was_shown(text),
        )
