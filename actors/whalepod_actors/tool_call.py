"""One tool call: prepare, approve, lease, execute, report. It is never restarted."""

from contextlib import suppress
from functools import partial
from typing import Any

import trio

from whalepod_protocol import events
from whalepod_protocol.errors import NotFound
from whalepod_protocol.lifecycle import ToolOutcome
from whalepod_protocol.text import clip
from whalepod_protocol.transcript import Call
from whalepod_protocol.workspace import LockHolder

from .approval import authorise
from .assignment import Assignment
from .call_order import CallOrder
from .callers import Caller
from .kit import Actor, describe
from .messages import Decide, Decision
from .ports.tools import Action, ToolError, ToolResult
from .rules import notes
from .rules.calls import prepare
from .rules.failure import Refused
from .rules.permissions import AUTOMATIC_MODES, TABLE, Verdict, as_authorised
from .rules.repeats import Repeats
from .steps.reviewers import ChangeReviewer, evidence_of
from .subagents import Subagents

MAX_RESULT_LENGTH = 400_000
MAX_REVIEWS = 3


class ToolCallActor(Actor[Decide]):
    kind = "tool call"

    def __init__(
        self,
        turn: Assignment,
        call: Call,
        order: CallOrder,
        reviewer: ChangeReviewer,
        repeats: Repeats,
        subagents: Subagents[Any],
        *,
        may_be_cut: bool,
    ) -> None:
        super().__init__(call.name)
        self._turn, self._call, self._reviewer, self._may_be_cut = turn, call, reviewer, may_be_cut
        self._order, self._repeats, self._subagents = order, repeats, subagents
        self._caller = Caller(turn.callers, turn.log.ids[0], call.name, turn.slot)
        self._subagent_writes = False
        self._step = "preparing"
        self._outcome: tuple[ToolOutcome, ToolResult] | None = None

    @property
    def state(self) -> str:
        return self._step

    def asks_about(self, tool_call_id: str) -> bool:
        return self._step == "asking" and tool_call_id == self._call.id

    async def main(self) -> None:
        try:
            with self._turn.tracer.call(self._call, lambda: self._outcome):
                async with self._caller.calling():
                    await self._carry_out()
        finally:
            await self._order.wait_to_report(self._call)

    async def _carry_out(self) -> None:
        for _ in range(MAX_REVIEWS):
            action = await self._prepare_in_order()
            if await self._repeats.is_done(self._call, self._turn.lock.epoch):
                raise Refused(notes.ALREADY_DONE)
            if await self._execute(*await self._authorise(action)):
                return
        raise ToolError(notes.KEEPS_CHANGING)

    # Prepare

    async def _prepare_in_order(self) -> Action:
        call, order = self._call, self._order
        prepared = partial(prepare, self._turn.workspace.tools, call, may_be_cut=self._may_be_cut)
        action = None
        if not order.is_first(call):
            # An error may be for want of an earlier result, as when a file is read and then overwritten.
            with suppress(ToolError):
                action = await prepared()
        if action is None or not (action.subagent or self._may_begin_early(action)):
            self._step = "waiting for earlier calls"
            await order.wait_for_earlier(call)
            self._step = "preparing"
            action = await prepared()
        if action.subagent:
            self._subagent_writes = action.subagent == "writes"
            await order.begin_subagent(call, action.subagent)
        elif _overlaps(action):
            order.let_next_begin(call)
        return action

    def _may_begin_early(self, action: Action) -> bool:
        call, order = self._call, self._order
        return _overlaps(action) and not order.is_repeat(call) and not order.follows_writer(call)

    # Approve

    async def _authorise(self, action: Action) -> tuple[Action, str | None]:
        """The action as it may run: with the reviewer's evidence, if it runs on the reviewer's word."""
        turn = self._turn
        self._refuse_if_forbidden(action)
        if hooks := turn.workspace.hooks:
            action = await hooks.on_call(self._call, action, turn.log.notify)
        evidence, verdict = None, Verdict()
        if action.effect == "change" and turn.mode() in AUTOMATIC_MODES and not action.sensitive:
            self._step = "reviewing"
            turn.log.enter("reviewing", by=self._call.id)
            evidence = await evidence_of(action)
            verdict = (await self._reviewer.judge(self._call, action, evidence)).for_action(action)
        authority = await authorise(turn, self._call, action, verdict, self._ask_user)
        return as_authorised(action, authority, turn.mode()), None if authority == "person" else evidence

    def _refuse_if_forbidden(self, action: Action) -> None:
        if (action.effect == "change" or action.access) and not self._turn.workspace.trusted:
            raise Refused(notes.UNTRUSTED)
        if action.effect == "change" and TABLE[self._turn.mode()]["routine"] == "refuse":
            raise Refused(notes.PLAN_MODE)
        if action.effect == "change" and not self._turn.may_write:
            raise Refused(notes.ONLY_READS)

    async def _ask_user(self, approval: events.Approval) -> Decision:
        turn, call = self._turn, self._call
        self._step = "asking"
        turn.log.enter("waiting_user", by=self._call.id)
        turn.log.record(events.ConfirmationRequired(*turn.log.ids, [approval]))

        answer = await self.receive()
        answer.answer(None)
        self._step = "answered"
        self.refuse_mail(NotFound("That call has already been answered.").coded("answered"))
        turn.log.record(events.ToolCallMoved(*turn.log.ids, call.id, "pending"))
        turn.log.enter("working", by=self._call.id)
        return answer.decision

    # Lease and execute

    async def _execute(self, action: Action, reviewed: str | None) -> bool:
        """False if the reviewer's verdict no longer holds."""
        if action.effect != "change" or not action.locks:
            return await self._start(action, reviewed)
        self._step = "waiting for the lock"
        turn = self._turn
        # Other processes read this from a file, where a private chat must leave no trace.
        activity = "a private chat" if turn.log.private else action.preview.command or action.preview.title
        holder = LockHolder(*turn.log.ids, turn.workspace.mask(activity), turn.now())
        with turn.callers.unless_lease_is_held(turn.log.ids[0], turn.lock.binding):
            async with turn.lock.lease(
                holder, on_wait=lambda other: turn.log.enter("waiting_lock", holder=other, by=self._call.id)
            ):
                self._caller.leased = turn.lock.binding
                try:
                    return await self._start(action, reviewed)
                finally:
                    self._caller.leased = None

    async def _start(self, action: Action, reviewed: str | None) -> bool:
        turn, call = self._turn, self._call
        turn.log.enter("working", by=self._call.id)
        self._refuse_if_forbidden(action)
        if reviewed is not None and await evidence_of(action) != reviewed:
            return False
        self._step = "running"
        started = events.ToolCallMoved(*turn.log.ids, call.id, "running", action.access)
        if action.effect == "change":
            # The intent is on disk first, so that after a crash we know that this may have run.
            await turn.log.commit(started)
        else:
            turn.log.record(started)
        began = trio.current_time()
        result = await (self._change(action) if action.effect == "change" else action.run(self))
        if news := self._repeats.judge(call, action, result, turn.lock.epoch, trio.current_time() - began):
            self._outcome = ("completed" if news.ok else "cancelled" if news.stopped else "error", news)
        else:
            self._outcome = (
                "rejected",
                ToolResult(notes.SAME_RESULT, usage=result.usage, uncounted_model=result.uncounted_model),
            )
        return True

    async def _change(self, action: Action) -> ToolResult:
        """Run it and move the epoch. Only a `ToolError` promises that nothing was changed."""
        try:
            result = await action.run(self)
        except ToolError:
            raise
        except BaseException:
            self._turn.lock.advance()
            raise
        self._turn.lock.advance()
        return result

    # The `Progress` port

    def output(self, text: str) -> None:
        if self.alive:
            self._turn.log.record(events.ToolOutput(*self._turn.log.ids, self._call.id, text))

    def cancelled(self, result: ToolResult) -> None:
        self._outcome = ("cancelled", result)

    async def delegate(self, prompt: str) -> ToolResult:
        return await self._subagents.run(self, self._call.id, prompt, writes=self._subagent_writes)

    # Report

    def stopped(self, error: Exception | None) -> None:
        turn, call = self._turn, self._call
        self._order.end(call)
        if isinstance(error, ToolError) and self._repeats.is_same(call, turn.lock.epoch, str(error)):
            error = Refused(f"{error}\n{notes.SAME_ERROR}")
        if isinstance(error, Refused):
            self._outcome = ("rejected", ToolResult(str(error)))
        elif error is not None and self._outcome is None:
            self._outcome = ("error", ToolResult(describe(error)))
        if self._outcome is None:
            return  # Cancelled with nothing to say. Whoever records the outcome closes the call.
        status, result = self._outcome
        text = clip(turn.redact(result.text), MAX_RESULT_LENGTH)
        turn.log.record(
            events.ToolCallResult(
                *turn.log.ids, call.id, call.name, status, text, result.changes, result.seen, result.images
            )
        )
        turn.log.enter("working", by=call.id)
        if result.usage:
            turn.log.spend("vision_analysis", result.usage)
        if result.uncounted_model:
            turn.spending.note_unknown_cost(result.uncounted_model)
        if result.notice:
            turn.log.notify(result.notice)


def _overlaps(action: Action) -> bool:
    return action.effect != "change" and action.overlaps
