"""What a runtime tells its clients as things happen.

Most events are also journal records: `fold` turns them into the conversation, live and after a crash.
"""

from typing import ClassVar, Literal

from .checkouts import CheckoutState, MergePhase, MergeReport
from .classes import frozen
from .errors import Cause
from .history import FailureCode, Message, Prompt
from .lifecycle import StopReason, ToolOutcome
from .settings import Choices
from .tagged import Tagged
from .timeline import Access, ContextItem, Notice, Question, TextKind, ToolCall, ToolGroup
from .transcript import Attachment
from .usage import Purpose, Usage
from .workspace import Binding, FileChange, LockHolder


@frozen
class ConversationEvent(Tagged):
    conversation_id: str


@frozen
class GenerationEvent(ConversationEvent):
    generation_id: str


# The conversation and its queue


@frozen
class QueueChanged(ConversationEvent):
    queue: list[Prompt]


@frozen
class WaitingForSlot(ConversationEvent):
    awaiting_user: int
    """How many of the slots are held by generations that wait for the user."""


@frozen
class ConversationUpdated(ConversationEvent):
    at: int
    title: str | None = None
    choices: Choices | None = None
    binding: Binding | None = None


@frozen
class ConversationRewound(GenerationEvent):
    """This turn and all after it are dropped, as a retried or edited prompt starts. `trashId` has them."""

    trash_id: str = ""
    """The entry of the trash that holds the conversation as it was."""


@frozen
class ConversationDeleted(ConversationEvent):
    pass


@frozen
class UndoChanged(GenerationEvent):
    undone: bool
    paths: list[str]
    in_part: bool = False
    """Some of the turn's changes are undone, and some are not."""
    hunks: tuple[str, ...] = ()
    """If only these were meant: where each starts, as `./a.py:12`."""


@frozen
class UndoWaiting(ConversationEvent):
    """An undo or redo waits for the write lock. Meanwhile its id stops it, as a generation's would."""

    holder: LockHolder
    undo_id: str = ""


@frozen
class CheckoutChanged(ConversationEvent):
    """Without `checkout`, the conversation is not isolated."""

    checkout: CheckoutState | None = None


@frozen
class MergeProgress(ConversationEvent):
    """Of a merge, an undoing of one or an update. `cancelGeneration` takes its id. `output` is a check's."""

    merge_id: str
    phase: MergePhase
    output: str = ""
    report: MergeReport | None = None
    """With `done`, unless it was stopped or refused."""
    holder: LockHolder | None = None
    """With `waiting_lock`."""


@frozen
class SaveStateChanged(ConversationEvent):
    saved: bool
    error: str = ""
    cause: Cause | None = None


# One generation, from start to end


@frozen
class GenerationAccepted(GenerationEvent):
    """Takes the prompt off the queue, and adds the turn's two messages."""

    client_request_id: str
    prompt: Message
    answer_id: str
    settings: Choices
    """The model, effort and mode in force."""


Phase = Literal[
    "working", "waiting_server", "retrying", "reviewing", "compacting", "waiting_lock", "waiting_user"
]


@frozen
class PhaseChanged(GenerationEvent):
    type: ClassVar[str] = "generationPhase"
    phase: Phase
    detail: str = ""
    holder: LockHolder | None = None
    spent_usd: float | None = None
    """Set when the turn has reached its spending limit, and waits for `answerSpendingLimit`."""


@frozen
class ContextGathered(GenerationEvent):
    items: tuple[ContextItem, ...]


@frozen
class Delta(GenerationEvent):
    type: ClassVar[str] = "streamTimelineDelta"
    event_id: str
    event_type: TextKind
    content: str


@frozen
class Reset(GenerationEvent):
    """Drop these timeline events: their attempt is being retried."""

    type: ClassVar[str] = "streamTimelineReset"
    event_ids: list[str]


@frozen
class TextCut(GenerationEvent):
    """This content reached the output limit. The next content goes on from its last character."""

    type: ClassVar[str] = "streamTimelineCut"
    event_id: str


@frozen
class ToolGroupAdded(GenerationEvent):
    type: ClassVar[str] = "streamTimelineToolGroup"
    event: ToolGroup
    tool_calls: list[ToolCall]


@frozen
class Function:
    name: str
    arguments: str


@frozen(kw_only=True)
class Approval(Question):
    id: str
    function: Function
    subagent_id: str = ""
    """Set if the call is a subagent's, and so in none of the turn's own tool groups."""


@frozen
class ConfirmationRequired(GenerationEvent):
    type: ClassVar[str] = "toolCallConfirmationRequired"
    tool_calls: list[Approval]


@frozen
class ToolCallMoved(GenerationEvent):
    """The call's question has been answered (`pending`), or the call has started."""

    type: ClassVar[str] = "toolCallStatus"
    tool_call_id: str
    status: Literal["pending", "running"]
    access: Access | None = None
    """For a command that starts."""


@frozen
class ToolOutput(GenerationEvent):
    type: ClassVar[str] = "toolCallOutput"
    tool_call_id: str
    content: str


@frozen
class ToolCallResult(GenerationEvent):
    tool_call_id: str
    tool_name: str
    status: ToolOutcome
    result: str
    changes: tuple[FileChange, ...] = ()
    seen: dict[str, str] | None = None
    images: tuple[Attachment, ...] = ()


@frozen
class UsageReported(GenerationEvent):
    """One request's usage, to be added to the turn's and the conversation's."""

    purpose: Purpose
    usage: Usage


@frozen
class NoticeAdded(GenerationEvent):
    type: ClassVar[str] = "generationNotice"
    notice: Notice


@frozen
class StreamDone(GenerationEvent):
    status: Literal["completed", "cancelled", "interrupted"]
    at: int
    reason: StopReason | None = None
    saved: bool = True
    output: str = ""
    """If the prompt had an `outputSchema` and the turn completed: the JSON that fits it, as text."""


@frozen
class StreamError(GenerationEvent):
    error: str
    code: FailureCode
    at: int
    saved: bool = True
    cause: Cause | None = None


Terminal = StreamDone | StreamError

StoredTurnEvent = (
    ContextGathered
    | Delta
    | Reset
    | TextCut
    | ToolGroupAdded
    | ConfirmationRequired
    | ToolCallMoved
    | ToolCallResult
    | UsageReported
    | NoticeAdded
)
"""What happens inside a turn, and is stored."""


@frozen
class SubagentEvent(GenerationEvent):
    """One event of a subagent, whose stream is like a turn's. `subagentId` is the call that started it."""

    subagent_id: str
    event: GenerationAccepted | PhaseChanged | ToolOutput | StoredTurnEvent | Terminal


Event = (
    QueueChanged
    | WaitingForSlot
    | ConversationUpdated
    | ConversationRewound
    | ConversationDeleted
    | UndoChanged
    | UndoWaiting
    | CheckoutChanged
    | MergeProgress
    | SaveStateChanged
    | GenerationAccepted
    | PhaseChanged
    | ToolOutput
    | StoredTurnEvent
    | SubagentEvent
    | Terminal
)
