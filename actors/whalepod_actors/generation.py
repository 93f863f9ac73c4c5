"""One turn: rounds of request, stream and calls, until the model has answered. It is never restarted."""

import math
from itertools import count
from uuid import uuid4

import trio
from attrs import evolve

from whalepod_protocol import events
from whalepod_protocol.errors import NotFound, WorkspaceError, shown_cause
from whalepod_protocol.history import FailureCode
from whalepod_protocol.lifecycle import StopReason
from whalepod_protocol.text import unfenced
from whalepod_protocol.timeline import Notice
from whalepod_protocol.transcript import Call

from . import messages as m
from .assignment import Assignment
from .call_order import CallOrder
from .kit import Actor, beside, describe
from .ports.model import ModelError, ModelReply
from .rules import notes, turns
from .rules.failure import TurnFailed
from .rules.premature import looks_premature
from .rules.repeats import Repeats
from .steps import briefing
from .steps.compaction import compact
from .steps.reply import stream_reply
from .steps.reviewers import ChangeReviewer, advise, is_incomplete
from .subagents import Subagents
from .tool_call import ToolCallActor

FIRST_PROGRESS_REVIEW = 20
PROGRESS_REVIEW_EVERY = 5
MAX_FRUITLESS_ROUNDS = 10
MAX_CONTINUATIONS = 2


