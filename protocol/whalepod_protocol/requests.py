"""What a client may send. Each docstring names the answer; a refusal is one `requestRejected`."""

from typing import Any, ClassVar, Literal

from attrs import frozen

from .rules import Always, Scope
from .settings import Choices
from .transcript import Attachment

PROTOCOL_VERSION = 5


@frozen(kw_only=True)
class Request:
    type: ClassVar[str]
    request_id: str = ""
    """Repeated in the answer."""


@frozen
class InitializeProtocol(Request):
    """Must come first. `hunks` asks for `lines` in place of `diff`. `protocolReady` or `protocolError`."""

    type: ClassVar[str] = "initializeProtocol"
    protocol_version: int
    hunks: bool = False


# Prompts


@frozen
class NewConversation(Request):
    """Needed only for a private chat. `conversationLoaded`."""

    type: ClassVar[str] = "newConversation"
    private: bool = False


@frozen
class SendMessage(Request):
    """`messageQueued` once stored. Without `conversationId` it starts a conversation."""

    type: ClassVar[str] = "sendMessage"
    client_request_id: str
    text: str
    conversation_id: str | None = None
    attachments: tuple[Attachment, ...] = ()
    choices: Choices | None = None


@frozen
class SteerGeneration(Request):
    """Interrupt and guide. `messageQueued`."""

    type: ClassVar[str] = "steerGeneration"
    client_request_id: str
    text: str
    conversation_id: str
    generation_id: str
    attachments: tuple[Attachment, ...] = ()


@frozen
class ContinueGeneration(Request):
    """Go on with a turn that was stopped, interrupted or failed. `messageQueued`."""

    type: ClassVar[str] = "continueGeneration"
    client_request_id: str
    conversation_id: str
    generation_id: str


@frozen
class RetryGeneration(Request):
    """Send this turn's prompt again, or `text`. As it starts, this turn and all after it go to the trash.

    Refused if a later turn is not in `seen`, by default what this connection was sent. `messageQueued`.
    """

    type: ClassVar[str] = "retryGeneration"
    client_request_id: str
    conversation_id: str
    generation_id: str
    text: str | None = None
    seen: list[str] | None = None


@frozen
class CompactConversation(Request):
    """Summarise the model's context, as a turn of its own. `messageQueued`."""

    type: ClassVar[str] = "compactConversation"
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
    """Hold these prompts back, as while one is edited, or release them, if still queued. `done`."""

    type: ClassVar[str] = "holdQueuedMessages"
    conversation_id: str
    client_request_ids: list[str]
    held: bool


@frozen
class ResumeQueue(Request):
    """Release the held prompts. `done`."""

    type: ClassVar[str] = "resumeQueue"
    conversation_id: str


# A running generation


@frozen
class CancelGeneration(Request):
    """Stop. `cancelGenerationResult`."""

    type: ClassVar[str] = "cancelGeneration"
    conversation_id: str
    generation_id: str


@frozen
class ExecuteToolCall(Request):
    """Answer an approval. `toolCallActionAccepted`."""

    type: ClassVar[str] = "executeToolCall"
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

    type: ClassVar[str] = "answerSpendingLimit"
    generation_id: str
    proceed: bool


@frozen
class GetGenerationSnapshot(Request):
    """`generationSnapshot`, and from then on the events of the conversations in it."""

    type: ClassVar[str] = "getGenerationSnapshot"


@frozen
class WatchActivity(Request):
    """`activity` and `jobs` now and at each change, and `turnEnded` for every conversation."""

    type: ClassVar[str] = "watchActivity"


# History


@frozen
class GetHistory(Request):
    """`history`, newest first. `query` searches titles and messages."""

    type: ClassVar[str] = "getHistory"
    query: str = ""
    offset: int = 0
    limit: int | None = None


@frozen
class LoadConversation(Request):
    """`conversationLoaded` with the last page, or the one `before` that index; then its events."""

    type: ClassVar[str] = "loadConversation"
    id: str
    before: int | None = None


