"""What is put in front of the model besides tool results: the prompt, context and notes."""

from collections.abc import Sequence

from whalepod_protocol.events import ContextGathered
from whalepod_protocol.journal import Told
from whalepod_protocol.timeline import Notice, ToolCall
from whalepod_protocol.transcript import Entry

from ..ports.workspace import Context
from ..rules import notes
from ..run import Run


async def open_turn(run: Run, context_tokens: int | None = None) -> None:
    """One entry: notes, then context, then the user's words."""
    conversation = run.state.conversation
    prompt = conversation.messages[-2]
    previous = conversation.messages[-3] if len(conversation.messages) > 2 else None
    budget = run.budget.context if context_tokens is None else min(run.budget.context, context_tokens)
    context = await run.workbench.context(prompt.attachments, run.state.told, budget)
    _report(run, context)
    parts = [
        *map(notes.note, conversation.notes),
        _mode_note(run),
        context.text,
        notes.bridge(previous, prompt),
        prompt.content,
    ]
    sources = {**(context.sources or {}), "mode": run.mode}
    entry = Entry("user", "\n\n".join(filter(None, parts)), attachments=prompt.attachments, sources=sources)
    run.ledger.record(Told(entry, notes=len(conversation.notes)))


def pass_on(run: Run, advice: list[str]) -> None:
    """Tell the model what has come up since the last round, and empty `advice`."""
    if text := _mode_note(run):
        run.tell_model(text, {"mode": run.mode})
    while advice:
        text = advice.pop(0)
        run.notify(Notice("advised", text))
        run.tell_model(notes.advice(text))


async def follow_work(run: Run, calls: Sequence[ToolCall]) -> None:
    """Add the instructions of the folders that these calls have reached."""
    paths = [
        path for call in calls for path in (*(call.seen or ()), *(change.path for change in call.changes))
    ]
    if paths:
        _add(run, await run.workbench.context_near(paths, run.state.told, run.budget.context))


async def restate(run: Run) -> None:
    """After compaction, give again what standing context was summarised away."""
    _add(run, await run.workbench.context((), run.state.told, run.budget.context // 2))
    pass_on(run, [])


def _mode_note(run: Run) -> str:
    return notes.mode(run.mode) if run.mode != run.state.told.get("mode", "default") else ""


def _add(run: Run, context: Context) -> None:
    if context.text:
        _report(run, context)
        run.tell_model(context.text, context.sources)


def _report(run: Run, context: Context) -> None:
    if context.items:
        run.ledger.record(ContextGathered(*run.ids, context.items))
    for notice in context.notices:
        run.notify(notice)
