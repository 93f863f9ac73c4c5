"""One turn: rounds of request, stream and calls, until the model has answered. It is never restarted."""

import math
from itertools import count
from typing import TYPE_CHECKING
from uuid import uuid4

import trio
from attrs import evolve

from whalepod_protocol import events
from whalepod_protocol.errors import NotFound, WorkspaceError
from whalepod_protocol.history import FailureCode, Prompt
from whalepod_protocol.lifecycle import StopReason
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import Notice
from whalepod_protocol.transcript import Call
from whalepod_protocol.usage import Usage

from . import messages as m
from .kit import Actor, Ask, describe
from .ledger import Ledger
from .ports.model import ModelError, ModelReply
from .rules import notes, turns
from .rules.failure import TurnFailed
from .rules.premature import looks_premature
from .run import Run
from .steps import briefing
from .steps.compaction import compact
from .steps.reply import stream_reply
from .steps.reviewers import ChangeReviewer, advise, is_incomplete
from .tool_call import ToolCallActor
from .write_lock import WriteLock

if TYPE_CHECKING:
    from .supervisor import Supervisor

FIRST_PROGRESS_REVIEW = 20
PROGRESS_REVIEW_EVERY = 5
MAX_FRUITLESS_ROUNDS = 10
MAX_CONTINUATIONS = 2


