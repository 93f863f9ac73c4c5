"""What a runtime answers."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, ClassVar, Literal

from .checkouts import MergeReport
from .classes import frozen
from .errors import Cause
from .events import MergeProgress, PhaseChanged
from .history import Conversation, Message, Summary, Trashed
from .lifecycle import GenerationOutcome
from .review import NetChange
from .rules import Rule
from .settings import Mode, Settings
from .skills import Skill
from .status import Activity, ActorStatistics, Drafts, Job, KeyStatus, LiveGeneration
from .tagged import Tagged
from .transcript import Attachment
from .usage import ModelInfo
from .workspace import Binding, FileChange, UndoReport


@frozen(kw_only=True, slots=False)  # So that a reply can also be a report, which has slots.
class Reply(Tagged):
    request_id: str = ""


@frozen
class ProtocolReady(Reply):
    protocol_version: int


@frozen
class ProtocolError(Reply):
    supported_version: int
    error: str


@frozen
class Done(Reply):
    pass


@frozen
class RequestRejected(Reply):
    error: str
    code: str
    client_request_id: str = ""
    cause: Cause | None = None


@frozen
class MessageQueued(Reply):
    client_request_id: str
    conversation_id: str
    position: int
    """From 1 among the conversation's queued prompts; 0 for a repeated request that has already started."""


@frozen
class CancelGenerationResult(Reply):
    status: Literal["accepted", "stale"]


@frozen
class ToolCallActionAccepted(Reply):
    generation_id: str
    tool_call_id: str


@frozen
class GenerationSnapshot(Reply):
    generations: list[LiveGeneration]
    recovered_drafts: list[Drafts]
    resync: bool = False
    """Sent unasked to a client that fell behind and missed events: load open conversations again."""


@frozen
class ActivityChanged(Reply):
    type: ClassVar[str] = "activity"
    conversations: list[Activity]
    max_concurrent: int


@frozen
class Statuses(Reply):
    """As an answer, all conversations that are not idle. Unasked, those whose status has changed."""

    conversations: list[Summary]
    changed_elsewhere: tuple[str, ...] = ()
    """Those that another process has changed or deleted. Load them again."""


@frozen
class TurnEnded(Reply):
    conversation_id: str
    title: str
    status: GenerationOutcome


@frozen
class Jobs(Reply):
    jobs: list[Job]


@frozen
class History(Reply):
    conversations: list[Summary]
    total: int
    problems: tuple[str, ...] = ()
    """Files that are damaged, or from a newer version."""


@frozen
class TrashListed(Reply):
    type: ClassVar[str] = "trash"
    entries: list[Trashed]


@frozen
class DroppedChanges(Reply):
    """Each turn's prompt and answer, oldest first. An answer has only the calls that changed files."""

    messages: list[Message]


@frozen
class ConversationLoaded(Reply):
    """A running turn is the last two messages, its answer with `generationStatus: running`."""

    conversation: Conversation
    start: int
    """The index of the first message here; above 0 if there are earlier pages."""
    phase: PhaseChanged | None = None
    saved: bool = True
    withheld_mode: Mode | None = None
    """Its own mode, if that is not in force: it is wider than this runtime's, and was chosen in another."""
    merging: MergeProgress | None = None


@frozen
class ConversationExported(Reply):
    file_name: str
    content: str


@frozen
class ImportedSetting:
    code: Literal["mode", "baseUrl", "history"]
    value: str
    text: str


@frozen
class Imported(Reply):
    conversations: int
    problems: list[str]
    """What could not be imported."""
    notes: tuple[ImportedSetting, ...] = ()
    """What the user should know about the settings."""


@frozen
class Changes(Reply):
    files: list[NetChange]


@frozen
class UndoResult(Reply, UndoReport):
    pass


@frozen
class MergeResult(Reply, MergeReport):
    pass


@frozen
class Checkout(Reply):
    folders: list[str]
    changes: list[FileChange]
    message: str
    missing: list[str]


@frozen
class Skills(Reply):
    skills: list[Skill]


@frozen
class PathCompletions(Reply):
    paths: list[str]


@frozen
class FileAttached(Reply):
    attachment: Attachment


@frozen
class AttachmentsChecked(Reply):
    lost: list[Attachment]
    """The snapshots that the runtime does not hold, as after a restart. The model gets only their names."""


@frozen
class Image(Reply):
    id: str
    media_type: str
    data: str


@frozen
class SettingsState(Reply):
    type: ClassVar[str] = "settings"
    settings: Settings
    models: dict[str, ModelInfo]
    key: KeyStatus
    workspace: Binding
    trusted: bool
    importable: int
    """How many of the replaced extension's conversations have not been imported."""
    banner: str = ""
    """For the UI to show at all times, such as that the model is scripted."""


@frozen
class Rules(Reply):
    rules: list[Rule]


@frozen
class Statistics(Reply):
    supervisor: ActorStatistics


if TYPE_CHECKING:
    Answer = Reply
else:  # The union of all of the above, which the codec reads by `type`.
    Answer = reduce(or_, [each for each in vars().values() if Reply in getattr(each, "__bases__", ())])
