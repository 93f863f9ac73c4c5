"""Trying a request again, and backing off together."""

import random
from collections.abc import Sequence

import trio

from whalepod_protocol.transcript import Entry
from whalepod_protocol.usage import Purpose

from ..ports.model import Collector, Listener, ModelError, ModelReply, ModelRequest
from ..run import Run

MAX_ATTEMPTS = 3
MAX_RETRY_AFTER_SECONDS = 300
_FIRST_DELAYS = {"unavailable": 0.5, "rate_limited": 2.0}


async def attempt(run: Run, purpose: Purpose, request: ModelRequest, listener: Listener) -> ModelReply:
    """One request. What a refusal shows of the server's limits is kept for later ones."""
    services = run.services
    while trio.current_time() < services.limits.quiet_until:  # noqa: ASYNC110 - the pause may be extended
        # Spread out, or all who waited would hit the limit again in the same instant.
        await trio.sleep_until(services.limits.quiet_until + random.uniform(0, 0.25))
    limits = services.limits
    try:
        reply = await services.model.complete(request, listener)
    except ModelError as error:
        if error.code == "rate_limited":
            pause = min(error.retry_after or _FIRST_DELAYS[error.code], MAX_RETRY_AFTER_SECONDS)
            limits.quiet_until = max(limits.quiet_until, trio.current_time() + pause)
        if error.context_window is not None:
            limits.windows[request.model] = error.context_window
        raise
    run.spend(purpose, reply.usage)
    return reply


def delay_after(error: ModelError, failures: int) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    if error.code not in _FIRST_DELAYS or failures >= MAX_ATTEMPTS:
        return None
    if error.retry_after is not None:
        return error.retry_after if error.retry_after <= MAX_RETRY_AFTER_SECONDS else None
    return _FIRST_DELAYS[error.code] * 2.0 ** (failures - 1) * random.uniform(1, 1.25)


async def back_off(run: Run, error: ModelError, delay: float) -> None:
    run.enter("retrying", run.services.redact(str(error)))
    await trio.sleep(delay)


def turn_request(run: Run, entries: Sequence[Entry]) -> ModelRequest:
    """Every request that shares the conversation's cached prefix is built here."""
    tools = [tool.spec for tool in run.workbench.tools.values()]
    settings = run.settings
    return ModelRequest(
        settings.model, settings.effort, run.workbench.system_prompt, entries, tools, run.budget.output
    )


def side_request(run: Run, system: str, text: str, max_output: int, *, json: bool = False) -> ModelRequest:
    """A question apart from the conversation: no tools, no thinking."""
    return ModelRequest(
        run.settings.model,
        "none",
        system,
        [Entry("user", text)],
        (),
        min(max_output, run.budget.output),
        json,
    )


async def ask_unseen(run: Run, purpose: Purpose, request: ModelRequest) -> str:
    """The text of one attempt that the user is not shown; empty if it failed or made calls."""
    collector = Collector()
    try:
        reply = await attempt(run, purpose, request, collector)
    except ModelError:
        return ""
    return "" if reply.calls else collector.answer
