"""Making room: a summary is appended to the transcript, and stands for most of what came before."""

from collections.abc import Sequence
from itertools import pairwise

from whalepod_protocol.codec import dumps
from whalepod_protocol.journal import Told
from whalepod_protocol.text import clip
from whalepod_protocol.timeline import Notice
from whalepod_protocol.todos import latest_todos
from whalepod_protocol.transcript import Entry, entry_tokens, estimate_tokens

from ..assignment import Assignment
from ..rules import notes
from ..rules.failure import TurnFailed
from ..rules.turns import is_withheld
from . import briefing
from .summaries import as_text, summarise_from_cache, summarise_in_pieces


async def make_room(turn: Assignment) -> None:
    if turn.log.context_tokens > turn.budget.compact_above and len(turn.log.view) > 1:
        await compact(turn)


async def compact(turn: Assignment, within: int | None = None) -> None:
    """By one summary, else by one made in pieces, and by trimming only if not even a piece fits.

    `within` is for a transcript that the server has refused as too long. A failure leaves the
    transcript as it was. The only `ModelError` is `content_refused`, as nothing else is worth a retry.
    """
    view, before = turn.log.view, turn.log.context_tokens
    if not view:
        return
    room = max(min(turn.budget.input, within or turn.budget.input) - _fixed_tokens(turn), 512)
    keeps = _tail_length(view, min(room, before) // 5, room * 3 // 4)
    # A prompt must reach the model whole: if it cannot stay, it is given again with less context.
    unanswered = _unanswered(turn)
    context_tokens = _room_beside_prompt(turn, room * 3 // 4) if keeps < unanswered else None
    if context_tokens is not None:
        keeps = 0
    older, tail = view[: len(view) - keeps], view[len(view) - keeps :]
    longest = min(room // 4, room * 7 // 8 - sum(map(entry_tokens, tail)))

    checklist = _checklist(turn, longest // 3)
    longest -= estimate_tokens(checklist)

    turn.log.enter("compacting")
    summary = "Nothing has been done yet." if unanswered == len(view) else None
    if summary is None and within is None:
        summary = await summarise_from_cache(turn, longest)
    summary = summary or await summarise_in_pieces(turn, older, room // 2, longest)
    text = "\n\n".join(
        [
            notes.note("The conversation was too long, and has been shortened. Go on with the open task."),
            f"<user-said>\n{_users_words(turn, room // 8)}\n</user-said>",
            f"<summary>\n{summary or _within(_trimmed(older), longest)}\n</summary>",
        ]
    )
    turn.log.record(Told(Entry("user", text + checklist, keeps=keeps)))
    sizes = f"from about {before:,} to {turn.log.context_tokens:,} tokens"
    turn.log.notify(
        Notice("compacted", f"Context summarised, {sizes}.")
        if summary
        else Notice("trimmed", f"The window has no room for a summary, so context was trimmed {sizes}.")
    )
    if context_tokens is None:
        await briefing.restate(turn, older)
    else:
        await briefing.open_turn(turn, context_tokens, older)
    turn.log.enter("working")


def _unanswered(turn: Assignment) -> int:
    """How many entries in view are this turn's prompt and what came with it, if no reply has followed."""
    own = turn.log.answer.transcript
    if any(entry.role == "assistant" for entry in own):
        return 0
    return sum(entry.keeps is None and entry in own for entry in turn.log.view)


def _room_beside_prompt(turn: Assignment, room: int) -> int:
    """Fails the turn if there is none: an answer to part of a prompt would pass for a real one."""
    prompt = turn.log.messages[-2]
    files = tuple(each for each in prompt.attachments if each.kind != "path")
    if (left := room - entry_tokens(Entry("user", prompt.content, attachments=files))) >= 0:
        return left
    # The user may well restart the server with a larger window, and try again.
    turn.gateway().forget_window(turn.settings.model)
    advice = "Attach less, or shorten it" if files else "Shorten it, or put the text in a file"
    raise TurnFailed("context_overflow", f"This prompt does not fit the model's window. {advice}.").coded(
        "prompt_overflow"
    )


def _fixed_tokens(turn: Assignment) -> int:
    """What every request carries besides the transcript."""
    specs = dumps([tuple(tool.spec) for tool in turn.workspace.tools.values()])
    return len(specs) // 3 + estimate_tokens(turn.workspace.system_prompt)


def _tail_length(view: Sequence[Entry], wanted: int, most: int) -> int:
    """How many entries stay as they are. A result is never parted from its call."""
    keeps = tokens = 0
    for length in range(1, len(view)):
        tokens += entry_tokens(view[-length])
        if tokens > (wanted if keeps else most):
            break
        if view[-length].role != "tool":
            keeps = length
    return keeps


def _trimmed(entries: Sequence[Entry]) -> str:
    """What was said and done, without results. An earlier summary comes first."""
    return "\n".join(
        e.content if e.keeps is not None else clip(as_text(e), 400) for e in entries if e.role != "tool"
    )


def _users_words(turn: Assignment, tokens: int) -> str:
    """The latest prompts that fit, word for word, and some of the first, which tends to set the task."""
    first, *rest = [
        prompt.content
        for prompt, answer in pairwise(turn.log.messages)
        if prompt.role == "user" and prompt.task not in ("continue", "compact") and not is_withheld(answer)
    ] or [""]
    words = [_within(first, tokens // 4 if rest else tokens)]
    tokens -= estimate_tokens(words[0])
    for text in reversed(rest):
        if tokens <= 0:
            break
        words.insert(1, _within(text, tokens))
        tokens -= estimate_tokens(text) + 2
    return "\n---\n".join(words)


def _checklist(turn: Assignment, tokens: int) -> str:
    """The model's todo list, while any of it is open."""
    todos = latest_todos(turn.log.messages)
    if all(todo.status == "completed" for todo in todos):
        return ""
    lines = "\n".join(f"{todo.status}: {todo.content}" for todo in todos)
    return f"\n\n<todos>\n{_within(lines, tokens)}\n</todos>"


def _within(text: str, tokens: int) -> str:
    return clip(text, len(text) * tokens // max(estimate_tokens(text), tokens, 1))
