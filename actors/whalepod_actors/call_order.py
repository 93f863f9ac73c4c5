"""Which calls of a round run at the same time.

What a call does is known only once it is prepared. So each begins with the round to itself, and the next
one waits until it has ended, or has found that it may overlap.
"""

from collections.abc import Callable
from typing import Literal

import trio

from whalepod_protocol.transcript import Call

from .rules.repeats import identity_of

MAX_OVERLAP = 8
REPORT_IN_ORDER_SECONDS = 0.25
"""How long a finished call waits for those before it, so that quick ones are shown in order."""


class CallOrder:
    def __init__(self) -> None:
        self._open: list[Call] = []
        self._blocking: Call | None = None
        self._subagents: dict[str, Literal["reads", "writes"]] = {}
        """The open calls that start one. The cap bounds those, and not `MAX_OVERLAP`."""
        self._changed = trio.lowlevel.ParkingLot()

    async def begin(self, call: Call) -> None:
        """Wait until the round's next call may be prepared."""
        await self._until(
            lambda: self._blocking is None and len(self._open) - len(self._subagents) < MAX_OVERLAP
        )
        self._open.append(call)
        self._blocking = call

    def is_first(self, call: Call) -> bool:
        """Whether all before it have ended."""
        return self._open[0] is call

    def is_repeat(self, call: Call) -> bool:
        """Whether the same call is open before it. It is judged by that one's result, so it must wait."""
        return any(identity_of(other) == identity_of(call) for other in self._before(call))

    def follows_writer(self, call: Call) -> bool:
        """Whether a subagent that writes is open before it. To any call but a subagent, that is a change."""
        return any(self._subagents.get(other.id) == "writes" for other in self._before(call))

    async def begin_subagent(self, call: Call, rights: Literal["reads", "writes"]) -> None:
        """Subagents overlap each other, since each of their changes takes the lease."""
        self._subagents[call.id] = rights
        if rights == "writes":
            await self._until(lambda: all(other.id in self._subagents for other in self._before(call)))
        self.let_next_begin(call)

    def let_next_begin(self, call: Call) -> None:
        if self._blocking is call:
            self._blocking = None
        self._changed.unpark_all()

    async def wait_for_earlier(self, call: Call) -> None:
        await self._until(lambda: self.is_first(call))

    async def wait_to_report(self, call: Call) -> None:
        if not self.is_first(call):
            with trio.move_on_after(REPORT_IN_ORDER_SECONDS):
                await self.wait_for_earlier(call)

    def end(self, call: Call) -> None:
        self._open.remove(call)
        self._subagents.pop(call.id, None)
        self.let_next_begin(call)

    def _before(self, call: Call) -> list[Call]:
        return self._open[: self._open.index(call)]

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.park()