class Generation(Actor[m.Decide | m.AnswerSpending]):
    kind = "generation"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment.log.ids[1])
        self._turn = assignment
        self._scope = trio.CancelScope()
        self._stop_reason: StopReason | None = None
        self._completed = False
        self._calls: list[ToolCallActor] = []
        """Those of the latest round."""
        self._repeats = Repeats()
        self._subagents = Subagents(assignment, Generation)
        self._advice: list[str] = []
        self._fruitless_rounds = self._continuations = 0
        self._nudged = False
        self._cut_text = ""
        """The start of an answer that reached the output limit."""
        self._output = ""

    @property
    def state(self) -> str:
        return self._turn.log.phase

    @property
    def steerable(self) -> bool:
        return self.alive and not self._completed and self._stop_reason in (None, "steered")

    def halt(self, reason: StopReason) -> None:
        """Through the scope, not the mailbox, so that it works whatever the turn is waiting for."""
        self._stop_reason = self._stop_reason or reason
        self._scope.cancel()
        for subagent in self._subagents.running.values():
            subagent.halt(reason)

    def halt_subagent(self, subagent_id: str) -> bool:
        """False if there is none by that id to stop."""
        if subagent := self._subagents.running.get(subagent_id):
            subagent.halt("user_cancelled")
        return subagent is not None or self._subagents.withdraw(subagent_id)

    async def main(self) -> None:
        turn = self._turn
        with turn.tracer.turn(
            turn.prompt.text, turn.settings.model, turn.log.answer, lambda: self._completed
        ):
            await self._work()

    async def _work(self) -> None:
        turn = self._turn
        timeout = turn.prompt.timeout_seconds or math.inf
        with self._scope, trio.move_on_after(timeout) as deadline:
            async with beside(self._listen) as self._nursery, turn.in_workspace():
                await (compact(turn) if turn.prompt.task == "compact" else self._converse())
                self._completed = True
        if deadline.cancelled_caught and not self._completed:
            raise TurnFailed("deadline", f"The turn reached its deadline of {timeout:g} seconds.").coded(
                "out_of_time", seconds=f"{timeout:g}"
            )

    def stopped(self, error: Exception | None) -> None:
        ids, now = self._turn.log.ids, self._turn.now()
        terminal: events.Terminal
        if self._completed:
            terminal = events.StreamDone(*ids, "completed", now, output=self._output)
        elif error is None or self._stop_reason:
            reason = self._stop_reason or "shutdown"
            terminal = events.StreamDone(
                *ids, "cancelled" if reason == "user_cancelled" else "interrupted", now, reason
            )
        else:
            code: FailureCode = "workspace" if isinstance(error, WorkspaceError) else "internal"
            code = error.code if isinstance(error, TurnFailed | ModelError) else code
            redact = self._turn.redact
            terminal = events.StreamError(
                *ids, redact(describe(error)), code, now, cause=shown_cause(error, redact)
            )
        self._turn.report(terminal)

    async def _listen(self) -> None:
        while True:
            match message := await self.receive():
                case m.Decide() if asking := self._call_asking(message.tool_call_id):
                    asking.tell(message)
                case m.AnswerSpending() if question := self._turn.spending.question:
                    question.answer(message.proceed)
                    message.answer(None)
                case _:
                    message.fail(NotFound("Nothing is waiting for that answer.").coded("answered"))

    def _call_asking(self, call_id: str) -> ToolCallActor | None:
        calls = (call for each in (self, *self._subagents.running.values()) for call in each._calls)
        return next((call for call in calls if call.asks_about(call_id)), None)

    # The loop

    async def _converse(self) -> None:
        turn = self._turn
        addition = await briefing.clear_prompt(turn)
        await briefing.open_turn(turn)
        if addition:
            turn.log.tell_model(addition)
        for round_number in count(1):
            await turn.spending.mind()
            briefing.pass_on(turn, self._advice)
            reviewer = ChangeReviewer(turn, self._nursery)
            reply = await stream_reply(turn, on_call=reviewer.anticipate)
            if reply.calls:
                self._cut_text = ""
                await self._run_calls(round_number, reply, reviewer)
            elif await self._has_answered(reply):
                return
            if round_number == turn.prompt.max_rounds:
                raise TurnFailed(
                    "round_limit", f"The turn reached its limit on rounds, which is {round_number}."
                )
            if round_number >= FIRST_PROGRESS_REVIEW and round_number % PROGRESS_REVIEW_EVERY == 0:
                self._nursery.start_soon(advise, turn, self._advice.append)

    async def _run_calls(self, round_number: int, reply: ModelReply, reviewer: ChangeReviewer) -> None:
        turn = self._turn
        calls = [self._with_fresh_id(call) for call in reply.calls]
        turn.log.record(turns.tool_group(turn.log.ids, round_number, calls, turn.workspace.look))
        self._repeats.follow_context(turn.log.view[0])
        cut = calls[-1] if reply.finish == "length" else None
        order, self._calls = CallOrder(), []
        async with trio.open_nursery() as nursery:
            for call in calls:
                await order.begin(call)
                actor = ToolCallActor(
                    turn, call, order, reviewer, self._repeats, self._subagents, may_be_cut=call is cut
                )
                self._calls.append(actor)
                self.spawn(nursery, actor)
        done = turn.log.answer.tool_calls[-len(calls) :]
        fruitless = all(
            call.status == "rejected" or call.tool_call_id in self._repeats.fruitless for call in done
        )
        self._fruitless_rounds = self._fruitless_rounds + 1 if fruitless else 0
        if self._fruitless_rounds == MAX_FRUITLESS_ROUNDS:
            raise TurnFailed(
                "no_progress",
                f"No progress: for {MAX_FRUITLESS_ROUNDS} rounds in a row, every call was refused "
                "or gave the same result as before.",
            ).coded("fruitless")
        await briefing.follow_work(turn, done)

    def _with_fresh_id(self, call: Call) -> Call:
        """Some servers number each reply's calls from 0. A late answer to one must not approve the next."""
        if call.id in self._turn.call_ids:
            call = evolve(call, id=str(uuid4()))
        self._turn.call_ids.add(call.id)
        return call

    async def _has_answered(self, reply: ModelReply) -> bool:
        """Whether a reply without calls ends the turn. If not, the model has been told to go on."""
        turn = self._turn
        said = [event for event in turn.log.unsealed if event.type == "content"]
        text = "".join(event.content for event in said)
        if reply.finish == "length":
            self._cut_text += text
            self._continuations += 1
            if self._continuations > MAX_CONTINUATIONS:
                raise TurnFailed(
                    "output_limit",
                    "The answer keeps reaching the output limit. Raise `outputReserve` in the settings.",
                ).coded("cut_off")
            if said:
                turn.log.record(events.TextCut(*turn.log.ids, said[-1].id))
            turn.log.tell_model(notes.CUT_OFF)
            return False
        answer, self._cut_text = self._cut_text + text, ""
        if not looks_premature(text) or not await is_incomplete(turn, text):
            hooks = turn.workspace.hooks
            if objection := await hooks.on_answer(answer, turn.log.notify) if hooks else "":
                turn.log.tell_model(objection)
            elif turn.prompt.output_schema:
                self._output = turn.redact(unfenced(answer).strip())
            return not objection
        if self._nudged:
            raise TurnFailed(
                "incomplete",
                "Incomplete: the model stopped twice before finishing the task. Continue to try again.",
            ).coded("stopped_early")
        self._nudged = True
        turn.log.notify(Notice("nudged", "The model stopped early and was told to go on."))
        turn.log.tell_model(notes.GO_ON)
        return False
