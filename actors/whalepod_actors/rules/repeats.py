"""One generation's memory of its calls, to tell those that bring nothing new.

The epoch counts only this runtime's mutations. So a change is asked whether it still stands, and anything
else is done again and judged by its result.
"""

from collections.abc import Awaitable, Callable

import orjson

from whalepod_protocol.transcript import Call, Entry

from ..ports.tools import Action, ToolResult
from . import notes

QUICK_SECONDS = 1.0
"""A call that takes longer is waiting for something, which is how to poll."""


class Repeats:
    def __init__(self) -> None:
        self._last_change: tuple[int, int] | None = None
        """Its call, and the epoch that it left. Any earlier one has been followed by a mutation."""
        self._stands: Callable[[], Awaitable[bool]] | None = None
        self._results: dict[int, int] = {}
        self._first: Entry | None = None
        self.fruitless: set[str] = set()
        """The ids of calls that were not refused, but count as no progress."""

    async def is_done(self, call: Call, epoch: int) -> bool:
        """Whether it would make the same change a second time."""
        if self._last_change != (identity_of(call), epoch):
            return False
        return self._stands is None or await self._stands()

    def judge(
        self, call: Call, action: Action, result: ToolResult, epoch: int, seconds: float
    ) -> ToolResult | None:
        """Remember a call that has run. Gives what the model gets, or None if it has that already."""
        if action.effect != "change" and not action.repeatable:
            # The text may be the same for other bytes: another image, or other line endings.
            brought = (result.text, *(result.seen or {}).values(), *(image.id for image in result.images))
            return None if self.is_same(call, epoch, *brought) else result
        if action.effect == "change" and result.ok and result.conclusive:
            self._last_change, self._stands = (identity_of(call), epoch), result.stands
            self._results.clear()
        elif self.is_same(call, result.text) and seconds < QUICK_SECONDS:
            self.fruitless.add(call.id)
            return result._replace(text=f"{result.text}\n{notes.SAME_AGAIN}")
        return result

    def is_same(self, call: Call, *outcome: object) -> bool:
        """Whether the call's last outcome was the same. Remembers this one."""
        identity, digest = identity_of(call), hash(outcome)
        same = self._results.get(identity) == digest
        self._results[identity] = digest
        return same

    def follow_context(self, first: Entry) -> None:
        """Given its first entry. Once a summary has taken that place, the model has lost the results.

        A change stays done all the same.
        """
        if first is not self._first:
            self._first = first
            self._results.clear()


def identity_of(call: Call) -> int:
    try:
        return hash((call.name, orjson.dumps(orjson.loads(call.arguments), option=orjson.OPT_SORT_KEYS)))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return hash((call.name, call.arguments))
