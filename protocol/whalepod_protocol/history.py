"""A stored conversation: schema 2. A turn is a user message and an assistant message."""

from typing import Literal

from attrs import Factory, evolve

from .checkouts import CheckoutState, Unmerged
from .classes import define, frozen
from .errors import Cause
from .lifecycle import GenerationStatus, StopReason
from .settings import Choices, Mode
from .timeline import ContextItem, Notice, TimelineEvent, ToolCall
from .transcript import Attachment, Entry
from .usage import Usage
from .workspace import Binding, Rebinding

HISTORY_SCHEMA = 2
TRASH_DAYS = 30

FailureCode = Literal[
    "no_key",
    "bad_key",
    "no_balance",
    "rate_limited",
    "unavailable",
    "bad_request",
    "context_overflow",
    "prompt_cut",
    "content_refused",
    "empty_reply",
    "output_limit",
    "incomplete",
    "no_progress",
    "spending_limit",
    "cost_unknown",
    "deadline",
    "round_limit",
    "bad_output",
    "prompt_refused",
    "hook",
    "workspace",
    "internal",
]

PromptTask = Literal["guide", "continue", "compact"]

Unread = Literal["completed", "error", "interrupted"]
"""How the last turn ended, until someone has looked at it."""
Status = Literal[
    "idle",
    "queued",
    "running",
    "waiting_lock",
    "waiting_user",
    "elsewhere",
    "held",
    "ready_to_merge",
    "merging",
    Unread,
]
"""`elsewhere`: at work in another process. `held`: it has prompts, and none of them starts by itself."""


@frozen
class Prompt:
    client_request_id: str
    text: str
    queued_at: int
    attachments: tuple[Attachment, ...] = ()
    task: PromptTask | None = None
    source_generation_id: str | None = None
    """The turn that this prompt guides or continues."""
    held: bool = False
    """Kept back by Stop, a restart or a failure that would repeat, until the user releases it."""
    timeout_seconds: float | None = None
    budget_usd: float | None = None
    replacing: str | None = None
    """A turn to drop, with all after it, when this prompt's turn starts."""
    last_generation_id: str | None = None
    """The last turn when `replacing` was asked for. If another has followed, nothing is dropped."""
    editing: bool = False
    """Someone is changing it. It keeps its place, so those behind it wait too."""
    max_rounds: int | None = None
    output_schema: str = ""
    """The text of a JSON Schema that the answer must fit."""


@define
class Message:
    id: str
    role: Literal["user", "assistant", "error", "tool", "context"]
    content: str
    created_at: int = 0
    generation_id: str = ""

    # A user's message
    client_request_id: str = ""
    attachments: tuple[Attachment, ...] = ()
    task: PromptTask | None = None
    source_generation_id: str | None = None

    # An answer
    generation_status: GenerationStatus | None = None
    generation_stop_reason: StopReason | None = None
    error: str = ""
    error_code: FailureCode | None = None
    timeline: list[TimelineEvent] = Factory(list)
    tool_calls: list[ToolCall] = Factory(list)
    context: tuple[ContextItem, ...] = ()
    notices: tuple[Notice, ...] = ()
    usage: Usage | None = None
    undone: bool = False
    transcript: list[Entry] = Factory(list)
    """All that the turn added to what the model sees. Stored, but not sent to clients."""
    error_cause: Cause | None = None
    planned: bool = False
    """Whether the turn began in plan mode."""
    subagents: "tuple[Message, ...]" = ()
    """Their answers. Each has the `id` of the call that started it."""

    def without_transcripts(self) -> "Message":
        return evolve(self, transcript=[], subagents=tuple(map(Message.without_transcripts, self.subagents)))


@frozen
class DroppedTurn:
    """A turn that a retry took out. What was said and changed in it is only in the trash."""

    generation_id: str
    client_request_id: str
    trash_id: str
    changed_files: bool = False
    undone: bool = False


@define
class Conversation:
    id: str
    title: str
    created_at: int
    updated_at: int
    model: str
    workspace_uri: str
    workspace_binding: Binding
    schema_version: int = HISTORY_SCHEMA
    workspace_rebindings: tuple[Rebinding, ...] = ()
    choices: Choices = Choices()
    private: bool = False
    usage: Usage = Usage()
    context_tokens: int = 0
    queue: list[Prompt] = Factory(list)
    allowed: tuple[str, ...] = ()
    """Rules that the user chose to always allow here."""
    notes: tuple[str, ...] = ()
    """What the model is to learn at the start of the next turn."""
    messages: list[Message] = Factory(list)
    dropped: tuple[DroppedTurn, ...] = ()
    unread: Unread | None = None
    last_mode: Mode | None = None
    """That of its last turn. A default mode that is widened later does not widen this conversation."""
    checkout: CheckoutState | None = None
    """None unless it is isolated."""

    @property
    def working_binding(self) -> Binding:
        """Where its turns work: the workspace, or its checkout of that."""
        return evolve(self.workspace_binding, checkout=self.id) if self.checkout else self.workspace_binding

    @property
    def next_prompt(self) -> Prompt | None:
        first = next((prompt for prompt in self.queue if not prompt.held), None)
        return None if first is None or first.editing else first

    @property
    def status(self) -> Status:
        """While no turn runs."""
        resting: Status = "ready_to_merge" if self.checkout and self.checkout.is_ready else "idle"
        return "queued" if self.next_prompt else self.unread or ("held" if self.queue else resting)


@frozen
class Summary:
    """A line of the history list."""

    id: str
    title: str
    updated_at: int
    workspace_uri: str
    workspace_name: str
    status: Status = "idle"
    excerpt: str = ""
    """In the results of a search: the text around a word that is not in the title."""
    unmerged: Unmerged | None = None
    """None unless it is isolated."""

    @classmethod
    def of(cls, conversation: Conversation, status: Status | None = None) -> "Summary":
        binding = conversation.workspace_binding
        return cls(
            conversation.id,
            conversation.title,
            conversation.updated_at,
            binding.uri,
            binding.name,
            status or conversation.status,
            unmerged=conversation.checkout.unmerged if conversation.checkout else None,
        )


@frozen
class Trashed:
    """A line of the trash. It is erased `TRASH_DAYS` after `trashed_at`."""

    conversation: Summary
    trashed_at: int
    rewound_from: str = ""
    """If it was not deleted: the conversation that this is a copy of, as it was before a retry."""


PAGE_MESSAGES = 200
PAGE_BYTES = 768 * 1024


@frozen
class Page:
    """A conversation with a run of its messages: whole turns, within the page bounds, but at least one."""

    conversation: Conversation
    start: int
    """The index of the first message here. Ask for the messages `before` it to get the next page."""
