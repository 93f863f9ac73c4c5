"""What a client may send. Each docstring names the answer; a refusal is one `requestRejected`."""

from typing import Any, ClassVar, Literal

from .classes import frozen
from .rules import Always, Scope
from .settings import Choices
from .tagged import Tagged
from .transcript import Attachment

PROTOCOL_VERSION = 5


@frozen(kw_only=True)
class Request(Tagged):
    request_id: str = ""
    """Repeated in the answer."""


@frozen
class InitializeProtocol(Request):
    """Must come first. `hunks` asks for `lines` in place of `diff`. `protocolReady` or `protocolError`."""

    protocol_version: int
    hunks: bool = False


# Prompts


@frozen
class NewConversation(Request):
    """For a private or isolated chat. Without `isolated` the setting decides. `conversationLoaded`."""

    private: bool = False
    isolated: bool | None = None


@frozen
class SendMessage(Request):
    """`messageQueued` once stored. Without `conversationId` it starts a conversation."""

    client_request_id: str
    text: str
    conversation_id: str | None = None
    attachments: tuple[Attachment, ...] = ()
    choices: Choices | None = None
    isolated: bool | None = None
    max_rounds: int | None = None
    output_schema: dict[str, Any] | None = None


@frozen
class SteerGeneration(Request):
    """Interrupt and guide. `messageQueued`."""

    client_request_id: str
    text: str
    conversation_id: str
    generation_id: str
    attachments: tuple[Attachment, ...] = ()


@frozen
class ContinueGeneration(Request):
    """Go on with a turn that was stopped, interrupted or failed. `messageQueued`."""

    client_request_id: str
    conversation_id: str
    generation_id: str


@frozen
class RetryGeneration(Request):
    """Send this turn's prompt again, or `text`. As it starts, this turn and all after it go to the trash.

    Refused if a later turn is not in `seen`, by default what this connection was sent. `messageQueued`.
    """

    client_request_id: str
    conversation_id: str
    generation_id: str
    text: str | None = None
    seen: list[str] | None = None


@frozen
class CompactConversation(Request):
    """Summarise the model's context, as a turn of its own. `messageQueued`."""

    client_request_id: str
    conversation_id: str


@frozen
class EditQueued(Request):
    """`done`."""

    type: ClassVar[str] = "editQueuedMessage"
    conversation_id: str
    client_request_id: str
    text: str


@frozen
class RemoveQueued(Request):
    """`done`."""

    type: ClassVar[str] = "removeQueuedMessage"
    conversation_id: str
    client_request_id: str


@frozen
class HoldQueued(Request):
    """Make these prompts and all behind them wait, as while one is edited, or let them go on. `done`."""

    type: ClassVar[str] = "holdQueuedMessages"
    conversation_id: str
    client_request_ids: list[str]
    held: bool


@frozen
class ResumeQueue(Request):
    """Release the held prompts. `done`."""

    conversation_id: str


# A running generation


@frozen
class CancelGeneration(Request):
    """Stop the turn, or only that subagent of it. `cancelGenerationResult`."""

    conversation_id: str
    generation_id: str
    subagent_id: str = ""


@frozen
class ExecuteToolCall(Request):
    """Answer an approval. `toolCallActionAccepted`."""

    generation_id: str
    tool_call_id: str
    action: Literal["execute", "reject"]
    always: Always | None = None
    note: str = ""
    """Given to the model with a rejection."""
    scope: Scope | None = None
    """Which of the question's `scopes` to always allow. Without it: this exact command, or this one tool."""


@frozen
class AnswerSpendingLimit(Request):
    """`done`."""

    generation_id: str
    proceed: bool


@frozen
class GetGenerationSnapshot(Request):
    """`generationSnapshot`, and from then on the events of the conversations in it."""


@frozen
class WatchActivity(Request):
    """`activity` and `jobs` now and at each change, and `turnEnded` for every conversation."""


@frozen
class WatchStatus(Request):
    """`statuses` and `jobs` now and at each change, and `turnEnded` for every conversation."""


@frozen
class MarkRead(Request):
    """The user has seen how its last turn ended. `done`."""

    conversation_id: str


# History


@frozen
class GetHistory(Request):
    """`history`, newest first. `query` searches titles and messages."""

    query: str = ""
    offset: int = 0
    limit: int | None = None


@frozen
class LoadConversation(Request):
    """`conversationLoaded` with the last page, or the one `before` that index; then its events."""

    id: str
    before: int | None = None


@frozen
class UpdateConversation(Request):
    """Rename it, change its model, effort or mode, or bind it to this runtime's workspace. `done`."""

    conversation_id: str
    title: str | None = None
    choices: Choices | None = None
    rebind: bool = False


@frozen
class ForkConversation(Request):
    """Copy the turns before this one, or all, into a new conversation. `conversationLoaded`."""

    conversation_id: str
    generation_id: str | None = None


@frozen
class DeleteConversation(Request):
    """Move it to the trash. `done`."""

    conversation_id: str


@frozen
class RestoreConversation(Request):
    """Take it back from the trash. `done`."""

    conversation_id: str


@frozen
class GetTrash(Request):
    """`trash`, newest first."""


