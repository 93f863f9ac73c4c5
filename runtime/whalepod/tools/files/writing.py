"""The tools that change files, as the model is told of them. Their work is in `planning`."""

from typing import Annotated

from whalepod_actors.ports.tools import Action

from ..builtin import builtin
from ..context import ToolContext


@builtin(kind="create", subject="path")
async def create_file(context: ToolContext, path: str, content: str) -> Action:
    """Create a file and its folders, or overwrite one that you have read in full."""
    from . import planning

    return await planning.create_file(context, path, content)


@builtin(kind="edit", subject="path")
async def edit_file(
    context: ToolContext,
    path: str,
    search: Annotated[str, "Exact text, unique unless replaceAll"],
    replace: str,
    replace_all: bool = False,
) -> Action:
    """Replace text in a file. Its encoding and line endings are kept."""
    from . import planning

    return await planning.edit_file(context, path, search, replace, replace_all)


@builtin(kind="edit", subject="path")
async def apply_patch(context: ToolContext, path: str, diff: str) -> Action:
    """Apply a unified diff to one file, for several edits at once. A bare @@ with context lines will do."""
    from . import planning

    return await planning.apply_patch(context, path, diff)


@builtin(kind="move", subject="path")
async def move_file(context: ToolContext, path: str, to: str) -> Action:
    """Move or rename a file."""
    from . import planning

    return await planning.move_file(context, path, to)


@builtin(kind="delete", subject="path")
async def delete_file(context: ToolContext, path: str) -> Action:
    """Delete a file."""
    from . import planning

    return await planning.delete_file(context, path)
