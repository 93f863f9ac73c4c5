"""load_skill."""

from typing import Annotated

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from ..context.packing import Piece, block
from ..context.skills import FILE_NAME, KEY, read_skill
from ..text.delimit import quote
from .builtin import builtin
from .context import ToolContext


@builtin(kind="consult", subject="name", offered=lambda context: context.skills)
async def load_skill(
    context: ToolContext,
    name: str,
    file: Annotated[str, "Another file in the skill's folder"] = FILE_NAME,
) -> Action:
    """Read a skill's instructions."""
    roots, skills = context.roots, context.skills
    if name not in skills:
        raise ToolError(f"There is no skill {quote(name)}. The skills are: {', '.join(map(quote, skills))}.")
    skill = skills[name]

    async def run(progress: Progress) -> ToolResult:
        text, shortfall = await trio.to_thread.run_sync(read_skill, roots, skill, file)
        if text is None:
            raise ToolError(f"Cannot read {quote(file)} of that skill: {shortfall}.")
        folder = quote(roots.shown(skill.folder) or str(skill.folder))
        preface = f"Follow this for the task at hand. The skill's files are in {folder}."
        return ToolResult(block(Piece("skills", KEY, f"{name}/{file}", text, shortfall, preface)))

    return Action("read", Preview(f"Load the skill {name}"), run)
