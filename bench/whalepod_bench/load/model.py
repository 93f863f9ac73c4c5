"""The simulated model of a load test. It has a process of its own, so that it never delays the client.

It reads a scenario on stdin and prints its URL. At the next line on stdin, or its end, it prints its log.
"""

import collections
import json
import sys
from typing import NamedTuple

import attrs
import trio

from ..documents import structure
from ..simulator import Fault, Reply, Request, open_simulator
from ..simulator.request import text_of
from ..simulator.rules import MODELS
from .child import serve_until_told
from .scenario import Scenario
from .stamps import stamped
from .tasks import Task

KEY = "sk-simulator"
_TRANSIENT: tuple[int | Fault, ...] = (
    *(429, 500, 503),
    *("drop", "no_finish", "error", "aborted", "insufficient_system_resource"),
)


class Served(NamedTuple):
    """One request, as the model's side saw it."""

    conversation: int
    turn: str
    round: int
    faulted: bool
    received_at: float
    ended_at: float | None
    """None if the client hung up."""


class ModelLog(NamedTuple):
    served: list[Served]
    refusals: list[str]


class _Model:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._faults_so_far: collections.Counter[tuple[Task, int]] = collections.Counter()
        self._under_way: dict[Request, Served] = {}
        self.log = ModelLog([], [])

    def note(self, request: Request) -> None:
        if request.refusal:
            self.log.refusals.append(request.refusal)
        self.collect()

    def collect(self) -> None:
        """Keep only the times of the requests that have ended: their bodies would fill the memory."""
        for request in [request for request in self._under_way if request.ended_at]:
            served = self._under_way.pop(request)
            self.log.served.append(
                served if request.abandoned else served._replace(ended_at=request.ended_at)
            )

    def reply_to(self, request: Request) -> Reply:
        task, round = _place_of(request)
        if task is None:
            return Reply("OK.")
        scenario = self._scenario
        dice = scenario.dice("fault", task, round, self._faults_so_far[task, round])
        faulted = dice.random() < scenario.faults
        self._under_way[request] = Served(
            task.conversation, task.turn, round, faulted, request.received_at, None
        )
        calls = task.calls[round : round + 1]
        if task.conversation < 0:
            return Reply("" if calls else "OK.", calls=calls)
        thought = scenario.reasoning_deltas if request.thinking else 0
        text = "" if calls else stamped(thought, scenario.text_deltas)
        reply = Reply(text, stamped(0, thought), calls, pace=scenario.pace or None)
        if not faulted:
            return reply
        self._faults_so_far[task, round] += 1
        return attrs.evolve(reply, fault=dice.choice(_TRANSIENT), after=dice.randrange(thought + 1))


def _place_of(request: Request) -> tuple[Task | None, int]:
    replies = 0
    for message in reversed(request.messages):
        if message["role"] == "user" and (task := Task.named_in(text_of(message))):
            return task, replies
        replies += message["role"] == "assistant"
    return None, replies


async def _serve(scenario: Scenario, port: int) -> None:
    model = _Model(scenario)
    options = {"key": KEY, "keep_requests": False, "on_request": model.note}
    options["models"] = [scenario.model] if scenario.model else MODELS
    async with open_simulator(model.reply_to, port=port, **options) as simulator:
        await serve_until_told(simulator.url)
    model.collect()
    print(json.dumps(model.log), flush=True)


if __name__ == "__main__":
    trio.run(_serve, structure(json.loads(input()), Scenario, "scenario"), int(sys.argv[1]))
