"""todo_write. The list is the call's own argument, so there is nothing to keep."""

from typing import Annotated, Any, get_args

from whalepod_actors.ports.tools import Action, Progress, ToolResult
from whalepod_protocol.codec import from_plain
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.timeline import Preview
from whalepod_protocol.todos import Todo, TodoStatus

from .builtin import builtin
from .context import ToolContext
from .shapes import Shape

MAX_TODOS = 50
MAX_LENGTH = 500


def _read(plain: Any) -> list[Todo]:
    todos = from_plain(plain, list[Todo])
    if len(todos) > MAX_TODOS or not all(todo.content.strip() for todo in todos):
        raise InvalidInput(f"give at most {MAX_TODOS} steps, each with its `content`")
    if any(len(todo.content) > MAX_LENGTH for todo in todos):
        raise InvalidInput(f"a step may have {MAX_LENGTH} characters")
    return todos


# Written out, since deriving it would load pydantic before every first request.
_FIELDS = {"content": {"type": "string"}, "status": {"type": "string", "enum": list(get_args(TodoStatus))}}
_STEP = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS)}
_TODOS = Shape({"type": "array", "items": _STEP}, _read)


@builtin(kind="todo", subject="todos")
async def todo_write(context: ToolContext, todos: Annotated[list[Todo], _TODOS]) -> Action:
    """Show the user a checklist for a long task. Send it whole each time, beside your other calls."""

    async def run(_: Progress) -> ToolResult:
        return ToolResult(f"{sum(todo.status == 'completed' for todo in todos)} of {len(todos)} done.")

    # Going back to an earlier list is a change, though the call and its result are as they were then.
    return Action("read", Preview("Update the checklist"), run, repeatable=True)
