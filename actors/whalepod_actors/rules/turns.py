"""How prompts enter a conversation, and how turns begin and end."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, cast
from uuid import uuid4

from attrs import evolve

from whalepod_protocol import events, journal
from whalepod_protocol.checkouts import CheckoutState
from whalepod_protocol.copies import detached
from whalepod_protocol.errors import Busy, InvalidInput, NotFound
from whalepod_protocol.fold import WITHHELD, State
from whalepod_protocol.history import Conversation, DroppedTurn, Message, Prompt, Unread
from whalepod_protocol.lifecycle import TOOL_CALL
from whalepod_protocol.looks import Look
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.text import clip
from whalepod_protocol.timeline import ToolCall, ToolGroup
from whalepod_protocol.transcript import Call, Entry
from whalepod_protocol.usage import Usage

from ..ports.tools import ToolResult
from ..ports.workspace import TurnFacts
from . import links, notes
from .handback import handback
from .seen import Seen

MAX_PROMPT_LENGTH = 2_000_000
MAX_ATTACHMENTS = 100
MAX_QUEUE = 200
MAX_EARLIER_PROMPTS = 8
MAX_EARLIER_PROMPT_LENGTH = 1_500

# The queue


def has_request(state: State, client_request_id: str) -> bool:
    conversation = state.conversation
    known: list[Prompt | Message | DroppedTurn] = [
        *conversation.queue,
        *conversation.messages,
        *conversation.dropped,
    ]
    return any(each.client_request_id == client_request_id for each in known)


def position_of(state: State, client_request_id: str) -> int:
    ids = [prompt.client_request_id for prompt in state.conversation.queue]
    return ids.index(client_request_id) + 1 if client_request_id in ids else 0


def admit(state: State, prompt: Prompt, seen: Seen | None, *, steerable: bool) -> Prompt:
    """The prompt as it is to be queued, or the reason why not."""
    messages = state.conversation.messages
    if len(state.conversation.queue) >= MAX_QUEUE:
        raise InvalidInput(f"This conversation already has {MAX_QUEUE} prompts waiting.").coded(
            "queue_full", most=MAX_QUEUE
        )
    if prompt.replacing is not None:
        old, *later = messages[finished_turn(state, prompt.replacing) :]
        if any(queued.replacing and not queued.held for queued in state.conversation.queue):
            raise Busy("A retry is already waiting in this conversation.").coded("already_waiting")
        if seen and not seen.covers([m.generation_id for m in later if m.generation_id != old.generation_id]):
            raise Busy(
                "This would drop a turn that was made elsewhere. Load the conversation again first."
            ).coded("unseen_turn")
        prompt = evolve(prompt, attachments=old.attachments, last_generation_id=messages[-1].generation_id)
        if not prompt.text:
            prompt = evolve(
                prompt, text=old.content, task=old.task, source_generation_id=old.source_generation_id
            )
    elif prompt.task == "guide" and not (
        steerable and messages[-1].generation_id == prompt.source_generation_id
    ):
        prompt = evolve(prompt, task=None, source_generation_id=None)
    elif prompt.task == "continue":
        finished_turn(state, prompt.source_generation_id or "")
        if (
            messages[-1].generation_id != prompt.source_generation_id
            or messages[-1].generation_status == "completed"
        ):
            raise InvalidInput("Only the last turn can be continued, and only if it did not complete.").coded(
                "not_continuable"
            )
        if any(queued.task == "continue" and not queued.held for queued in state.conversation.queue):
            raise InvalidInput("That turn is already waiting to be continued.").coded("already_waiting")
    return _checked(prompt)


def edit_queued(state: State, client_request_id: str, text: str | None) -> journal.QueueRecord:
    position = position_of(state, client_request_id)
    if not position:
        raise NotFound("That prompt is no longer queued.").coded("not_queued")
    if text is None:
        return journal.PromptRemoved(client_request_id)
    return journal.PromptQueued(_checked(evolve(state.conversation.queue[position - 1], text=text)))


def hold_queued(state: State, client_request_ids: frozenset[str], held: bool) -> list[journal.PromptQueued]:
    return [
        journal.PromptQueued(evolve(prompt, editing=held))
        for prompt in state.conversation.queue
        if prompt.client_request_id in client_request_ids and prompt.editing != held
    ]


def release_draft(state: State, sent_again: Prompt) -> journal.PromptQueued | None:
    """A held prompt that is sent again under its own id is meant to run. It has not started, so only once."""
    for draft in state.conversation.queue:
        if draft.held and draft.client_request_id == sent_again.client_request_id:
            return journal.PromptQueued(
                _checked(evolve(draft, text=sent_again.text or draft.text, held=False, editing=False))
            )
    return None


def _checked(prompt: Prompt) -> Prompt:
    if not prompt.text.strip() and not prompt.attachments:
        raise InvalidInput("The prompt is empty.").coded("empty_prompt")
    if len(prompt.text) + sum(len(each.text or "") for each in prompt.attachments) > MAX_PROMPT_LENGTH:
        raise InvalidInput(
            f"A prompt may have {MAX_PROMPT_LENGTH:,} characters. Put the text in a file and name that."
        ).coded("long_prompt", most=MAX_PROMPT_LENGTH)
    if len(prompt.attachments) > MAX_ATTACHMENTS:
        raise InvalidInput(f"A prompt may have {MAX_ATTACHMENTS} attachments.").coded(
            "many_attachments", most=MAX_ATTACHMENTS
        )
    return prompt


def waiting_since(prompt: Prompt) -> int:
    """Guidance goes on with a turn that had a slot already, so it counts as older than all that waits."""
    return 0 if prompt.task == "guide" else prompt.queued_at


# A turn's start


def still_rewinds(state: State, prompt: Prompt) -> bool:
    """A retry that another turn has overtaken is an ordinary turn: no one agreed to drop that one."""
    last = state.conversation.messages[-1:]
    return prompt.replacing is not None and [m.generation_id for m in last] == [prompt.last_generation_id]


def acceptance(
    state: State, prompt: Prompt, generation_id: str, settings: Settings, now: int
) -> events.GenerationAccepted:
    task, source = prompt.task, prompt.source_generation_id
    # The link is verified now: the turn may have completed in the instant before it was to be interrupted.
    if task == "guide" and not any(
        message.generation_id == source and message.generation_status == "interrupted"
        for message in state.conversation.messages
    ):
        task = source = None
    if task == "continue" and state.index_of(source or "") is None:  # A retry has dropped it.
        task = source = None
    asked = Message(
        str(uuid4()),
        "user",
        prompt.text,
        now,
        generation_id,
        prompt.client_request_id,
        prompt.attachments,
        task,
        source,
    )
    in_force = Choices(settings.model, settings.effort, settings.mode)
    return events.GenerationAccepted(
        state.conversation.id, generation_id, prompt.client_request_id, asked, str(uuid4()), in_force
    )


def facts_of(state: State, settings: Settings) -> TurnFacts:
    conversation = state.conversation
    return TurnFacts(
        conversation.id,
        state.answer.generation_id,
        conversation.working_binding,
        settings,
        conversation.private,
        seen=lambda path: state.seen.get(path),
        images=[
            each for message in conversation.messages for each in message.attachments if each.kind == "image"
        ],
        mentioned=lambda url: links.mentioned(conversation.messages, url),
        linked=lambda url: links.linked(conversation.messages, url),
        was_told=lambda key: key in state.told,
        was_shown=lambda text: _was_shown(conversation, text),
        title=conversation.title,
    )


def _was_shown(conversation: Conversation, text: str) -> bool:
    entries = (entry for message in conversation.messages for entry in message.transcript)
    shown = sum(entry.content.count(text) for entry in entries if entry.role != "assistant")
    return shown > conversation.messages[-2].content.count(text)


def task_of(messages: Sequence[Message]) -> str:
    """The user's words behind the running turn, with those of the turns that it guides or continues."""
    return "\n\n".join(prompt.content for prompt in reversed(_prompts_of_task(messages)))


