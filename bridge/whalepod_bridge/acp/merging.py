"""The slash commands of an isolated session."""

from collections.abc import Sequence

from whalepod_protocol.text import fenced

from ..merge_words import has_failed, lines_about
from . import shapes
from .session import AcpSession

_CHECK = {"hint": "a command that must pass first, if any"}
COMMANDS = [
    {"name": "merge", "description": "Bring this session's changes into the workspace", "input": _CHECK},
    {"name": "commit", "description": "Merge them as one commit", "input": _CHECK},
]


def command_in(blocks: Sequence[shapes.Block]) -> tuple[str, str] | None:
    """Its name, and what follows that."""
    name, _, rest = (getattr(blocks[0], "text", None) or "" if blocks else "").strip().partition(" ")
    return (name[1:], rest.strip()) if name in (f"/{each['name']}" for each in COMMANDS) else None


async def obey(session: AcpSession, name: str, check: str) -> None:
    report = await session.chat.merge(commit=name == "commit", check=check or None)
    headline, *rest = lines_about(report)
    parts = [headline, fenced("\n".join(rest)), fenced(report.output if has_failed(report) else "")]
    if report.status == "conflict" and report.obstacle in (None, "markers"):
        parts.append(f"To have the model resolve them, run `whalepod merge {session.id} --update`.")
    text = "\n\n".join(filter(None, parts))
    session.update("agent_message_chunk", {"content": {"type": "text", "text": text}})
