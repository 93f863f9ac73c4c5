"""The model. One call is one attempt: retrying is the actors' business."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.history import FailureCode
from whalepod_protocol.settings import Effort
from whalepod_protocol.timeline import TextKind
from whalepod_protocol.transcript import Call, Entry, ReasoningDetails
from whalepod_protocol.usage import Usage

from .tools import ToolSpec


class ModelRequest(NamedTuple):
    model: str
    effort: Effort
    system: str
    entries: Sequence[Entry]
    tools: Sequence[ToolSpec]
    max_output: int
    json: bool = False


class ModelReply(NamedTuple):
    """How a reply ended. Its text went to the listener."""

    finish: Literal["stop", "length"]
    calls: Sequence[Call] = ()
    """With ids that are present and distinct. After `length`, the last may be cut short."""
    usage: Usage = Usage(requests=1)
    cost_is_known: bool = True
    """If not, a turn with a budget or a spending limit fails."""
    reasoning_details: ReasoningDetails | None = None
    """They come back in this reply's `Entry`."""


class Listener(Protocol):
    """Hears a reply as it streams. None of these block."""

    def text(self, kind: TextKind, piece: str) -> None:
        """Each piece becomes an event, so pass all that arrived in one frame as one piece."""

    def call_ready(self, call: Call) -> None:
        """A call's arguments are whole, though the reply goes on. Optional: it only saves time."""

    def waiting(self) -> None:
        """The server holds the request in its queue."""


class Collector:
    """The `Listener` for a reply that nobody watches."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    @property
    def answer(self) -> str:
        return "".join(self._pieces).strip()

    def text(self, kind: TextKind, piece: str) -> None:
        if kind == "content":
            self._pieces.append(piece)

    def call_ready(self, call: Call) -> None:
        pass

    def waiting(self) -> None:
        pass


class ModelError(WhalepodError):
    """`rate_limited` and `unavailable` are tried again. The message says what the user can do."""

    code: FailureCode

    def __init__(
        self,
        code: FailureCode,
        message: str,
        *,
        retry_after: float | None = None,
        context_window: int | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after
        self.context_window = context_window
        """The real window, where a `context_overflow` names it."""


class Model(Protocol):
    async def complete(self, request: ModelRequest, listener: Listener) -> ModelReply:
        """Stream one reply, or raise `ModelError`. Cancelling closes the stream."""