def earlier_prompts(messages: Sequence[Message]) -> list[str]:
    """The user's latest words that are not in `task_of`, oldest first."""
    task = {prompt.generation_id for prompt in _prompts_of_task(messages)}
    earlier = (
        clip(message.content, MAX_EARLIER_PROMPT_LENGTH)
        for message in _sendable_prompts(messages)
        if message.generation_id not in task and message.task in (None, "guide")
    )
    return list(islice(earlier, MAX_EARLIER_PROMPTS))[::-1]


def _sendable_prompts(messages: Sequence[Message]) -> Iterator[Message]:
    """Newest first. What is kept from the model goes to no reviewer either."""
    for answer, prompt in pairwise(reversed(messages)):
        if prompt.role == "user" and not is_withheld(answer):
            yield prompt


def is_withheld(answer: Message) -> bool:
    """Whether its prompt is kept from the model, by a hook or for the provider's filter."""
    return bool(answer.transcript) and answer.transcript[0].content in (WITHHELD, notes.NOT_CLEARED)


def _prompts_of_task(messages: Sequence[Message]) -> list[Message]:
    """Newest first."""
    prompts, wanted = [], messages[-1].generation_id
    for message in _sendable_prompts(messages):
        if message.generation_id == wanted:
            prompts.append(message)
            if message.source_generation_id is None:
                break
            wanted = message.source_generation_id
    return prompts


