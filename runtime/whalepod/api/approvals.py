"""Puts the runtime's questions to a host's `approve` function."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import trio

from whalepod_actors.messages import AnswerSpending, Decide, Decision
from whalepod_actors.supervisor import Supervisor
from whalepod_protocol import events as ev
from whalepod_protocol.codec import loads
from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.text import dollars
from whalepod_protocol.timeline import Preview, Question

from ..system.host_calls import call_host
from ..system.logs import log
from .arguments import expect

SPENDING_LIMIT = "spending_limit"


class ApprovalRequest(NamedTuple):
    conversation_id: str
    generation_id: str
    tool: str
    """A tool's name, or `spending_limit` when a turn asks whether to go on spending."""
    arguments: dict[str, Any]
    question: Question


Approver = Callable[[ApprovalRequest], bool | Decision | Awaitable[bool | Decision]]


class _OpenQuestions(NamedTuple):
    one_at_a_time: trio.StrictFIFOLock
    scopes: dict[str | None, trio.CancelScope]
    """By call id. None is for spending."""


class Approvals:
    """A turn's questions are put one at a time, so that an approver can use a terminal.

    An async approver is cancelled when its question lapses. A plain one runs in a thread, so it may block.
    """

    def __init__(self, supervisor: Supervisor, approver: Approver, nursery: trio.Nursery) -> None:
        self._supervisor, self._approver, self._nursery = supervisor, approver, nursery
        self._open: dict[str, _OpenQuestions] = {}
        """By generation."""

    def hear(self, event: ev.Event) -> None:
        match event:
            case ev.SubagentEvent(event=ev.ToolCallMoved() | ev.ToolCallResult()):
                self.hear(event.event)
            case ev.ConfirmationRequired(tool_calls=[call]):
                arguments = loads(call.function.arguments.strip() or "{}")
                self._ask(event, call.id, call.function.name, arguments, call)
            case ev.PhaseChanged(spent_usd=float(spent)):
                question = Question(Preview(f"This turn has cost {dollars(spent)}. Go on?"))
                self._ask(event, None, SPENDING_LIMIT, {"spent_usd": spent}, question)
            case ev.ToolCallMoved() | ev.ToolCallResult() if event.generation_id in self._open:
                if scope := self._open[event.generation_id].scopes.pop(event.tool_call_id, None):
                    scope.cancel()
            case ev.StreamDone() | ev.StreamError() if event.generation_id in self._open:
                for scope in self._open.pop(event.generation_id).scopes.values():
                    scope.cancel()

    def _ask(
        self, event: ev.GenerationEvent, call_id: str | None, tool: str, arguments: Any, question: Question
    ) -> None:
        request = ApprovalRequest(event.conversation_id, event.generation_id, tool, arguments, question)
        questions = self._open.setdefault(event.generation_id, _OpenQuestions(trio.StrictFIFOLock(), {}))
        scope = questions.scopes[call_id] = trio.CancelScope()
        ask = partial(self._supervisor.request, event.conversation_id)

        async def answer() -> None:
            # An error here means that the question has lapsed.
            with scope, suppress(WhalepodError):
                async with questions.one_at_a_time:
                    decision = await self._decide(request)
                if call_id is None:
                    await ask(AnswerSpending(event.generation_id, decision.approved))
                else:
                    await ask(Decide(event.generation_id, call_id, decision))

        self._nursery.start_soon(answer)

    async def _decide(self, request: ApprovalRequest) -> Decision:
        try:
            answer = await call_host(partial(self._approver, request), abandon_on_cancel=True)
            if isinstance(answer, Decision):
                expect("decision", answer, Decision)
        except (Exception, SystemExit):
            log.exception("the approver crashed")
            return Decision(False, note="The host could not decide.")
        # Only True approves: a text such as "no" is truthy too.
        return answer if isinstance(answer, Decision) else Decision(answer is True)
