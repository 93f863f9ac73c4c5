"""A tool prepares an action. The actors decide whether it may run, and when."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.timeline import Access, Notice, Preview
from whalepod_protocol.transcript import Attachment
from whalepod_protocol.usage import Usage
from whalepod_protocol.workspace import FileChange


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema of type `object`."""


class ToolError(WhalepodError):
    """A guard failed and nothing was changed. The model gets the message, so say how to get it right."""


class ToolResult(NamedTuple):
    text: str
    ok: bool = True
    """False for work that ran and failed, such as a command with a non-zero exit."""
    changes: tuple[FileChange, ...] = ()
    seen: dict[str, str] | None = None
    """SHA-256, by `./` path, of the files whose present content the model now knows."""
    images: tuple[Attachment, ...] = ()
    usage: Usage | None = None
    uncounted_model: str = ""
    """One that it asked, at a cost that is not known. A turn with a budget or a spending limit then fails."""
    notice: Notice | None = None
    approved: bool = False
    """It is the content of a secret file that the user let the model read, so it is not masked."""
    conclusive: bool = True
    """False if it is not known to have changed anything. Like one that failed, it may then be repeated."""
    stands: Callable[[], Awaitable[bool]] | None = None
    """Whether a change is still as it was left. Once it is not, the call may be made again."""
    stopped: bool = False
    """It did not fail, but was stopped while its turn went on."""


class Progress(Protocol):
    """A running action's line to its call. Only `delegate` waits."""

    def output(self, text: str) -> None:
        """Show more live output. Each call becomes an event, so batch and bound it."""

    def cancelled(self, result: ToolResult) -> None:
        """While being cancelled, report what had been done by then."""

    async def delegate(self, prompt: str) -> ToolResult:
        """Run a subagent to its end, with the rights that the action's `subagent` names."""


class LeadingWords(NamedTuple):
    """Of one command in a line."""

    covering: tuple[str, ...] = ()
    """Each start of it that a rule may name."""
    usual: str = ""
    """The one to offer, if any."""


class Action(NamedTuple):
    effect: Literal["read", "web", "change"]
    preview: Preview
    run: Callable[[Progress], Awaitable[ToolResult]]
    """A change runs under the write lock, and must check there that its preview still holds."""
    sensitive: bool = False
    """Asks in every mode, and no rule covers it: a file with secrets, or starting a program of ours."""
    rule: str | None = None
    """What "always allow" would remember: one tool, or one exact command and folder."""
    evidence: Callable[[], Awaitable[str]] | None = None
    """Facts and bounded file previews for the change reviewer. It must differ if those files do."""
    reveals: tuple[str, ...] = ()
    """The real paths of the secret files that its question names. Its result shows their values."""
    guards_masks: bool = False
    """It refuses to write a mask itself. Any other change is refused if its arguments hold one."""
    locks: bool = True
    """False for a change that runs outside the write lock, as a background job does."""
    overlaps: bool = True
    """False for a read that takes its turn in the round, as a change always does."""
    repeatable: bool = False
    """For a read that is not refused when its result is the same, as polling a job is not."""
    is_edit: bool = False
    """It creates or changes a file and removes none, so the rule for all edits covers it."""
    commands: tuple[LeadingWords, ...] = ()
    """Rules by leading words cover it if they cover each of these."""
    access: Access | None = None
    """What `run` can reach, if it runs a command."""
    run_confined: Callable[[Progress], Awaitable[ToolResult]] | None = None
    """Takes the place of `run` where no person has seen the command."""
    elevated: bool = False
    """It is never routine, whatever the reviewer says."""
    warns: bool = False
    """Its preview has a warning, so in every mode it takes a person, or its own rule."""
    subagent: Literal["reads", "writes"] | None = None
    """It starts one. That changes nothing itself: each of the subagent's calls is judged on its own."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        """Check the arguments and say what would happen, or raise `ToolError`.

        It changes nothing, and may be called more than once for one call.
        """
