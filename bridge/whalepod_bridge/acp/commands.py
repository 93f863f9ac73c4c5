"""The slash commands that Whalepod obeys itself, and the list of all that a session has."""

from collections.abc import Sequence

from whalepod import Chat
from whalepod_protocol.skills import Skill
from whalepod_protocol.text import fenced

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
    name, _, rest = (getattr(blocks[0], "text", None) or "" if blocks else "").strip().partition(" ")
    return name, rest.strip()


async def merge(chat: Chat, check: str, *, commit: bool) -> str:
    """What to tell the user."""
    report = await chat.merge(commit=commit, check=check or None)
    headline, *rest = lines_about(report)
    parts = [headline, fenced("\n".join(rest)), fenced(report.output if has_failed(report) else "")]
    if model_can_resolve(report):
        parts.append(f"To have the model resolve them, run `whalepod merge {chat.id} --update`.")
    return "\n\n".join(filter(None, parts))
