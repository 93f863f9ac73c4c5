"""What is put in front of the model besides tool results: the prompt, context and notes."""

from collections.abc import Sequence

from whalepod_protocol.events import ContextGathered
from whalepod_protocol.journal import Told
from whalepod_protocol.timeline import Notice, ToolCall
from whalepod_protocol.transcript import Entry

from ..assignment import Assignment
from ..ports.workspace import Context
from ..rules import notes


async def clear_prompt(turn: Assignment) -> str:
    """Put the prompt to the hooks, and give what they add to it."""
    if not (hooks := turn.workspace.hooks):
        return ""
    try:
        return await hooks.on_prompt(turn.prompt.text, turn.log.notify)
    except BaseException:
        # A turn that ends with no transcript is given its prompt, which the next request would carry.
        turn.log.tell_model(notes.NOT_CLEARED)
        raise


async def open_turn(
    turn: Assignment, context_tokens: int | None = None, forgotten: Sequence[Entry] = ()
) -> None:
    """One entry: notes, then context, then the user's words."""
    messages = turn.log.messages
    prompt, previous = messages[-2], messages[-3] if len(messages) > 2 else None
    budget = turn.budget.context if context_tokens is None else min(turn.budget.context, context_tokens)
    context = await turn.workspace.context(
        prompt.attachments, turn.log.told, budget, prompt.content, forgotten
    )
    _report(turn, context)
    parts = [
        *map(notes.note, turn.log.notes),
        _mode_note(turn),
        context.text,
        notes.bridge(previous, prompt),
        prompt.content,
    ]
    sources = {**(context.sources or {}), "mode": turn.mode()}
    entry = Entry("user", "\n\n".join(filter(None, parts)), attachments=prompt.attachments, sources=sources)
    turn.log.record(Told(entry, notes=len(turn.log.notes)))


def pass_on(turn: Assignment, advice: list[str]) -> None:
    """Tell the model what has come up since the last round, and empty `advice`."""
    if text := _mode_note(turn):
        turn.log.tell_model(text, {"mode": turn.mode()})
    while advice:
        text = advice.pop(0)
        turn.log.notify(Notice("advised", text))
        turn.log.tell_model(notes.advice(text))


async def follow_work(turn: Assignment, calls: Sequence[ToolCall]) -> None:
    """Add the instructions of the folders that these calls have reached."""
    paths = [
        path for call in calls for path in (*(call.seen or ()), *(change.path for change in call.changes))
    ]
    if paths:
        _add(turn, await turn.workspace.context_near(paths, turn.log.told, turn.budget.context))


async def restate(turn: Assignment, forgotten: Sequence[Entry]) -> None:
    """After compaction, give again what standing context was summarised away."""
    _add(turn, await turn.workspace.context((), turn.log.told, turn.budget.context // 2, "", forgotten))
    pass_on(turn, [])


def _mode_note(turn: Assignment) -> str:
    return notes.mode(turn.mode()) if turn.mode() != turn.log.told.get("mode", "default") else ""


def _add(turn: Assignment, context: Context) -> None:
    if context.text:
        _report(turn, context)
        turn.log.tell_model(context.text, context.sources)


def _report(turn: Assignment, context: Context) -> None:
    if context.items:
        turn.log.record(ContextGathered(*turn.log.ids, context.items))
    for notice in context.notices:
        turn.log.notify(notice)
