"""The records of a checkpoint (schema 3): the events that last, and a few that clients never see."""

from typing import ClassVar

from attrs import frozen

from . import events
from .history import Prompt, Unread
from .transcript import Entry, ReasoningDetails

CHECKPOINT_SCHEMA = 3


@frozen
class PromptQueued:
    """Adds a prompt, or replaces the queued one with the same request id."""

    type: ClassVar[str] = "promptQueued"
    prompt: Prompt


@frozen
class PromptRemoved:
    type: ClassVar[str] = "promptRemoved"
    client_request_id: str


@frozen
class QueueHeld:
    type: ClassVar[str] = "queueHeld"
    held: bool


@frozen
class Told:
    """Something said to the model in the user's role: a prompt, context, a note or a summary."""

    type: ClassVar[str] = "told"
    entry: Entry
    notes: int = 0
    """How many of the conversation's waiting notes it delivers."""


@frozen
class Reasoned:
    """Belongs to the reply that has just ended."""

    type: ClassVar[str] = "reasoned"
    details: ReasoningDetails


@frozen
class Withheld:
    """The provider refused what followed the model's last reply, so placeholders stand in for it."""

    type: ClassVar[str] = "withheld"


@frozen
class Allowed:
    type: ClassVar[str] = "allowed"
    rule: str


@frozen
class Revoked:
    type: ClassVar[str] = "revoked"
    rule: str


@frozen
class Marked:
    type: ClassVar[str] = "marked"
    unread: Unread | None = None


@frozen
class Noted:
    """Something that the model is to learn at the start of the next turn."""

    type: ClassVar[str] = "noted"
    note: str


@frozen
class SubagentRecord:
    """Like `SubagentEvent`, for what only the subagent's transcript needs."""

    type: ClassVar[str] = "subagentRecord"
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
