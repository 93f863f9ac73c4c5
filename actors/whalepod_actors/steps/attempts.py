"""Building a request, making one attempt at it, and waiting for the next."""

from collections.abc import Sequence

import trio

from whalepod_protocol.transcript import Entry
from whalepod_protocol.usage import Purpose

from ..assignment import Assignment
from ..ports.model import Listener, ModelError, ModelReply, ModelRequest


async def attempt(
    turn: Assignment, purpose: Purpose, request: ModelRequest, listener: Listener
) -> ModelReply:
    """One request, at the turn's cost."""
    while (gateway := turn.gateway()).is_paused:
        await gateway.sleep_through_pause()
    with turn.tracer.request(purpose, request) as note:
        note(reply := await gateway.attempt(request, listener))
    turn.log.spend(purpose, reply.usage)
    return reply


async def back_off(turn: Assignment, error: ModelError, delay: float) -> None:
    turn.log.enter("retrying", turn.redact(str(error)))
    await trio.sleep(delay)


def turn_request(turn: Assignment, entries: Sequence[Entry]) -> ModelRequest:
    """Every request that shares the conversation's cached prefix is built here."""
    tools = [tool.spec for tool in turn.workspace.tools.values()]
    settings = turn.settings
    return ModelRequest(
        settings.model, settings.effort, turn.workspace.system_prompt, entries, tools, turn.budget.output
    )


def side_request(
    turn: Assignment, system: str, text: str, max_output: int, *, json: bool = False
) -> ModelRequest:
    """A question apart from the conversation: no tools, no thinking."""
    return ModelRequest(
        turn.settings.model,
        "none",
        system,
        [Entry("user", text)],
        (),
        min(max_output, turn.budget.output),
        json,
    )
