"""What any hook is told, and what it can say."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ..approvals import ApprovalRequest
from . import CallResult


class HookInput(NamedTuple):
    text: str = ""
    """The prompt, or the answer."""
    sent_back: int = 0
    call_id: str = ""
    request: ApprovalRequest | None = None
    result: CallResult | None = None
    under_lease: bool = False


class HookOutput(NamedTuple):
    objection: str = ""
    """Refuses a prompt or a call, or sends the model back to work. After a call it is just a note."""
    note: str = ""
    asks: bool = False
    """A person must approve the call, whatever the mode and the rules say."""
    for_user: str = ""


NO_REASON = "It gave no reason."

Hook = Callable[[HookInput], Awaitable[HookOutput]]
