"""Spans around a turn, its requests and its calls."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from whalepod_protocol.history import Message
from whalepod_protocol.lifecycle import ToolOutcome
from whalepod_protocol.transcript import Call
from whalepod_protocol.usage import Purpose

from .model import ModelReply, ModelRequest
from .tools import ToolResult

CallOutcome = Callable[[], tuple[ToolOutcome, ToolResult] | None]


class Tracer:
    """One for a turn and its subagents. This one records nothing. No method blocks or raises."""

    def turn(
        self, prompt: str, model: str, answer: Message, completed: Callable[[], bool]
    ) -> AbstractContextManager[None]:
        """`answer` fills as the block runs."""
        return nullcontext()

    def call(self, call: Call, outcome: CallOutcome) -> AbstractContextManager[None]:
        return nullcontext()

    def request(
        self, purpose: Purpose, request: ModelRequest
    ) -> AbstractContextManager[Callable[[ModelReply], None]]:
        """The block passes the reply to what this gives."""
        return nullcontext(lambda reply: None)
