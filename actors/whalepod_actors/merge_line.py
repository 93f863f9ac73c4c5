"""The order between a conversation's turns and what is asked of its checkout. They never overlap."""

from collections.abc import Callable

from whalepod_protocol.errors import Closed, InvalidInput
from whalepod_protocol.events import MergeProgress
from whalepod_protocol.history import Prompt

from . import messages as m
from .ledger import Ledger
from .merge import MergeActor
from .rules.merges import NOT_ISOLATED


class MergeLine:
    """A request waits for the running turn and the prompts that came before it. Later ones wait for it."""

    def __init__(self, ledger: Ledger, start: Callable[[m.ForCheckout], MergeActor]) -> None:
        self._ledger, self._start = ledger, start
        self._waiting: dict[m.ForCheckout, set[str]] = {}
        """Each with the ids of the prompts ahead of it."""
        self._running: MergeActor | None = None
        self._is_measured = True

    @property
    def has_work(self) -> bool:
        return bool(self.is_running or self._waiting or not self._is_measured)

    @property
    def is_running(self) -> bool:
        return bool(self._running and self._running.alive)

    def add(self, request: m.ForCheckout) -> None:
        state = self._ledger.state
        if state.conversation.checkout is None:
            raise InvalidInput(NOT_ISOLATED)
        self._waiting[request] = {prompt.client_request_id for prompt in state.conversation.queue}
        if state.running or state.conversation.next_prompt:
            self._ledger.record(MergeProgress(state.conversation.id, request.id, "waiting_turn"))

    def note_change(self) -> None:
        """A turn or an undo may have changed the checkout."""
        self._is_measured = self._ledger.state.conversation.checkout is None

    def advance(self, next_prompt: Prompt | None) -> None:
        """Start what is due. Only while no turn runs."""
        if self._running and self._running.alive:
            if (next_prompt or self._waiting) and self._running.give_way():
                self._is_measured = False
            return
        request = next(iter(self._waiting), None)
        if request and not (next_prompt and next_prompt.client_request_id in self._waiting[request]):
            del self._waiting[request]
        elif not (next_prompt or self._is_measured):
            request = m.MeasureCheckout("measure")
        else:
            return
        self._is_measured, self._running = True, self._start(request)

    def stop(self, merge_id: str | None = None) -> bool:
        """That one, or all. False if there was none."""
        stopped = [request for request in self._waiting if merge_id in (None, request.id)]
        for request in stopped:
            del self._waiting[request]
            self._ledger.record(MergeProgress(self._ledger.state.conversation.id, request.id, "done"))
            request.fail(Closed("It was stopped before it began.").coded("merge_stopped"))
        if self._running and self._running.alive and merge_id in (None, self._running.name):
            self._running.stop()
            return True
        return bool(stopped)
