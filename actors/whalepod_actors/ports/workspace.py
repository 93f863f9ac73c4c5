"""The workspace: its tools, its context, its lock and its undo."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from whalepod_protocol.looks import Look
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import ContextItem, Notice
from whalepod_protocol.transcript import Attachment, Call, Entry
from whalepod_protocol.workspace import Binding, LockHolder, UndoReport

from .checkouts import Checkouts
from .hooks import TurnHooks
from .tools import Tool


class TurnFacts(NamedTuple):
    """What is known of a turn as it starts."""

    conversation_id: str
    generation_id: str
    binding: Binding
    settings: Settings
    private: bool
    seen: Callable[[str], str | None]
    """The SHA-256 of a `./` path's content as this conversation last saw it."""
    images: Sequence[Attachment]
    """Those of the whole conversation, this prompt's included."""
    mentioned: Callable[[str], bool] = lambda url: False
    """Whether a URL came from the user or from a search in this conversation, or has been read in it."""
    was_shown: Callable[[str], bool] = lambda text: False
    """Whether the model has been sent this text, other than in the user's words of this turn."""
    title: str = ""
    linked: Callable[[str], bool] = lambda url: False
    """Whether a URL stood in a file, a page or another result that the model was given."""
    was_told: Callable[[str], bool] = lambda key: False
    """Whether the model has the context that goes by this key."""
    subagent_id: str = ""
    """Set for a subagent, which has `seen` only what it has read itself."""
    may_write: bool = True
    output_schema: str = ""
    """The prompt's."""


class Context(NamedTuple):
    """What goes to the model beside a prompt."""

    text: str = ""
    sources: dict[str, str] | None = None
    """Digests, by key, of what `text` carries. They come back as `told`."""
    items: tuple[ContextItem, ...] = ()
    notices: tuple[Notice, ...] = ()
    """For the user alone."""


class UndoRequest(NamedTuple):
    generation_ids: Sequence[str]
    """Oldest first."""
    preview: bool = False
    redo: bool = False
    paths: Collection[str] | None = None
    hunks: Collection[str] | None = None


class TurnUndone(NamedTuple):
    """What an undo or redo did to one turn's changes. `UndoChanged` explains the fields."""

    generation_id: str
    paths: list[str]
    in_part: bool = False
    hunks: tuple[str, ...] = ()


class UndoOutcome(NamedTuple):
    report: UndoReport
    turns: list[TurnUndone]


class OpenWorkspace(Protocol):
    """One turn's view of its workspace, captured once."""

    @property
    def system_prompt(self) -> str: ...

    @property
    def tools(self) -> Mapping[str, Tool]:
        """By name, in a fixed order."""

    @property
    def trusted(self) -> bool: ...

    @property
    def hooks(self) -> TurnHooks | None: ...

    async def rules(self) -> Collection[str]:
        """What is always allowed in the workspace."""

    async def allow(self, rule: str) -> None:
        """Always allow this in the workspace."""

    def as_meant(self, call: Call) -> Call:
        """With its tool's own name and its arguments put right, where that takes no guess."""

    def for_subagent(self, facts: TurnFacts) -> "OpenWorkspace":
        """The same folders, system prompt, tools and undo, for a model that has been shown nothing yet."""

    def look(self, tool_name: str) -> Look:
        """How calls by that name are shown, whether or not this turn has such a tool."""

    def mask(self, text: str) -> str:
        """Without the secrets that are known here. The tools' results and the context are masked already."""

    async def context(
        self,
        attachments: Sequence[Attachment],
        told: Mapping[str, str],
        budget: int,
        words: str,
        forgotten: Sequence[Entry],
    ) -> Context:
        """What a prompt needs beside it that the model has not been `told`, within `budget` tokens.

        That includes a skill that the user's `words` call, and those that were given in the `forgotten`
        entries, which a summary has replaced.
        """

    async def context_near(self, paths: Collection[str], told: Mapping[str, str], budget: int) -> Context:
        """Instructions that apply now that work has reached these `./` paths."""


class Workspaces(Protocol):
    @property
    def checkouts(self) -> Checkouts: ...

    async def open(self, facts: TurnFacts) -> OpenWorkspace:
        """Raises `WorkspaceError` if a folder is gone."""

    def hold(
        self, binding: Binding, holder: LockHolder, on_wait: Callable[[LockHolder], None]
    ) -> AbstractAsyncContextManager[None]:
        """Exclude other processes, and other workspaces that share or nest a folder.

        Raises `WorkspaceError` where waiting could never end.
        """

    async def undo(self, binding: Binding, request: UndoRequest) -> UndoOutcome:
        """Unless it is a preview, the caller holds the write lock."""
