"""A host's tool that waits for another conversation, while its own turn holds a slot and perhaps the lease.

It lends the slot. What could never go on, for want of that lease or of that turn's end, fails at once.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from itertools import product

import trio
from attrs import Factory, define

from whalepod_protocol.errors import Busy, WorkspaceError
from whalepod_protocol.workspace import Binding

from .lending import Loan, Slot, SlotHolder

MAX_DEPTH = 16


@define(eq=False)
class Caller:
    """A tool call, as the code that it runs sees it."""

    callers: "Callers"
    """Its own runtime's. The tool may open another."""
    conversation_id: str
    tool: str
    slot: Slot
    leased: Binding | None = None
    loans: list[Loan] = Factory(list)
    has_ended: bool = False

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[None]:
        """Leave the lease before this block: its end may wait for the slot."""
        token = current_caller.set(self)
        try:
            yield
        finally:
            current_caller.reset(token)
            self.has_ended = True
            if self.loans:
                await self.slot.take_back(self.loans)


current_caller = ContextVar[Caller | None]("current_caller", default=None)


class Callers:
    """Which calls wait for which conversations."""

    def __init__(self) -> None:
        self._waits: list[tuple[Caller, str]] = []
        self._writers: dict[trio.CancelScope, tuple[str, Binding]] = {}

    def add(self, caller: Caller, awaited: SlotHolder) -> None:
        """Until the call ends. Raises `Busy` if that conversation could never get to the prompt."""
        if caller.has_ended or (caller, awaited.name) in self._waits:
            return
        chain = {each.conversation_id for each in (caller, *self._waiting_for(caller.conversation_id))}
        if awaited.name in chain:
            raise Busy(
                f"This would wait for ever: that conversation's running turn waits for the tool "
                f"{caller.tool}. Use another conversation, or send the prompt without waiting for it."
            )
        if len(chain) >= MAX_DEPTH:
            raise Busy(f"Tools may run conversations inside each other only {MAX_DEPTH} deep.")
        self._waits = [wait for wait in self._waits if not wait[0].has_ended] + [(caller, awaited.name)]
        if caller.callers is self:
            caller.loans.append(caller.slot.lend_to(awaited))
        for scope, writer in self._writers.items():
            if self._in_the_way_of(*writer):
                scope.cancel()

    @contextmanager
    def unless_lease_is_held(self, conversation_id: str, binding: Binding) -> Iterator[None]:
        """Around a lease. Raises `WorkspaceError` as soon as its holder waits for this conversation."""
        if not self._in_the_way_of(conversation_id, binding):
            with trio.CancelScope() as scope:
                self._writers[scope] = conversation_id, binding
                try:
                    yield
                    return
                finally:
                    del self._writers[scope]
        holder = self._in_the_way_of(conversation_id, binding)
        named = f"the tool {holder.tool} of conversation {holder.conversation_id}" if holder else "a tool"
        raise WorkspaceError(
            f"This conversation runs inside {named}, which holds the workspace's write lock until it "
            "ends. It can read here, but not change anything, unless the host makes that tool `read_only`."
        )

    def _in_the_way_of(self, conversation_id: str, binding: Binding) -> Caller | None:
        waiting = self._waiting_for(conversation_id)
        return next((each for each in waiting if each.leased and _overlap(each.leased, binding)), None)

    def _waiting_for(self, conversation_id: str) -> Iterator[Caller]:
        """Directly, or through others."""
        for caller, awaited in self._waits:
            if awaited == conversation_id and not caller.has_ended:
                yield caller
                yield from self._waiting_for(caller.conversation_id)


def _overlap(one: Binding, other: Binding) -> bool:
    uris = ([folder.uri.rstrip("/") + "/" for folder in each.folders] for each in (one, other))
    return any(a.startswith(b) or b.startswith(a) for a, b in product(*uris))
