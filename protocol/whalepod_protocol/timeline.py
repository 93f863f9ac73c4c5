"""What a person is shown of an answer: think, tool, think, answer. The same live and restored."""

from collections.abc import Iterable
from typing import ClassVar, Literal

from .classes import define, frozen
from .diffs import LineDiff, WithDiff
from .errors import Cause
from .lifecycle import ToolStatus
from .looks import ToolKind, stored_look
from .rules import Coverage
from .workspace import FileChange

TextKind = Literal["reasoning", "content"]
Risk = Literal["routine", "elevated", "critical"]
Access = Literal["read_only", "confined", "full"]
"""How a command ran: in the sandbox, with its writes thrown away or kept to the workspace, or outside it."""
ACCESS_NAMES: dict[Access, str] = {"read_only": "read-only", "confined": "confined", "full": "full rights"}


@define
class Text:
    id: str
    type: TextKind
    content: str
    cut: bool = False
    """It reached the output limit, and the next content goes on from its last character."""


@frozen
class ToolGroup:
    type: ClassVar[str] = "tool-group"
    id: str
    round: int
    tool_call_ids: list[str]


def rejoined(timeline: Iterable[Text | ToolGroup]) -> list[Text | ToolGroup]:
    """The timeline as it is read: content that the output limit cut in two is one text."""
    events: list[Text | ToolGroup] = []
    unfinished: Text | None = None
    for event in timeline:
        if isinstance(event, ToolGroup):
            events.append(event)
            unfinished = None
        elif event.type == "reasoning":
            events.append(event)
        else:
            if unfinished is None:
                events.append(unfinished := Text(event.id, "content", ""))
            unfinished.content += event.content
            if not event.cut:
                unfinished = None
    return events


TimelineEvent = Text | ToolGroup


@frozen
class Preview(WithDiff):
    """What a call is about to do."""

    title: str
    lines: LineDiff | None = None
    command: str = ""
    cwd: str = ""
    note: str = ""


@frozen
class Question:
    """Why a call waits for the user."""

    preview: Preview
    can_always_allow: bool = False
    risk: Risk | None = None
    reason: str = ""
    scopes: tuple[Coverage, ...] = ()
    """What "always" can cover here, widest first."""
    conversation_only: bool = False
    """No rule can be saved for the workspace, as the conversation is private."""
    cause: Cause | None = None
    """Set if `reason` says why there was no review."""

    @property
    def assessment(self) -> str:
        """What the reviewer made of the call, or why it could not say."""
        return f"Risk: {self.risk}. {self.reason}" if self.risk else self.reason


@define
class ToolCall:
    tool_call_id: str
    tool_name: str
    arguments: str
    round: int = 1
    status: ToolStatus = "pending"
    question: Question | None = None
    """Set while the call awaits confirmation."""
    output: str = ""
    """The end of a command's output, while it runs."""
    result: str = ""
    is_error: bool = False
    changes: tuple[FileChange, ...] = ()
    seen: dict[str, str] | None = None
    """SHA-256, by path, of the files whose content this call showed to the model or wrote for it."""
    kind: ToolKind | None = None
    """What the tool does. A host's tool or an MCP server's has none."""
    subject: str = ""
    """The name of the argument that says what the call acts on, such as `path` or `command`."""
    access: Access | None = None
    """Set as a command starts."""

    def __attrs_post_init__(self) -> None:
        if self.kind is None:
            self.kind, self.subject = stored_look(self.tool_name)


@frozen
class ContextItem:
    """One thing that went to the model beside the prompt, or was meant to."""

    kind: Literal["instructions", "editor", "selection", "git", "file", "folder", "snapshot", "skills"]
    label: str
    tokens: int
    status: Literal["included", "cut", "omitted"] = "included"
    note: str = ""


@frozen
class Notice:
    code: Literal[
        "compacted",
        "trimmed",
        "nudged",
        "advised",
        "undo_unavailable",
        "mcp_unavailable",
        "settings_problem",
        "sandbox_unavailable",
        "hook",
        "sent_back",
        "review_failed",
    ]
    text: str
    cause: Cause | None = None
