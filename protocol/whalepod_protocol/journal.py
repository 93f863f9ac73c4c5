"""The records of a checkpoint (schema 3): the events that last, and a few that clients never see."""

from . import events
from .classes import frozen
from .history import Prompt, Unread
from .tagged import Tagged
from .transcript import Entry, ReasoningDetails

CHECKPOINT_SCHEMA = 3


@frozen
class PromptQueued(Tagged):
    """Adds a prompt, or replaces the queued one with the same request id."""

    prompt: Prompt


@frozen
class PromptRemoved(Tagged):
    client_request_id: str


@frozen
class QueueHeld(Tagged):
    held: bool


@frozen
class Told(Tagged):
    """Something said to the model in the user's role: a prompt, context, a note or a summary."""

    entry: Entry
    notes: int = 0
    """How many of the conversation's waiting notes it delivers."""


@frozen
class Reasoned(Tagged):
    """Belongs to the reply that has just ended."""

    details: ReasoningDetails


@frozen
class Withheld(Tagged):
    """The provider refused what followed the model's last reply, so placeholders stand in for it."""


@frozen
class Allowed(Tagged):
    rule: str


@frozen
class Revoked(Tagged):
    rule: str


@frozen
class Marked(Tagged):
    unread: Unread | None = None


@frozen
class Noted(Tagged):
    """Something that the model is to learn at the start of the next turn."""

    note: str


@frozen
class SubagentRecord(Tagged):
    """Like `SubagentEvent`, for what only the subagent's transcript needs."""

    subagent_id: str
    record: Told | Reasoned | Withheld


QueueRecord = PromptQueued | PromptRemoved | QueueHeld
PrivateRecord = QueueRecord | Told | Reasoned | Withheld | SubagentRecord | Allowed | Revoked | Marked | Noted

Record = (
    PrivateRecord
    | events.ConversationUpdated
    | events.ConversationRewound
    | events.UndoChanged
    | events.CheckoutChanged
    | events.GenerationAccepted
    | events.StoredTurnEvent
    | events.SubagentEvent
    | events.Terminal
)