@frozen
class UpdateConversation(Request):
    """Rename it, change its model, effort or mode, or bind it to this runtime's workspace. `done`."""

    type: ClassVar[str] = "updateConversation"
    conversation_id: str
    title: str | None = None
    choices: Choices | None = None
    rebind: bool = False


@frozen
class ForkConversation(Request):
    """Copy the turns before this one, or all, into a new conversation. `conversationLoaded`."""

    type: ClassVar[str] = "forkConversation"
    conversation_id: str
    generation_id: str | None = None


@frozen
class DeleteConversation(Request):
    """Move it to the trash. `done`."""

    type: ClassVar[str] = "deleteConversation"
    conversation_id: str


@frozen
class RestoreConversation(Request):
    """Take it back from the trash. `done`."""

    type: ClassVar[str] = "restoreConversation"
    conversation_id: str


@frozen
class GetTrash(Request):
    """`trash`, newest first."""

    type: ClassVar[str] = "getTrash"


@frozen
class EraseConversation(Request):
    """Delete an entry of the trash for good, with all that was kept for it. `done`."""

    type: ClassVar[str] = "eraseConversation"
    conversation_id: str


@frozen
class EmptyTrash(Request):
    """Erase every entry. `done`."""

    type: ClassVar[str] = "emptyTrash"


@frozen
class GetDroppedChanges(Request):
    """`droppedChanges`: the turns with changes that a retry dropped, while the trash has them."""

    type: ClassVar[str] = "getDroppedChanges"
    conversation_id: str


@frozen
class ExportConversation(Request):
    """`conversationExported`."""

    type: ClassVar[str] = "exportConversation"
    conversation_id: str
    format: Literal["markdown", "json"] = "markdown"


@frozen
class ImportHistory(Request):
    """Import the replaced extension's history and settings. `imported`."""

    type: ClassVar[str] = "importHistory"


# The workspace


@frozen
class UndoGeneration(Request):
    """`undoResult`. `preview` changes nothing; `redo` undoes the undo."""

    type: ClassVar[str] = "undoGeneration"
    conversation_id: str
    generation_id: str
    preview: bool = False
    redo: bool = False


@frozen
class CompletePath(Request):
    """`pathCompletions`, from that conversation's workspace, or else the runtime's."""

    type: ClassVar[str] = "completePath"
    prefix: str
    conversation_id: str | None = None


@frozen
class AttachFile(Request):
    """Hand over a picked, pasted or dropped file, in base64. `fileAttached`."""

    type: ClassVar[str] = "attachFile"
    name: str
    data: str
    private: bool = False


@frozen
class CheckAttachments(Request):
    """`attachmentsChecked`."""

    type: ClassVar[str] = "checkAttachments"
    attachments: tuple[Attachment, ...]


@frozen
class GetImage(Request):
    """`image`."""

    type: ClassVar[str] = "getImage"
    id: str


@frozen
class StopJob(Request):
    """`done`."""

    type: ClassVar[str] = "stopJob"
    job_id: str


# Settings


@frozen
class GetSettings(Request):
    """`settings`."""

    type: ClassVar[str] = "getSettings"


@frozen
class UpdateSettings(Request):
    """Change the named settings and save them; `null` restores a default. `settings`, to all clients."""

    type: ClassVar[str] = "updateSettings"
    changes: dict[str, Any]


@frozen(repr=False)
class SetApiKey(Request):
    """Test the key against the endpoint, and keep it if it works; an empty one forgets it. `settings`."""

    type: ClassVar[str] = "setApiKey"
    key: str


@frozen
class GetRules(Request):
    """What is always allowed in that conversation and its workspace, or else in this workspace. `rules`."""

    type: ClassVar[str] = "getRules"
    conversation_id: str | None = None


@frozen
class RevokeRule(Request):
    """Take away one of the rules that `getRules` gives. `rules`, with those that are left."""

    type: ClassVar[str] = "revokeRule"
    id: str
    conversation_id: str | None = None


@frozen
class GetStatistics(Request):
    """`statistics`."""

    type: ClassVar[str] = "getStatistics"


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
    | CompletePath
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
)
