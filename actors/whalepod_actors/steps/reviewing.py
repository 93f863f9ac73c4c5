"""One review's request, also to a model that cannot be told not to think."""

from typing import Any

import trio

from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput, WhalepodError
from whalepod_protocol.timeline import TextKind
from whalepod_protocol.usage import Purpose

from ..assignment import Assignment
from ..ports.model import Collector
from .attempts import attempt, side_request

TIMEOUT_SECONDS, THINKING_TIMEOUT_SECONDS = 30, 300
OUTPUT, THINKING_OUTPUT = 600, 16_384


class ReviewFailed(WhalepodError):
    """The message says why, for the user."""


class _Answer(Collector):
    """Thinking comes as reasoning, or as text ahead of the object. It earns the reviewer more time."""

    def __init__(self, deadline: trio.CancelScope) -> None:
        super().__init__()
        self._deadline, self._began = deadline, trio.current_time()
        self._has_spoken = self.has_thought = False

    def text(self, kind: TextKind, piece: str) -> None:
        super().text(kind, piece)
        if piece.strip() and not self._has_spoken:
            self._has_spoken = True
            if kind == "reasoning" or piece.lstrip()[0] not in "{`":
                self.has_thought = True
                self._deadline.deadline = self._began + THINKING_TIMEOUT_SECONDS


async def ask_reviewer(turn: Assignment, purpose: Purpose, system: str, text: str) -> dict[str, Any]:
    """The reviewer's object. Raises `ReviewFailed` or `ModelError`."""
    thinkers, model = turn.gateway().always_think, turn.settings.model
    while True:
        thinks = model in thinkers
        request = side_request(turn, system, text, THINKING_OUTPUT if thinks else OUTPUT, json=True)
        with trio.move_on_after(THINKING_TIMEOUT_SECONDS if thinks else TIMEOUT_SECONDS) as deadline:
            reply = await attempt(turn, purpose, request, heard := _Answer(deadline))
        if deadline.cancelled_caught:
            seconds = THINKING_TIMEOUT_SECONDS if thinks or heard.has_thought else TIMEOUT_SECONDS
            raise ReviewFailed(f"The model had not answered after {seconds:g} seconds.").coded(
                "review_slow", seconds=f"{seconds:g}"
            )
        if reply.finish == "stop" or not (heard.has_thought or reply.usage.reasoning_tokens):
            return _object_in("" if reply.calls else heard.answer)
        if thinks:
            raise ReviewFailed(
                f"The model spent all {request.max_output:,} tokens on thinking. In its entry in the "
                "settings, have `fieldsByEffort` turn thinking off at the effort `none`."
            ).coded("review_only_thought")
        thinkers.add(model)


def _object_in(answer: str) -> dict[str, Any]:
    if not answer.startswith("{"):
        # A draft among the thoughts is not the verdict.
        answer = answer.rpartition("</think>")[2].partition("<think>")[0]
    try:
        # Servers without a JSON mode like to wrap the object in a code fence.
        found: dict[str, Any] = loads(answer[answer.find("{") : answer.rfind("}") + 1])
    except InvalidInput:
        raise ReviewFailed("The model did not answer with a JSON object.").coded(
            "review_unreadable"
        ) from None
    return found
