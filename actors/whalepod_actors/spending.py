"""What a turn may spend, together with its subagents."""

import math

import trio

from whalepod_protocol.text import dollars
from whalepod_protocol.usage import Usage

from .kit import Ask
from .rules.failure import TurnFailed
from .turn_log import TurnLog


class Spending:
    """The `budget` ends the turn. At each `limit`, a user who is there is asked whether to go on."""

    def __init__(self, log: TurnLog, budget: float | None, limit: float | None, *, attended: bool) -> None:
        self._log, self._attended = log, attended
        self._budget = budget or math.inf
        self._allowed = self._limit = limit or math.inf
        self._one_at_a_time = trio.Lock()
        self._uncounted_model = ""
        self.question: Ask[bool] | None = None

    @property
    def _spent(self) -> float:
        return (self._log.answer.usage or Usage()).cost_usd

    async def mind(self) -> None:
        """Call it before each request. All who reach the limit together get one answer."""
        if self._uncounted_model:
            self.refuse_unknown_cost(self._uncounted_model)
        if self._spent < min(self._allowed, self._budget):
            return
        async with self._one_at_a_time:
            if self._attended and self._allowed <= self._spent < self._budget:
                await self._ask()
        if (spent := self._spent) >= self._budget or (spent >= self._allowed and not self._attended):
            raise TurnFailed(
                "spending_limit", f"The turn reached its spending limit, at {dollars(spent)}."
            ).coded("spent", dollars=f"{spent:.4f}")

    def note_unknown_cost(self, model: str) -> None:
        """For a tool's request. The call keeps its result, and the next request is refused."""
        self._uncounted_model = model

    def refuse_unknown_cost(self, model: str) -> None:
        """Call it when a request's cost cannot be counted. That matters only under a budget or a limit."""
        if min(self._budget, self._limit) < math.inf:
            raise TurnFailed(
                "cost_unknown",
                f"A budget or spending limit cannot be kept: the server reports no cost for {model}, and "
                "prices or token counts are missing. Give the model `prices` under `models` in the "
                "settings, zeros if it is free, or go without the budget and `spendingLimitUsd`.",
            ).coded("cost_unknown", model=model)

    async def _ask(self) -> None:
        self.question = Ask()
        self._log.enter("waiting_user", spent=self._spent)
        try:
            if await self.question.wait():
                self._allowed = self._spent + self._limit
            else:
                self._budget = 0
        finally:
            self.question = None
            self._log.enter("working")
