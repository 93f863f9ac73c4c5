"""All that the actors say to each other. An `Ask[T]` is answered with a T."""

from typing import NamedTuple, TypeVar

from whalepod_protocol.checkouts import MergeReport
from whalepod_protocol.classes import define
from whalepod_protocol.events import Terminal, UndoChanged
from whalepod_protocol.history import Conversation, Prompt
from whalepod_protocol.rules import Always, Scope
from whalepod_protocol.settings import Choices
from whalepod_protocol.workspace import Binding, UndoReport

from .kit import Ask, refuse
from .ports.workspace import UndoRequest
from .rules.seen import Seen

T = TypeVar("T")


class Shutdown:
    """Interrupt what runs, store it, and stop."""


# To a generation, and on to its tool call


class Decision(NamedTuple):
    """A person's answer to an approval."""

    approved: bool
    always: Always | None = None
    note: str = ""
    scope: Scope | None = None
    """Which of the question's `scopes` to always allow. Without it: this exact command, or this one tool."""


@define(slots=False)
class Decide(Ask[None]):
    generation_id: str
    tool_call_id: str
    decision: Decision


@define(slots=False)
class AnswerSpending(Ask[None]):
    generation_id: str
    proceed: bool


# To a conversation


@define(slots=False)
class Send(Ask[int]):
    """Answered with the prompt's place in the queue, once it is stored."""

    prompt: Prompt
    """One that replaces a turn and has no text repeats that turn's."""
    seen: Seen | None = None
    """The turns that it may drop; None for any."""
    choices: Choices | None = None
    """They are stored with the prompt, or not at all."""


@define(slots=False)
class EditPrompt(Ask[None]):
    client_request_id: str
    text: str | None
    """None removes the prompt."""


@define(slots=False)
class HoldPrompts(Ask[None]):
    client_request_ids: frozenset[str]
    held: bool


class ClearUnread(Ask[None]):
    pass


class ReleasePrompts(Ask[None]):
    pass


@define(slots=False)
class Stop(Ask[bool]):
    """Answered with False if that generation, or that subagent of it, is not running."""

    generation_id: str
    subagent_id: str = ""


@define(slots=False)
class Update(Ask[None]):
    title: str | None = None
    choices: Choices | None = None
    binding: Binding | None = None


@define(slots=False)
class Undo(Ask[tuple[UndoReport, list[UndoChanged]]]):
    request: UndoRequest


@define(slots=False)
class UndoneElsewhere(Ask[None]):
    """In another conversation that has the same turn."""

    event: UndoChanged


@define(slots=False)
class Copy(Ask[Conversation]):
    """Answered with the finished turns before that one, or with all of them."""

    before: str | None = None
    with_running: bool = False


@define(slots=False)
class Revoke(Ask[None]):
    rule: str


@define(slots=False)
class Isolate(Ask[None]):
    isolated: bool


@define(slots=False, eq=False)
class CheckoutRequest(Ask[T]):
    id: str
    """`Stop` takes it."""


@define(slots=False, eq=False)
class MergeWork(CheckoutRequest[MergeReport]):
    commit: bool = False
    check: str | None = None
    message: str | None = None


@define(slots=False, eq=False)
class UnmergeWork(CheckoutRequest[MergeReport]):
    merge_id: str | None = None
    revert: bool = False


class UpdateWork(CheckoutRequest[MergeReport]):
    pass


class DiscardWork(CheckoutRequest[None]):
    pass


class MeasureCheckout(CheckoutRequest[None]):
    pass


ForCheckout = MergeWork | UnmergeWork | UpdateWork | DiscardWork | MeasureCheckout


class MergeFinished:
    pass


class Delete(Ask[None]):
    pass


class Recover(Ask[Conversation]):
    """Answered, with the live conversation, once what a crash left has been put in order."""


class SlotGranted:
    pass


class UndoFinished:
    pass


ToConversation = (
    Send
    | EditPrompt
    | HoldPrompts
    | ReleasePrompts
    | ClearUnread
    | Stop
    | Decide
    | AnswerSpending
    | Update
    | Undo
    | UndoneElsewhere
    | Copy
    | Revoke
    | Delete
    | Recover
    | SlotGranted
    | Terminal
    | UndoFinished
    | Isolate
    | ForCheckout
    | MergeFinished
    | Shutdown
)


# To the supervisor


class Route(NamedTuple):
    conversation_id: str
    message: ToConversation

    def fail(self, error: Exception) -> None:
        refuse(self.message, error)


class Asleep(NamedTuple):
    conversation_id: str


ToSupervisor = Route | Asleep | Shutdown
