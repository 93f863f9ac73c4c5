"""One round's request: stream it into the timeline, and recover from all that can go wrong with it."""

from collections.abc import Callable
from uuid import uuid4

import trio

from whalepod_protocol.events import Delta, Reset
from whalepod_protocol.journal import Reasoned, Withheld
from whalepod_protocol.timeline import TextKind
from whalepod_protocol.transcript import Call

from ..assignment import Assignment
from ..gateway import delay_after
from ..ports.model import ModelError, ModelReply
from ..rules import notes
from ..rules.failure import TurnFailed
from ..rules.loops import LoopWatch
from ..rules.markup import MarkupFilter
from .attempts import attempt, back_off, turn_request
from .compaction import compact, make_room

MAX_OVERFLOWS = 2


class _Stream:
    """Hears one attempt."""

    def __init__(self, turn: Assignment, on_call: Callable[[Call], None], *, may_loop: bool) -> None:
        self._turn = turn
        self._kind: TextKind | None = None
        self._event_ids: list[str] = []
        self._on_call = on_call
        self.markup = MarkupFilter()
        self.has_content = False
        self._watches = {} if may_loop else {"reasoning": LoopWatch(), "content": LoopWatch()}
        self.until_loop = trio.CancelScope()

    def text(self, kind: TextKind, piece: str) -> None:
        self.show(kind, self.markup.feed(piece) if kind == "content" else piece)
        if self._watches and self._watches[kind].loops_with(piece):
            self.until_loop.cancel()

    def call_ready(self, call: Call) -> None:
        self._on_call(call)

    def waiting(self) -> None:
        self._turn.log.enter("waiting_server")

    def show(self, kind: TextKind, piece: str) -> None:
        if not piece:
            return
        if kind != self._kind:
            self._kind = kind
            self._event_ids.append(str(uuid4()))
            self._turn.log.enter("working")
        self.has_content = self.has_content or (kind == "content" and not piece.isspace())
        self._turn.log.record(Delta(*self._turn.log.ids, self._event_ids[-1], kind, piece))

    def discard(self) -> None:
        if self._event_ids:
            self._turn.log.record(Reset(*self._turn.log.ids, self._event_ids))


async def stream_reply(turn: Assignment, on_call: Callable[[Call], None]) -> ModelReply:
    """A reply that has text or calls. The text of each attempt but the last is taken back."""
    failures = empty_replies = overflows = 0
    within: int | None = None
    has_looped = False
    if not turn.gateway().may_know_cost(turn.settings):
        turn.spending.refuse_unknown_cost(turn.settings.model)
    while True:
        # A model that repeats itself a second time, having been told, is taken to mean it.
        stream = _Stream(turn, on_call, may_loop=has_looped)
        try:
            await (make_room(turn) if within is None else compact(turn, within))
            within, window = None, turn.budget.window
            with stream.until_loop:
                reply = await attempt(turn, "primary", turn_request(turn, turn.log.view), stream)
            if stream.until_loop.cancel_called:
                has_looped = True
                stream.discard()
                turn.log.enter("retrying", "The model began to repeat itself.")
                turn.log.tell_model(notes.LOOPED)
                continue
            stream.show("content", stream.markup.finish())
            if stream.markup.leaked and not reply.calls:
                raise ModelError(
                    "unavailable", "The model wrote its tool calls as text. Try again.", retry_after=0
                ).coded("calls_as_text")
        except ModelError as error:
            if error.code == "content_refused":
                stream.discard()
                turn.log.record(Withheld())
                advice = "The last prompt or tool result is no longer sent to the model, so you can go on."
                raise TurnFailed(error.code, f"{error} {advice}").coded("filtered") from None
            if error.code == "context_overflow" and overflows < MAX_OVERFLOWS:
                overflows += 1
                stream.discard()
                if turn.budget.window >= window:
                    # Either our estimate was low, or the server does not say what would fit.
                    within = turn.log.context_tokens * 3 // 4
                continue
            failures += 1
            if (delay := delay_after(error, failures)) is None:
                raise
            stream.discard()
            await back_off(turn, error, delay)
            continue
        turn.log.enter("working")
        if not reply.cost_is_known:
            turn.spending.refuse_unknown_cost(turn.settings.model)
        if reply.calls or stream.has_content:
            if reply.reasoning_details:
                turn.log.record(Reasoned(reply.reasoning_details))
            return reply._replace(calls=list(map(turn.workspace.as_meant, reply.calls)))
        empty_replies += 1
        if empty_replies > 1 and reply.finish == "length":
            raise TurnFailed(
                "output_limit",
                "The model reached its output limit before answering. "
                "Raise `outputReserve` in the settings, or lower the effort.",
            ).coded("cut_off")
        if empty_replies > 1:
            raise TurnFailed(
                "empty_reply", "The model gave no answer, twice. Try again, or reword the prompt."
            ).coded("no_answer")
        stream.discard()
