"""The model's checklist. It is the argument of the latest `todo_write` that completed, and no more."""

from collections.abc import Iterable, Sequence
from typing import Literal

from .classes import frozen
from .codec import decode
from .errors import InvalidInput
from .history import Message
from .timeline import ToolCall

TodoStatus = Literal["pending", "in_progress", "completed"]

_BOXES: dict[TodoStatus, str] = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


@frozen
class Todo:
    content: str
    status: TodoStatus

    @property
    def line(self) -> str:
        """As plain text, such as `[x] Run the tests`."""
        return f"{_BOXES[self.status]} {' '.join(self.content.split())}"


@frozen
class _Arguments:
    todos: list[Todo]


def todos_of(call: ToolCall) -> list[Todo] | None:
    """The list that this call sets once it has completed. None for any other tool's, or a malformed one."""
    try:
        return decode(call.arguments, _Arguments).todos if call.kind == "todo" else None
    except InvalidInput:
        return None


def latest_todos(messages: Sequence[Message]) -> list[Todo]:
    calls: Iterable[ToolCall] = (call for each in reversed(messages) for call in reversed(each.tool_calls))
    lists = (todos_of(call) for call in calls if call.status == "completed")
    return next((todos for todos in lists if todos is not None), [])
