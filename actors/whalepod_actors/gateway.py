"""The way to one endpoint. All generations share it, so that one's refusal teaches the others."""

import random

import trio

from whalepod_protocol.settings import Settings

from .ports.model import Listener, Model, ModelError, ModelReply, ModelRequest
from .rules.budget import Budget, budget_for

MAX_ATTEMPTS = 3
MAX_RETRY_AFTER_SECONDS = 300
_FIRST_DELAYS = {"unavailable": 0.5, "rate_limited": 2.0}


class Gateway:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._paused_until = 0.0
        self._windows: dict[str, int] = {}
        """Context windows, by model, that are smaller than configured."""
        self.always_think: set[str] = set()
        """The models that have thought their way through a review's tokens."""
        self._without_cost: set[str] = set()

    @property
    def is_paused(self) -> bool:
        """After a 429, no one is to make an attempt for a while."""
        return trio.current_time() < self._paused_until

    async def sleep_through_pause(self) -> None:
        """It may have been extended by the time that this returns."""
        # Spread out, or all who waited would hit the limit again in the same instant.
        await trio.sleep_until(self._paused_until + random.uniform(0, 0.25))

    async def attempt(self, request: ModelRequest, listener: Listener) -> ModelReply:
        """One request. What a refusal shows of the server's limits is kept for later ones."""
        try:
            reply = await self._model.complete(request, listener)
        except ModelError as error:
            if error.code == "rate_limited":
                pause = min(error.retry_after or _FIRST_DELAYS[error.code], MAX_RETRY_AFTER_SECONDS)
                self._paused_until = max(self._paused_until, trio.current_time() + pause)
            if error.context_window is not None:
                self._windows[request.model] = error.context_window
            raise
        if reply.usage.input_tokens and not reply.cost_is_known:
            self._without_cost.add(request.model)
        else:
            self._without_cost.discard(request.model)
        return reply

    def may_know_cost(self, settings: Settings) -> bool:
        """Only a reply shows whether the server reports one."""
        return settings.model_info.prices is not None or settings.model not in self._without_cost

    def budget_for(self, settings: Settings) -> Budget:
        return budget_for(settings, self._windows.get(settings.model))

    def forget_window(self, model: str) -> None:
        self._windows.pop(model, None)


def delay_after(error: ModelError, failures: int) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    if error.code not in _FIRST_DELAYS or failures >= MAX_ATTEMPTS:
        return None
    if error.retry_after is not None:
        return error.retry_after if error.retry_after <= MAX_RETRY_AFTER_SECONDS else None
    return _FIRST_DELAYS[error.code] * 2.0 ** (failures - 1) * random.uniform(1, 1.25)
