"""The states of a tool call, with the moves that are allowed, and of a generation, which only ends."""

from collections.abc import Mapping
from typing import Literal

ToolOutcome = Literal["completed", "rejected", "cancelled", "error"]
ToolStatus = Literal["pending", "awaiting_confirmation", "running", ToolOutcome]

TOOL_CALL: Mapping[ToolStatus, set[ToolStatus]] = {
    "pending": {"awaiting_confirmation", "running", "rejected", "cancelled", "error"},
    # An approved call is pending again while it waits for the write lock.
    "awaiting_confirmation": {"pending", "cancelled", "error"},
    # `rejected`: a read turned out to repeat one that the model still has.
    "running": {"completed", "rejected", "cancelled", "error"},
}

GenerationOutcome = Literal["completed", "cancelled", "interrupted", "error"]
GenerationStatus = Literal["running", GenerationOutcome]

StopReason = Literal[
    "user_cancelled", "steered", "shutdown", "deleted", "workspace_changed", "history_transition"
]


class IllegalMove(Exception):
    """A bug of ours, or a damaged journal."""


def move(old: ToolStatus, new: ToolStatus) -> ToolStatus:
    if new not in TOOL_CALL.get(old, ()):
        raise IllegalMove(f"{old} -> {new}")
    return new
