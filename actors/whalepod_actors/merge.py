"""What is done with an isolated conversation's checkout between its turns: one actor for each request.

Locks are taken in one order: the checkout's, the workspace's queue of checks, the workspace's.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Never

import trio
from attrs import evolve

from whalepod_protocol import events, journal
from whalepod_protocol.checkouts import Merge, MergePhase, MergeReport
from whalepod_protocol.errors import Closed, WhalepodError, WorkspaceError
from whalepod_protocol.settings import Settings
from whalepod_protocol.workspace import LockHolder

from . import messages as m
from .kit import Actor, describe
from .ledger import Ledger
from .ports.bundle import Ports
from .ports.checkouts import CheckRun, Updated
from .rules import merges
from .write_lock import WriteLock, WriteLocks

ATTEMPTS = 3
_KEEPS_MOVING = "Nothing was changed: something outside Whalepod keeps changing the workspace."


class MergeActor(Actor[Never]):
    kind = "merge"

    def __init__(
        self,
        request: m.ForCheckout,
        ledger: Ledger,
        ports: Ports,
        locks: WriteLocks,
        settings: Settings,
        report: Callable[[m.MergeFinished], None],
    ) -> None:
        super().__init__(request.id)
        self.request, self._ledger, self._locks, self._report = request, ledger, locks, report
        self._checkouts, self._now, self._settings = ports.workspaces.checkouts, ports.now, settings
        self._conversation = ledger.state.conversation
        self._workspace, self._checkout = (
            self._conversation.workspace_binding,
            self._conversation.working_binding,
        )
        self._phase: MergePhase | None = None
        self._holder: LockHolder | None = None
        self._owes_state = True
        self._scope = trio.CancelScope()

    @property
    def state(self) -> str:
        return self._phase or "looking"

    def stop(self) -> None:
        self._scope.cancel()

    def give_way(self) -> bool:
        """End at once if it only measures, and tell whether it does."""
        if only_measures := isinstance(self.request, m.MeasureCheckout):
            self._owes_state = False
            self.stop()
        return only_measures

    async def main(self) -> None:
        request, report = self.request, None
        try:
            with self._scope:
                report = await self._serve(request)
        finally:
            # Before the answer, so that whoever gets that sees the state that goes with it.
            if self._owes_state:
                with trio.CancelScope(shield=True):
                    await self._measure()
            if not isinstance(request, m.MeasureCheckout):
                self._ledger.record(
                    events.MergeProgress(self._conversation.id, self.name, "done", report=report)
                )
        if not self._scope.cancelled_caught:
            request.answer(report)  # type: ignore[arg-type]  # `_serve` gives what each kind is answered with

    def stopped(self, error: Exception | None) -> None:
        if error is None:
            self.request.fail(
                Closed("It was stopped, and the workspace is as it was.").coded("merge_stopped")
            )
        else:
            self.request.fail(error if isinstance(error, WhalepodError) else WhalepodError(describe(error)))
        self._report(m.MergeFinished())

    async def _measure(self) -> None:
        with suppress(WhalepodError):
            state = await self._checkouts.state(self._checkout)
            if state != self._conversation.checkout:
                self._ledger.record(events.CheckoutChanged(self._conversation.id, state))
        self._owes_state = False

    async def _serve(self, request: m.ForCheckout) -> MergeReport | None:
        if isinstance(request, m.MeasureCheckout):
            with self._locks.of(self._workspace) as shared:
                async with shared.measures:
                    await self._measure()
            return None
        with self._locks.of(self._checkout) as own, self._locks.of(self._workspace) as shared:
            async with self._lease(own):
                match request:
                    case m.DiscardWork():
                        await self._checkouts.discard(self._checkout)
                        self._ledger.record(journal.Noted(merges.DISCARDED))
                        return None
                    case m.UpdateWork():
                        return (await self._update(with_conflicts=True)).report
                    case m.UnmergeWork():
                        undo = partial(self._checkouts.undo, self._checkout, request.merge_id)
                        return await self._land(shared, partial(undo, revert=request.revert))
                    case m.MergeWork():
                        return await self._merge(request, shared)

    async def _merge(self, request: m.MergeWork, lock: WriteLock) -> MergeReport:
        message = None
        if request.commit:
            message = request.message or await self._checkouts.commit_message(self._conversation)

        async def land(checked: str = "") -> MergeReport | None:
            return await self._checkouts.merge(
                self._checkout, Merge(self.name, self._now(), 0), checked, message
            )

        if not request.check:
            return await self._land(lock, land)
        self._enter("queued")
        # One at a time, or each merge that lands would make all the others' checks worthless.
        async with lock.checks:
            for left in reversed(range(ATTEMPTS)):
                if report := await self._check_and_land(request.check, lock, land, under_lock=not left):
                    return report
        return MergeReport("check_failed", [], [], note=_KEEPS_MOVING)

    async def _check_and_land(
        self,
        command: str,
        lock: WriteLock,
        land: Callable[[str], Awaitable[MergeReport | None]],
        *,
        under_lock: bool,
    ) -> MergeReport | None:
        async with AsyncExitStack() as stack:
            if under_lock:
                await stack.enter_async_context(self._lease(lock))
            update, version = await self._update(with_conflicts=False)
            if update.status != "updated":
                return update
            self._enter("checking")
            run = CheckRun(self._checkout, self.name, self._settings)
            passed, output = await self._checkouts.check(
                run, command, version, partial(self._enter, "checking")
            )
            if not passed:
                self._ledger.record(journal.Noted(merges.check_failed(command, output)))
                return MergeReport("check_failed", [], [], output=output)
            if not under_lock:
                await stack.enter_async_context(self._lease(lock))
            report = await self._under(lock, partial(land, version))
            return report and evolve(report, output=report.output or output)

    async def _update(self, *, with_conflicts: bool) -> Updated:
        updated = await self._checkouts.update(self._checkout, with_conflicts=with_conflicts)
        if updated.report.paths:
            self._ledger.record(journal.Noted(merges.updated(updated.report)))
        return updated

    async def _land(
        self, lock: WriteLock, change: Callable[[], Awaitable[MergeReport | None]]
    ) -> MergeReport:
        async with self._lease(lock):
            for _ in range(ATTEMPTS):
                if report := await self._under(lock, change):
                    return report
        raise WorkspaceError(_KEEPS_MOVING)

    async def _under(
        self, lock: WriteLock, change: Callable[[], Awaitable[MergeReport | None]]
    ) -> MergeReport | None:
        self._enter("landing")
        report = await change()
        if report and report.paths:
            lock.advance()
        return report

    @asynccontextmanager
    async def _lease(self, lock: WriteLock) -> AsyncIterator[None]:
        holder = LockHolder(self._conversation.id, self.name, "merge", self._now())
        async with lock.lease(holder, lambda other: self._enter("waiting_lock", holder=other)):
            yield

    def _enter(self, phase: MergePhase, output: str = "", holder: LockHolder | None = None) -> None:
        if output or (phase, holder) != (self._phase, self._holder):
            self._phase, self._holder = phase, holder
            self._ledger.record(
                events.MergeProgress(self._conversation.id, self.name, phase, output, holder=holder)
            )
