"""The slash commands that Whalepod obeys itself, and the list of all that a session has."""

from collections.abc import Sequence

import trio

from whalepod import Chat, Closed, Runtime
from whalepod.ports import beside
from whalepod_protocol.events import Event, MergeProgress
from whalepod_protocol.skills import Skill
from whalepod_protocol.text import fenced, paragraphs

from ..merge_words import has_failed, lines_about, model_can_resolve
from . import shapes
from .rpc import Json

_CHECK = "a command that must pass first, if any"
_MERGING = [
    ("merge", "Bring this session's changes into the workspace", _CHECK),
    ("commit", "Merge them as one commit", _CHECK),
]
_STOP = ("stop", "Stop one subagent, while the turn goes on", "the number on its card")


def available(skills: Sequence[Skill], *, isolated: bool, delegating: bool) -> list[Json]:
    commands = [*(_MERGING if isolated else ()), *([_STOP] if delegating else ())]
    commands += [(each.name, each.description, each.argument_hint or "What to use it for") for each in skills]
    return [{"name": name, "description": text, "input": {"hint": hint}} for name, text, hint in commands]


def command_in(blocks: Sequence[shapes.Block]) -> tuple[str, str]:
    """The prompt's first word, and what follows that."""
    match blocks:
        case [shapes.TextBlock(text), *_] if words := text.split(maxsplit=1):
            return words[0], "".join(words[1:]).strip()
    return "", ""


async def merge(runtime: Runtime, chat: Chat, check: str, cancelled: trio.Event, *, commit: bool) -> str:
    """What to tell the user."""
    merge_id, begun = "", trio.Event()

    def note_id(event: Event) -> None:
        nonlocal merge_id
        if isinstance(event, MergeProgress) and event.conversation_id == chat.id:
            merge_id = event.merge_id
            begun.set()

    async def stop_when_cancelled() -> None:
        await cancelled.wait()
        await begun.wait()
        await chat.stop(merge_id)

    try:
        with runtime.events.listening(note_id):
            async with beside(stop_when_cancelled):
                report = await chat.merge(commit=commit, check=check or None)
    except Closed as stopped:
        return str(stopped)
    headline, *rest = lines_about(report)
    parts = [headline, fenced("\n".join(rest)), fenced(report.output if has_failed(report) else "")]
    if model_can_resolve(report):
        parts.append(f"To have the model resolve them, run `whalepod merge {chat.id} --update`.")
    return paragraphs(*parts)
