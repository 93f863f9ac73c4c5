"""load_skill."""

from typing import Annotated

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from ..context.packing import block
from ..context.skill_pieces import BODY_KEY, file_of
from ..context.skills import FILE_NAME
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
        names = ", ".join(quote(key) for key, each in skills.items() if each.for_model)
        raise ToolError(f"There is no skill {quote(name)}. The skills are: {names or 'none'}.")
    skill = skills[name]
    if not skill.for_model and not context.turn.was_told(BODY_KEY + name):
        raise ToolError(f"Only the user can call that skill, with a prompt that starts with /{name}.")

    async def run(progress: Progress) -> ToolResult:
        bidding = "Follow this for the task at hand."
        piece = await trio.to_thread.run_sync(file_of, roots, skill, file, bidding)
        if piece.text is None:
            raise ToolError(f"Cannot read {quote(file)} of that skill: {piece.shortfall}.")
        return ToolResult(block(piece))

    return Action("read", Preview(f"Load the skill {name}"), run)