def tool_group(
    ids: tuple[str, str], round_number: int, calls: Sequence[Call], look: Callable[[str], Look]
) -> events.ToolGroupAdded:
    group = ToolGroup(str(uuid4()), round_number, [call.id for call in calls])
    return events.ToolGroupAdded(
        *ids,
        group,
        [ToolCall(c.id, c.name, c.arguments, round_number, **look(c.name)._asdict()) for c in calls],
    )


# A turn's end


def loose_ends(state: State) -> list[journal.Record]:
    """What leaves the transcript valid wherever a turn was cut: its prompt, and a result for each call."""
    prompt, answer = state.conversation.messages[-2:]
    if not answer.transcript and prompt.task != "compact":
        return [journal.Told(Entry("user", prompt.content, attachments=prompt.attachments))]
    ids = (state.conversation.id, answer.generation_id)
    records: list[journal.Record] = []
    for call in (call for call in answer.tool_calls if call.status in TOOL_CALL):
        result = ToolResult(notes.MAY_HAVE_RUN if call.status == "running" else notes.NOT_STARTED)
        if subagent := state.subagents.get(call.tool_call_id):
            if subagent.running:
                cut = events.StreamDone(*ids, "interrupted", subagent.running.created_at, "shutdown")
                records += (of_subagent(ids, call.tool_call_id, end) for end in (*loose_ends(subagent), cut))
            result = handback(subagent.conversation.messages[-1])
        elif call.kind == "delegate":
            result = handback(None)
        records.append(
            events.ToolCallResult(
                *ids, call.tool_call_id, call.tool_name, "cancelled", result.text, result.changes
            )
        )
    return records


def of_subagent(ids: tuple[str, str], subagent_id: str, record: Any) -> Any:
    """A subagent's record, as one of the turn."""
    if isinstance(record, journal.PrivateRecord):
        return journal.SubagentRecord(subagent_id, cast(Any, record))
    return events.SubagentEvent(*ids, subagent_id, record)


def mark_for(terminal: events.Terminal) -> Unread | None:
    """Whoever stopped or guided a turn knows of it."""
    if isinstance(terminal, events.StreamError):
        return "error"
    if terminal.status == "completed":
        return "completed"
    return "interrupted" if terminal.reason == "shutdown" else None


def would_repeat(terminal: events.Terminal) -> bool:
    """Whether every later prompt must fail in the same way, until a person has done something about it."""
    return isinstance(terminal, events.StreamError) and terminal.code in ("no_key", "bad_key", "no_balance")


# Earlier turns


def finished_turn(state: State, generation_id: str) -> int:
    """The index of its first message."""
    index = state.index_of(generation_id) if generation_id else None
    if index is None:
        raise NotFound("This conversation has no such turn.").coded("no_turn")
    if state.running and state.running.generation_id == generation_id:
        raise Busy("That turn is still running. Stop it first.").coded("stop_first")
    return index


def check_undoable(state: State, generation_id: str) -> None:
    if not any(turn.generation_id == generation_id for turn in state.conversation.dropped):
        finished_turn(state, generation_id)


def as_new(copy: Conversation) -> Conversation:
    """Its turns, as a conversation of their own. What was queued, spent or allowed stays behind."""
    checkout = copy.checkout and CheckoutState()
    return evolve(
        copy, id=str(uuid4()), checkout=checkout, queue=[], usage=Usage(), allowed=(), dropped=(), unread=None
    )


def turns_before(state: State, before: str | None, *, with_running: bool = False) -> Conversation:
    """A copy with the finished turns before that one, or all of them. It shares nothing that can change."""
    messages = state.conversation.messages
    end = len(messages) - 2 * (state.running is not None) if before is None else state.index_of(before)
    if end is None:
        raise NotFound("This conversation has no such turn.").coded("no_turn")
    copies = [evolve(message, transcript=list(message.transcript)) for message in messages[:end]]
    if with_running:
        copies += map(detached, messages[end:])
    copy = State(evolve(state.conversation, messages=copies, queue=list(state.conversation.queue)))
    if len(copies) < len(messages):
        copy.recount()
    return copy.conversation
