"""subagent. The actors run it: this only says what is asked."""

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from .builtin import builtin
from .context import ToolContext


@builtin(kind="delegate", subject="description")
async def subagent(context: ToolContext, description: str, prompt: str, write: bool = False) -> Action:
    """Give a big task to an agent that sees only `prompt`. Several run at once. Read-only unless `write`."""
    if not prompt.strip():
        raise ToolError("The prompt is empty. It is all that the subagent learns of its task.")

    async def run(progress: Progress) -> ToolResult:
        return await progress.delegate(prompt)

    return Action("read", Preview(description), run, repeatable=True, subagent="writes" if write else "reads")