@frozen
class EraseConversation(Request):
    """Delete an entry of the trash for good, with all that was kept for it. `done`."""

    conversation_id: str


@frozen
class EmptyTrash(Request):
    """Erase every entry. `done`."""


@frozen
class GetDroppedChanges(Request):
    """`droppedChanges`: the turns with changes that a retry dropped, while the trash has them."""

    conversation_id: str


@frozen
class ExportConversation(Request):
    """`conversationExported`."""

    conversation_id: str
    format: Literal["markdown", "json"] = "markdown"


@frozen
class ImportHistory(Request):
    """Import the replaced extension's history and settings. `imported`."""


# The workspace


@frozen
class UndoGeneration(Request):
    """`undoResult`. `preview` changes nothing; `redo` undoes the undo. `paths` and `hunks` narrow it."""

    conversation_id: str
    generation_id: str
    preview: bool = False
    redo: bool = False
    paths: list[str] | None = None
    hunks: list[str] | None = None


@frozen
class UndoConversation(Request):
    """`undoResult`. The same, for the net change of all its turns."""

    conversation_id: str
    preview: bool = False
    redo: bool = False
    paths: list[str] | None = None
    hunks: list[str] | None = None


@frozen
class GetChanges(Request):
    """`changes`: the net change to each file, by that turn or else by all. `diffs: false` is quicker."""

    conversation_id: str
    generation_id: str | None = None
    paths: list[str] | None = None
    diffs: bool = True


@frozen
class CompletePath(Request):
    """`pathCompletions`, from that conversation's workspace, or else the runtime's."""

    prefix: str
    conversation_id: str | None = None


@frozen
class GetSkills(Request):
    """`skills` that a prompt can call as `/name`, in that conversation's workspace, or else the runtime's."""

    conversation_id: str | None = None


@frozen
class AttachFile(Request):
    """Hand over a picked, pasted or dropped file, in base64. `fileAttached`."""

    name: str
    data: str
    private: bool = False


@frozen
class CheckAttachments(Request):
    """`attachmentsChecked`."""

    attachments: tuple[Attachment, ...]


@frozen
class GetImage(Request):
    """`image`."""

    id: str


@frozen
class StopJob(Request):
    """`done`."""

    job_id: str


# Settings


@frozen
class GetSettings(Request):
    """`settings`."""


@frozen
class UpdateSettings(Request):
    """Change the named settings and save them; `null` restores a default. `settings`, to all clients."""

    changes: dict[str, Any]


@frozen(repr=False)
class SetApiKey(Request):
    """Test the key against the endpoint, and keep it if it works; an empty one forgets it. `settings`."""

    key: str


@frozen
class GetRules(Request):
    """What is always allowed in that conversation and its workspace, or else in this workspace. `rules`."""

    conversation_id: str | None = None


@frozen
class RevokeRule(Request):
    """Take away one of the rules that `getRules` gives. `rules`, with those that are left."""

    id: str
    conversation_id: str | None = None


@frozen
class GetStatistics(Request):
    """`statistics`."""


# Isolated conversations


@frozen
class CheckIsolation(Request):
    """`done` if a new conversation can be isolated. Otherwise it is refused, with the reason."""


@frozen
class GetCheckout(Request):
    """`checkout`, with all that the conversation has changed and not merged."""

    conversation_id: str


@frozen
class MergeConversation(Request):
    """`mergeResult`. `check` is a command that must pass first. `message` is the commit's."""

    conversation_id: str
    commit: bool = False
    check: str | None = None
    message: str | None = None


@frozen
class UndoMerge(Request):
    """`mergeResult`. Without `mergeId`, the last one. `revert` allows a commit that takes it back."""

    conversation_id: str
    merge_id: str | None = None
    revert: bool = False


@frozen
class UpdateCheckout(Request):
    """Merge the workspace into the checkout. With `resolve`, conflicts start a turn. `mergeResult`."""

    conversation_id: str
    resolve: bool = True


@frozen
class DiscardCheckout(Request):
    """Remove the checkout, with what it has not merged."""

    conversation_id: str


ClientMessage = (
    InitializeProtocol
    | NewConversation
    | SendMessage
    | SteerGeneration
    | ContinueGeneration
    | RetryGeneration
    | CompactConversation
    | EditQueued
    | RemoveQueued
    | HoldQueued
    | ResumeQueue
    | CancelGeneration
    | ExecuteToolCall
    | AnswerSpendingLimit
    | GetGenerationSnapshot
    | WatchActivity
    | WatchStatus
    | MarkRead
    | GetHistory
    | LoadConversation
    | UpdateConversation
    | ForkConversation
    | DeleteConversation
    | RestoreConversation
    | GetTrash
    | EraseConversation
    | EmptyTrash
    | GetDroppedChanges
    | ExportConversation
    | ImportHistory
    | UndoGeneration
    | UndoConversation
    | GetChanges
    | CompletePath
    | GetSkills
    | AttachFile
    | CheckAttachments
    | GetImage
    | StopJob
    | GetSettings
    | UpdateSettings
    | SetApiKey
    | GetRules
    | RevokeRule
    | GetStatistics
    | CheckIsolation
    | GetCheckout
    | MergeConversation
    | UndoMerge
    | UpdateCheckout
    | DiscardCheckout
)
