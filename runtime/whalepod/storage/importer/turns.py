"""An old conversation, played through the fold as if it were happening now.

That gives it a transcript by the same rule as any other, with one result for each call.
"""

from collections.abc import Iterator
from uuid import uuid4

from whalepod_protocol import events as ev
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation, Message
from whalepod_protocol.journal import Record, Told
from whalepod_protocol.settings import Choices
from whalepod_protocol.timeline import ContextItem, Text, TimelineEvent, ToolCall, ToolGroup
from whalepod_protocol.transcript import Entry
from whalepod_protocol.usage import Usage

from ...text.delimit import delimit
from .settings import current_model
from .source import OldCall, OldConversation, OldMessage

_LEFT_OPEN = "This call has no result: it was still open when the conversation was imported. It may have run."

Ids = tuple[str, str]
"""Of the conversation and the generation."""


def convert(old: OldConversation, conversation_id: str) -> Conversation:
    binding = old.workspace_binding
    conversation = Conversation(
        conversation_id, old.title, old.created_at, 0, current_model(old.model), binding.uri, binding
    )
    conversation.workspace_rebindings = old.workspace_rebindings
    state, turns = State(conversation), _turns(old.messages)
    summarised = _summarised(old, turns)
    taken: set[str] = set()
    for number, turn in enumerate(turns, 1):
        generation_id = turn[0].generation_id
        if not generation_id or generation_id in taken:
            generation_id = str(uuid4())
        taken.add(generation_id)
        summary = old.context_summary.content if old.context_summary and number == summarised else ""
        _play(state, (conversation_id, generation_id), turn, summary)
    conversation.updated_at = old.updated_at
    return conversation


def _turns(messages: list[OldMessage]) -> list[list[OldMessage]]:
    """Each starts with a user's message."""
    turns: list[list[OldMessage]] = []
    for message in messages:
        if message.role == "user":
            turns.append([message])
        elif turns:
            turns[-1].append(message)
        else:
            turns.append([OldMessage(str(uuid4()), "user", "", message.created_at), message])
    return turns


def _summarised(old: OldConversation, turns: list[list[OldMessage]]) -> int:
    """How many leading turns the extension had replaced with its summary."""
    covered = set(old.context_summary.covered_generation_ids if old.context_summary else ())
    return next((n for n, turn in enumerate(turns) if turn[0].generation_id not in covered), len(turns))


def _play(state: State, ids: Ids, turn: list[OldMessage], summary: str) -> None:
    asked, at = turn[0], turn[0].created_at or state.conversation.created_at
    answers = [message for message in turn if message.role == "assistant"]
    prompt = Message(asked.id, "user", asked.content, at, ids[1])
    answer_id = answers[0].id if answers else str(uuid4())
    state.apply(ev.GenerationAccepted(*ids, "", prompt, answer_id, Choices()))
    answer = state.answer
    for record in _prompt(ids, asked):
        state.apply(record)
    for old in answers:
        for record in _answer(ids, old, rounds=answer.tool_calls[-1].round if answer.tool_calls else 0):
            state.apply(record)
        answer.created_at = old.created_at or at
        if old.usage:
            answer.usage = (answer.usage or Usage()) + old.usage
            state.conversation.usage += old.usage
    if summary:
        state.apply(Told(Entry("user", delimit("summary of the conversation so far", summary), keeps=0)))
    state.apply(_outcome(ids, turn, answers[-1] if answers else None, at))
    state.conversation.messages += [
        Message(old.id, old.role, old.content, old.created_at or at, ids[1])
        for old in turn
        if old.role in ("tool", "context")
    ]


def _prompt(ids: Ids, asked: OldMessage) -> Iterator[Record]:
    names = [image.name for image in asked.image_attachments]
    lost = "".join(f"\n[The image {name!r} was attached here, and is no longer available.]" for name in names)
    yield Told(Entry("user", (asked.context_content or asked.content) + lost))
    items = (ContextItem("file", name, 0, "omitted", "Images are not imported.") for name in names)
    yield ev.ContextGathered(*ids, tuple(items))


def _answer(ids: Ids, old: OldMessage, rounds: int) -> Iterator[Record]:
    for event, calls in _events(old):
        if isinstance(event, Text):
            yield ev.Delta(*ids, event.id, event.type, event.content)
        elif calls:
            rounds += 1
            yield from _round(ids, event.id, rounds, calls)


def _events(old: OldMessage) -> list[tuple[TimelineEvent, list[OldCall]]]:
    """The timeline with each group's calls, and with whatever it had left out."""
    waiting = list(old.tool_calls)
    events: list[tuple[TimelineEvent, list[OldCall]]] = []
    for event in old.timeline:
        calls = []
        for call_id in () if isinstance(event, Text) else event.tool_call_ids:
            # An id may come again in a later round, and the calls are in order.
            if call := next((each for each in waiting if each.tool_call_id == call_id), None):
                waiting.remove(call)
                calls.append(call)
        events.append((event, calls))
    if waiting:
        events.insert(0, (ToolGroup(str(uuid4()), 1, []), waiting))
    if old.content and not any(event.type == "content" for event in old.timeline):
        events.append((Text(str(uuid4()), "content", old.content), []))
    return events


def _round(ids: Ids, event_id: str, number: int, calls: list[OldCall]) -> Iterator[Record]:
    by_id: dict[str, OldCall] = {}
    for call in calls:
        usable = call.tool_call_id and call.tool_call_id not in by_id
        by_id[call.tool_call_id if usable else str(uuid4())] = call
    added = [ToolCall(call_id, call.tool_name, call.arguments, number) for call_id, call in by_id.items()]
    yield ev.ToolGroupAdded(*ids, ToolGroup(event_id, number, list(by_id)), added)
    for call_id, call in by_id.items():
        yield ev.ToolCallMoved(*ids, call_id, "running")
        match call.status:
            case "pending" | "awaiting_confirmation" | "running":
                yield ev.ToolCallResult(*ids, call_id, call.tool_name, "cancelled", _LEFT_OPEN)
            case outcome:
                yield ev.ToolCallResult(*ids, call_id, call.tool_name, outcome, call.result or f"({outcome})")


def _outcome(ids: Ids, turn: list[OldMessage], answer: OldMessage | None, at: int) -> ev.Terminal:
    errors = [message.content for message in turn if message.role == "error"]
    status = (answer.generation_status or "completed") if answer else "interrupted"
    if errors or status == "error":
        return ev.StreamError(*ids, "\n".join(errors) or "This turn failed.", "internal", at)
    return ev.StreamDone(*ids, status, at, answer.generation_stop_reason if answer else None)
