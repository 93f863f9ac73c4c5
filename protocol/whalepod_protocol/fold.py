"""The one fold from records to a conversation. Streaming, checkpoints and history all come through it.

The model's own entries in the transcript are derived here from the timeline and from tool results.
So what a person saw and what the model is sent cannot disagree, wherever a journal was cut.
"""

from attrs import evolve, fields

from . import events as ev
from . import journal
from .history import Conversation, DroppedTurn, Message, Prompt, Status
from .lifecycle import ToolStatus, move
from .text import first_of
from .timeline import Question, Text, TextKind, ToolCall, rejoined
from .transcript import Call, Entry, ReasoningDetails, entry_tokens
from .usage import Usage
from .workspace import Rebinding

TITLE_LENGTH = 80
DROPPED_TURNS = 1000
LIVE_OUTPUT_LENGTH = 16_384
WITHHELD = "[Withheld: the provider's content filter refused this.]"


class State:
    """A conversation, and what is derived from it so that no round has to walk its history."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.running: Message | None = None
        self.phase: ev.PhaseChanged | None = None
        self.merging: ev.MergeProgress | None = None
        self.unchanged = len(conversation.messages)
        """How many leading messages are still as they were loaded."""
        self.subagents: dict[str, State] = {}
        """Those of the running turn, by id. Each is folded as a conversation of one turn."""
        self._sealed = 0
        self._unsealed_details: ReasoningDetails | None = None
        self._awaited: dict[str, Entry | None] = {}
        """The round's calls that the transcript has no result for, in order, with those that came early."""
        self._derive()

    def _derive(self) -> None:
        self.view: list[Entry] = []
        """What the model is sent: the transcript since the last summary."""
        self.told: dict[str, str] = {}
        self.seen: dict[str, str] = {}
        for message in self.conversation.messages:
            for entry in message.transcript:
                self._show(entry)
            for call in message.tool_calls:
                self.seen.update(call.seen or ())

    @property
    def answer(self) -> Message:
        assert self.running is not None, "no generation is running"
        return self.running

    @property
    def status(self) -> Status:
        if self.running is None:
            return "merging" if self.merging else self.conversation.status
        phase = self.phase and self.phase.phase
        return phase if phase == "waiting_lock" or phase == "waiting_user" else "running"

    @property
    def unsealed(self) -> list[Text]:
        """The text of the reply that is streaming, which is not in the transcript yet."""
        return [event for event in self.answer.timeline[self._sealed :] if isinstance(event, Text)]

    def index_of(self, generation_id: str) -> int | None:
        """Where a turn's first message stands."""
        messages = self.conversation.messages
        return next((i for i, message in enumerate(messages) if message.generation_id == generation_id), None)

    def apply(self, record: journal.Record | ev.Event) -> None:
        conversation = self.conversation
        match record:
            case ev.Delta():
                timeline = self.answer.timeline
                if timeline and isinstance(last := timeline[-1], Text) and last.id == record.event_id:
                    last.content += record.content
                else:
                    timeline.append(Text(record.event_id, record.event_type, record.content))
            case ev.Reset():
                self.answer.timeline = [e for e in self.answer.timeline if e.id not in record.event_ids]
            case ev.TextCut():
                for text in self.unsealed:
                    text.cut |= text.id == record.event_id
            case ev.ToolGroupAdded():
                self._seal(tuple(Call(c.tool_call_id, c.tool_name, c.arguments) for c in record.tool_calls))
                self.answer.timeline.append(record.event)
                self._awaited = dict.fromkeys(call.tool_call_id for call in record.tool_calls)
                self.answer.tool_calls += map(evolve, record.tool_calls)
            case ev.SubagentEvent():
                self._apply_to_subagent(record)
            case journal.SubagentRecord():
                self.subagents[record.subagent_id].apply(record.record)
            case ev.ConfirmationRequired() if not record.tool_calls[0].subagent_id:
                for asked in record.tool_calls:
                    question = Question(*(getattr(asked, field.name) for field in fields(Question)))
                    self._move(asked.id, "awaiting_confirmation").question = question
            case ev.ToolCallMoved():
                self._move(record.tool_call_id, record.status).access = record.access
            case ev.ToolOutput():
                call = self._call(record.tool_call_id)
                call.output = (call.output + record.content)[-LIVE_OUTPUT_LENGTH:]
            case ev.ToolCallResult():
                self._finish_call(record)
            case ev.UsageReported():
                self.answer.usage = (self.answer.usage or Usage()) + record.usage
                conversation.usage += record.usage
                if record.purpose == "primary" and record.usage.input_tokens:
                    conversation.context_tokens = record.usage.input_tokens
            case ev.PhaseChanged():
                self.phase = None if record.phase == "working" else record
            case ev.ContextGathered():
                self.answer.context += record.items
            case ev.NoticeAdded():
                self.answer.notices += (record.notice,)
            case journal.Told():
                self._seal()
                self._append(record.entry)
                conversation.notes = conversation.notes[record.notes :]
            case journal.Reasoned():
                self._unsealed_details = record.details
            case journal.Withheld():
                self._withhold()
            case ev.GenerationAccepted():
                self._begin(record)
            case ev.StreamDone() | ev.StreamError():
                self._end(record)
            case journal.PromptQueued():
                self._enqueue(record.prompt)
            case journal.PromptRemoved():
                self._dequeue(record.client_request_id)
            case journal.QueueHeld():
                conversation.queue = [
                    evolve(prompt, held=record.held, editing=prompt.editing and record.held)
                    for prompt in conversation.queue
                ]
            case journal.Marked():
                conversation.unread = record.unread
            case journal.Allowed():
                conversation.allowed += (record.rule,)
            case journal.Revoked():
                conversation.allowed = tuple(rule for rule in conversation.allowed if rule != record.rule)
            case journal.Noted():
                conversation.notes += (record.note,)
            case ev.CheckoutChanged():
                conversation.checkout = record.checkout
            case ev.MergeProgress():
                self.merging = None if record.phase == "done" else record
            case ev.ConversationUpdated():
                self._update(record)
            case ev.ConversationRewound():
                self._rewind(record)
            case ev.UndoChanged():
                self._undo(record)

    # The queue

    def _enqueue(self, prompt: Prompt) -> None:
        conversation = self.conversation
        ids = [queued.client_request_id for queued in conversation.queue]
        if prompt.client_request_id in ids:
            conversation.queue[ids.index(prompt.client_request_id)] = prompt
        else:
            conversation.queue.append(prompt)
            conversation.queue.sort(key=lambda queued: not (queued.task == "guide" or queued.replacing))
        conversation.title = conversation.title or title_of(prompt.text)
        conversation.updated_at = max(conversation.updated_at, prompt.queued_at)

    def _dequeue(self, client_request_id: str) -> None:
        queue = self.conversation.queue
        queue[:] = [prompt for prompt in queue if prompt.client_request_id != client_request_id]

    # A turn

    def _begin(self, accepted: ev.GenerationAccepted) -> None:
        assert self.running is None, "a conversation runs one generation at a time"
        self._dequeue(accepted.client_request_id)
        self._sealed = 0
        self.running = Message(
            accepted.answer_id,
            "assistant",
            "",
            accepted.prompt.created_at,
            accepted.generation_id,
            generation_status="running",
            planned=accepted.settings.mode == "plan",
        )
        self.conversation.messages += [accepted.prompt, self.running]
        self.conversation.model = accepted.settings.model or self.conversation.model
        self.conversation.last_mode = accepted.settings.mode

    def _end(self, terminal: ev.Terminal) -> None:
        self._seal()
        answer = self.answer
        if isinstance(terminal, ev.StreamError):
            answer.generation_status = "error"
            answer.error, answer.error_code = terminal.error, terminal.code
            answer.error_cause = terminal.cause
        else:
            answer.generation_status = terminal.status
            answer.generation_stop_reason = terminal.reason
        answer.content = "\n\n".join(
            e.content for e in rejoined(answer.timeline) if isinstance(e, Text) and e.type == "content"
        )
        self.conversation.updated_at = terminal.at
        self.running = self.phase = None
        self.subagents = {}

    def _apply_to_subagent(self, record: ev.SubagentEvent) -> None:
        if not isinstance(record.event, ev.GenerationAccepted):
            self.subagents[record.subagent_id].apply(record.event)
            return
        blank = evolve(self.conversation, messages=[], queue=[], notes=(), usage=Usage(), context_tokens=0)
        subagent = self.subagents[record.subagent_id] = State(blank)
        subagent.apply(record.event)
        self.answer.subagents += (subagent.answer,)

    def _call(self, call_id: str) -> ToolCall:
        return next(call for call in reversed(self.answer.tool_calls) if call.tool_call_id == call_id)

    def _move(self, call_id: str, status: ToolStatus) -> ToolCall:
        call = self._call(call_id)
        call.status = move(call.status, status)
        call.question, call.output = None, ""
        return call

    def _finish_call(self, result: ev.ToolCallResult) -> None:
        call = self._move(result.tool_call_id, result.status)
        call.result, call.is_error = result.result, result.status == "error"
        call.changes, call.seen = result.changes, result.seen
        self.seen.update(result.seen or ())
        self._append_in_order(
            Entry("tool", result.result, call_id=call.tool_call_id, attachments=result.images)
        )

    # The transcript

    def _seal(self, calls: tuple[Call, ...] = ()) -> None:
        """Close the reply that was streaming, whole or cut short, as one entry."""
        texts = self.unsealed
        self._sealed = len(self.answer.timeline)
        details, self._unsealed_details = self._unsealed_details, None

        def joined(kind: TextKind) -> str:
            return "".join(text.content for text in texts if text.type == kind)

        if texts or calls:
            self._append(
                Entry("assistant", joined("content"), joined("reasoning"), calls, reasoning_details=details)
            )

    def _append_in_order(self, result: Entry) -> None:
        """Calls that overlap end in any order. A result waits for those of the calls before it."""
        self._awaited[result.call_id] = result
        while first := next(iter(self._awaited.values()), None):
            self._append(first)
            del self._awaited[first.call_id]

    def _append(self, entry: Entry) -> None:
        self.answer.transcript.append(entry)
        self._show(entry)
        if entry.keeps is None:
            self.conversation.context_tokens += entry_tokens(entry)
        else:
            self.recount()

    def _show(self, entry: Entry) -> None:
        if entry.keeps is None:
            self.view.append(entry)
            self.told.update(entry.sources or ())
        else:
            self.view = [entry, *self.view[len(self.view) - entry.keeps :]]
            self.told = {key: digest for kept in self.view for key, digest in (kept.sources or {}).items()}

    def recount(self) -> None:
        self.conversation.context_tokens = sum(map(entry_tokens, self.view))

    def _withhold(self) -> None:
        messages = self.conversation.messages
        newest_first = (
            (index, position)
            for index in reversed(range(len(messages)))
            for position in reversed(range(len(messages[index].transcript)))
        )
        for index, position in newest_first:
            entry = messages[index].transcript[position]
            if entry.role == "assistant":
                break
            transcript = self._to_change(index).transcript
            if entry.keeps is None:
                # Its sources stay, so that the same context is not gathered and refused again.
                transcript[position] = evolve(entry, content=WITHHELD, attachments=())
            else:
                # A summary may quote what was refused. Without it, all that it stood for is back.
                del transcript[position]
        self._derive()
        self.recount()

    def _to_change(self, index: int) -> Message:
        """A message of a finished turn is replaced by a copy first, since the store may share it."""
        messages = self.conversation.messages
        if messages[index] is not self.running:
            messages[index] = evolve(messages[index], transcript=list(messages[index].transcript))
        self.unchanged = min(self.unchanged, index)
        return messages[index]

    # Between turns

    def _update(self, update: ev.ConversationUpdated) -> None:
        conversation = self.conversation
        conversation.title = update.title or conversation.title
        if update.choices and update.choices.mode != conversation.choices.mode:
            conversation.last_mode = None
        conversation.choices = update.choices or conversation.choices
        if update.binding is not None:
            moved = Rebinding(conversation.workspace_uri, update.binding.uri, update.at)
            conversation.workspace_rebindings = (*conversation.workspace_rebindings[-99:], moved)
            conversation.workspace_binding, conversation.workspace_uri = update.binding, update.binding.uri

    def _rewind(self, rewound: ev.ConversationRewound) -> None:
        conversation = self.conversation
        messages, index = conversation.messages, self.index_of(rewound.generation_id)
        assert index is not None
        dropped = [call for message in messages[index:] if not message.undone for call in message.tool_calls]
        if paths := sorted({change.path for call in dropped for change in call.changes}):
            self._note("An earlier attempt, no longer shown, left changes in", paths)
        turns = _dropped_turns(messages[index:], rewound.trash_id)
        conversation.dropped = (*conversation.dropped, *turns)[-DROPPED_TURNS:]
        # A title that quotes the first prompt must not outlast it.
        if index == 0 and conversation.title == title_of(messages[0].content):
            retries = (p for p in conversation.queue if p.replacing == rewound.generation_id and not p.held)
            conversation.title = next((title_of(retry.text) for retry in retries), conversation.title)
        del messages[index:]
        self.unchanged = min(self.unchanged, index)
        self._derive()
        self.recount()

    def _undo(self, undo: ev.UndoChanged) -> None:
        undone = undo.undone and not undo.in_part
        for index, message in enumerate(self.conversation.messages):
            if message.generation_id == undo.generation_id and message.role == "assistant":
                self._to_change(index).undone = undone
        self.conversation.dropped = tuple(
            evolve(turn, undone=undone) if turn.generation_id == undo.generation_id else turn
            for turn in self.conversation.dropped
        )
        what = "only these hunks of earlier changes" if undo.hunks else "an earlier turn's changes to"
        self._note(f"The user {'undid' if undo.undone else 'restored'} {what}", [*undo.hunks] or undo.paths)

    def _note(self, what: str, paths: list[str]) -> None:
        note = f"{what}: {first_of(paths, 50)}. Read them again before relying on them."
        # One undo may span many turns.
        if self.conversation.notes[-1:] != (note,):
            self.conversation.notes += (note,)


def title_of(prompt: str) -> str:
    return " ".join(prompt[:1000].split())[:TITLE_LENGTH]


def _dropped_turns(messages: list[Message], trash_id: str) -> list[DroppedTurn]:
    request_ids = {m.generation_id: m.client_request_id for m in messages if m.role == "user"}
    return [
        DroppedTurn(
            answer.generation_id,
            request_ids.get(answer.generation_id, ""),
            trash_id,
            any(call.changes for call in answer.tool_calls),
            answer.undone,
        )
        for answer in messages
        if answer.role == "assistant"
    ]
