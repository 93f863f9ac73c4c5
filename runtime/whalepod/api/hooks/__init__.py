"""Hooks: a host's functions, and the user's commands. Only the public names load with the runtime."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from whalepod_actors.messages import Decision
from whalepod_protocol.classes import frozen
from whalepod_protocol.workspace import FileChange

from ..approvals import ApprovalRequest


class CallResult(NamedTuple):
    text: str
    """As the model gets it, with secrets masked."""
    ok: bool
    changes: tuple[FileChange, ...]


class TurnEnd(NamedTuple):
    conversation_id: str
    generation_id: str
    subagent_id: str
    """Empty unless it is a subagent that is about to end."""
    text: str
    sent_back: int
    """How often hooks have sent it back to work so far."""


@frozen(kw_only=True)
class Hooks:
    """Functions, plain or async, that are called in every mode, and for subagents too."""

    before_tool: Callable[[ApprovalRequest], Decision | Awaitable[Decision | None] | None] | None = None
    """A `Decision` refuses the call or adds a note. It approves nothing."""
    after_tool: Callable[[ApprovalRequest, CallResult], str | Awaitable[str | None] | None] | None = None
    """A text is added to the result. After a change it runs under that change's lease."""
    turn_end: Callable[[TurnEnd], str | Awaitable[str | None] | None] | None = None
    """A text sends the model back to work."""
