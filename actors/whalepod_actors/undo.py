"""One undo or redo. It is an actor of its own because it may wait long for the write lock."""

from collections.abc import Callable
from typing import Never

import trio

from whalepod_protocol.errors import Closed, WhalepodError
from whalepod_protocol.events import UndoChanged, UndoWaiting
from whalepod_protocol.workspace import LockHolder

from .kit import Actor, describe
from .ledger import Ledger
from .messages import Undo, UndoFinished
from .ports.bundle import Ports
from .ports.workspace import UndoOutcome
from .write_lock import WriteLocks


class UndoActor(Actor[Never]):
    kind = "undo"

    def __init__(
        self,
        undo: Undo,
        ledger: Ledger,
        ports: Ports,
        locks: WriteLocks,
        report: Callable[[UndoFinished], None],
    ) -> None:
        super().__init__(undo.request.generation_ids[-1])
        self._undo, self._ledger, self._ports = undo, ledger, ports
        self._locks, self._report = locks, report
        self._binding = ledger.state.conversation.working_binding
        """Taken once: the workspace that is locked must be the one that changes, even after a rebind."""
        self._waiting = trio.CancelScope()
        self._id = f"undo-{self.name}"
        self._is_waiting = self._was_stopped = False

    def stop(self, undo_id: str) -> bool:
        """False unless that is its id, and it is still waiting for the lock."""
        if undo_id != self._id or not self._is_waiting:
            return False
        self._was_stopped = True
        self.give_up_waiting()
        return True

    def give_up_waiting(self) -> None:
        self._waiting.cancel()

    async def main(self) -> None:
        request = self._undo.request
        if request.preview:
            self._undo.answer(((await self._revert()).report, []))
            return
        conversation = self._ledger.state.conversation
        holder = LockHolder(conversation.id, self.name, "undo", self._ports.now())
        with self._waiting, self._locks.of(self._binding) as lock:
            async with lock.lease(holder, on_wait=self._say_waiting):
                self._is_waiting = False
                await trio.lowlevel.checkpoint_if_cancelled()  # A stop may have come with the lease.
                # Once files start to change, they all do, and the model hears of it.
                with trio.CancelScope(shield=True):
                    report, turns = await self._revert()
                    events = [
                        UndoChanged(conversation.id, turn, not request.redo, paths, in_part, hunks)
                        for turn, paths, in_part, hunks in turns
                    ]
                    if events:
                        lock.advance()
                    for event in events:
                        self._ledger.record(event)
                    self._undo.answer((report, events))

    def _say_waiting(self, holder: LockHolder) -> None:
        self._is_waiting = True
        self._ledger.record(UndoWaiting(self._ledger.state.conversation.id, holder, self._id))

    async def _revert(self) -> UndoOutcome:
        return await self._ports.workspaces.undo(self._binding, self._undo.request)

    def stopped(self, error: Exception | None) -> None:
        if self._was_stopped:
            self._undo.fail(Closed("It was stopped, and no file has changed.").coded("undo_stopped"))
        elif error is None:
            self._undo.fail(Closed("The conversation closed before the undo could start."))
        else:
            self._undo.fail(error if isinstance(error, WhalepodError) else WhalepodError(describe(error)))
        self._report(UndoFinished())