class Generation(Actor[m.Decide | m.AnswerSpending | m.Advice]):
    kind = "generation"

    def __init__(
        self,
        generation_id: str,
        prompt: Prompt,
        settings: Settings,
        ledger: Ledger,
        conversation: Actor[m.ToConversation],
        supervisor: "Supervisor",
    ) -> None:
        super().__init__(generation_id)
        self._prompt, self._settings, self._ledger = prompt, settings, ledger
        self._conversation, self._supervisor = conversation, supervisor
        self._scope = trio.CancelScope()
        self._stop_reason: StopReason | None = None
        self._completed = False
        self._call: ToolCallActor | None = None
        self._call_ids: set[str] = set()
        self._spending: Ask[bool] | None = None
        self._spending_allowed = settings.spending_limit_usd or math.inf
        self._advice: list[str] = []
        self._fruitless_rounds = self._continuations = 0
        self._nudged = False

    @property
    def state(self) -> str:
        return phase.phase if (phase := self._ledger.state.phase) else "working"

    @property
    def steerable(self) -> bool:
        return self.alive and not self._completed and self._stop_reason in (None, "steered")

    def halt(self, reason: StopReason) -> None:
        """Through the scope, not the mailbox, so that it works whatever the turn is waiting for."""
        self._stop_reason = self._stop_reason or reason
        self._scope.cancel()

    async def main(self) -> None:
        timeout = self._prompt.timeout_seconds or math.inf
        binding = self._ledger.state.conversation.workspace_binding
        with (
            self._scope,
            trio.move_on_after(timeout) as deadline,
            self._supervisor.write_lock(binding) as lock,
        ):
            async with trio.open_nursery() as self._nursery:
                self._nursery.start_soon(self._listen)
                self._run = await self._open(lock)
                await (compact(self._run) if self._prompt.task == "compact" else self._converse())
                self._completed = True
                self._nursery.cancel_scope.cancel()
        if deadline.cancelled_caught and not self._completed:
            raise TurnFailed("deadline", f"The turn reached its deadline of {timeout:g} seconds.")

    def stopped(self, error: Exception | None) -> None:
        services = self._supervisor.services
        ids, now = (self._conversation.name, self.name), services.now()
        terminal: events.Terminal
        if self._completed:
            terminal = events.StreamDone(*ids, "completed", now)
        elif error is None or self._stop_reason:
            reason = self._stop_reason or "shutdown"
            terminal = events.StreamDone(
                *ids, "cancelled" if reason == "user_cancelled" else "interrupted", now, reason
            )
        else:
            code: FailureCode = "workspace" if isinstance(error, WorkspaceError) else "internal"
            code = error.code if isinstance(error, TurnFailed | ModelError) else code
            terminal = events.StreamError(*ids, services.redact(describe(error)), code, now)
        self._conversation.tell(m.Finished(terminal))

    async def _listen(self) -> None:
        while True:
            match message := await self.receive():
                case m.Advice(text):
                    self._advice.append(text)
                case m.Decide() if self._call and self._call.asks_about(message.tool_call_id):
                    self._call.tell(message)
                case m.AnswerSpending() if self._spending:
                    self._spending.answer(message.proceed)
                    message.answer(None)
                case _:
                    message.fail(NotFound("Nothing is waiting for that answer."))

    async def _open(self, lock: WriteLock) -> Run:
        services, state = self._supervisor.services, self._ledger.state
        workbench = await services.workspaces.open(turns.scene_of(state, self._settings))
        ids = (self._conversation.name, self.name)
        return Run(
            ids,
            self._settings,
            services,
            self._ledger,
            workbench,
            lock,
            lambda: self._supervisor.tell(m.Reconsider()),
        )

    # The loop

    async def _converse(self) -> None:
        run = self._run
        await briefing.open_turn(run)
        for round_number in count(1):
            await self._mind_spending()
            briefing.pass_on(run, self._advice)
            reviewer = ChangeReviewer(run, self._nursery)
            reply = await stream_reply(run, on_call=reviewer.anticipate)
            if reply.calls:
                await self._run_calls(round_number, reply, reviewer)
            elif await self._has_answered(reply):
                return
            if round_number >= FIRST_PROGRESS_REVIEW and round_number % PROGRESS_REVIEW_EVERY == 0:
                self._nursery.start_soon(advise, run, lambda text: self.tell(m.Advice(text)))

    async def _run_calls(self, round_number: int, reply: ModelReply, reviewer: ChangeReviewer) -> None:
        run = self._run
        calls = [self._with_fresh_id(call) for call in reply.calls]
        run.ledger.record(turns.tool_group(run.ids, round_number, calls))
        for call in calls:
            may_be_cut = reply.finish == "length" and call is calls[-1]
            self._call = ToolCallActor(run, call, reviewer, may_be_cut=may_be_cut)
            async with trio.open_nursery() as nursery:
                self.spawn(nursery, self._call)
        done = run.state.answer.tool_calls[-len(calls) :]
        fruitless = all(
            call.status == "rejected" or call.tool_call_id in run.repeats.fruitless for call in done
        )
        self._fruitless_rounds = self._fruitless_rounds + 1 if fruitless else 0
        if self._fruitless_rounds == MAX_FRUITLESS_ROUNDS:
            raise TurnFailed(
                "no_progress",
                f"No progress: for {MAX_FRUITLESS_ROUNDS} rounds in a row, every call was refused "
                "or gave the same result as before.",
            )
        await briefing.follow_work(run, done)

    def _with_fresh_id(self, call: Call) -> Call:
        """Some servers number each reply's calls from 0. A late answer to one must not approve the next."""
        if call.id in self._call_ids:
            call = evolve(call, id=str(uuid4()))
        self._call_ids.add(call.id)
        return call

    async def _has_answered(self, reply: ModelReply) -> bool:
        """Whether a reply without calls ends the turn. If not, the model has been told to go on."""
        run = self._run
        said = [event for event in run.state.unsealed if event.type == "content"]
        if reply.finish == "length":
            self._continuations += 1
            if self._continuations > MAX_CONTINUATIONS:
                raise TurnFailed(
                    "output_limit",
                    "The answer keeps reaching the output limit. Raise `outputReserve` in the settings.",
                )
            if said:
                run.ledger.record(events.TextCut(*run.ids, said[-1].id))
            run.tell_model(notes.CUT_OFF)
            return False
        text = "".join(event.content for event in said)
        if not looks_premature(text) or not await is_incomplete(run, text):
            return True
        if self._nudged:
            raise TurnFailed(
                "incomplete",
                "Incomplete: the model stopped twice before finishing the task. Continue to try again.",
            )
        self._nudged = True
        run.notify(Notice("nudged", "The model stopped early and was told to go on."))
        run.tell_model(notes.GO_ON)
        return False

    async def _mind_spending(self) -> None:
        run = self._run
        spent = (run.state.answer.usage or Usage()).cost_usd
        if spent < min(self._spending_allowed, self._prompt.budget_usd or math.inf):
            return
        if spent < (self._prompt.budget_usd or math.inf) and run.services.attended:
            self._spending = Ask()
            run.enter("waiting_user", spent=spent)
            proceed, self._spending = await self._spending.wait(), None
            run.enter("working")
            if proceed:
                self._spending_allowed = spent + (run.settings.spending_limit_usd or math.inf)
                return
        raise TurnFailed("spending_limit", f"The turn reached its spending limit, at ${spent:.4f}.")
