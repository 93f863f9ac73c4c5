"""Playing a scenario's users: who sends what, and when."""

import itertools
import time
from collections.abc import Iterator, Sequence

import trio

from .client import Client
from .scenario import Scenario
from .tasks import Task
from .turn import Turn


async def drive(scenario: Scenario, clients: Sequence[Client]) -> None:
    """Returns when every turn has ended, or when the runtimes have been silent for too long."""
    finished = trio.Event()
    async with trio.open_nursery() as watchdog:
        watchdog.start_soon(_give_up_on_silence, scenario, clients, watchdog.cancel_scope)
        async with trio.open_nursery() as neighbours:
            for index, kind in enumerate(scenario.neighbours):
                neighbours.start_soon(_be_a_neighbour, clients[0], kind, -1 - index, finished)
            await (_open_loop if scenario.arrival_rate else _closed_loop)(scenario, clients)
            finished.set()
        watchdog.cancel_scope.cancel()


async def _closed_loop(scenario: Scenario, clients: Sequence[Client]) -> None:
    numbers = _conversation_numbers(scenario)

    async def user() -> None:
        for number in numbers:
            await _converse(scenario, clients, number, time.monotonic())

    async with trio.open_nursery() as nursery:
        for _ in range(scenario.clients):
            nursery.start_soon(user)


async def _open_loop(scenario: Scenario, clients: Sequence[Client]) -> None:
    assert scenario.arrival_rate
    dice, due_at = scenario.dice("arrivals"), time.monotonic()
    async with trio.open_nursery() as nursery:
        for number in _conversation_numbers(scenario):
            await _sleep_until(due_at)
            nursery.start_soon(_converse, scenario, clients, number, due_at)
            due_at += dice.expovariate(scenario.arrival_rate)


def _conversation_numbers(scenario: Scenario) -> Iterator[int]:
    if scenario.duration is None:
        return iter(range(scenario.conversations))
    closing_time = time.monotonic() + scenario.duration
    return itertools.takewhile(
        lambda number: not number or time.monotonic() < closing_time, itertools.count()
    )


async def _converse(scenario: Scenario, clients: Sequence[Client], number: int, due_at: float) -> None:
    workspace = number % len(clients)
    conversation_id = ""
    for index in range(scenario.turns):
        await _sleep_until(due_at)
        turn = Turn(plan_task(scenario, number, index), workspace, due_at, conversation_id=conversation_id)
        turn.interruption = _plan_interruption(scenario, turn.task)
        clients[workspace].start(turn)
        await turn.ended.wait()
        if turn.guidance:
            await turn.guidance.ended.wait()
        conversation_id = turn.conversation_id
        due_at = ((turn.guidance or turn).ended_at or due_at) + scenario.think


def plan_task(scenario: Scenario, conversation: int, turn: int) -> Task:
    kinds, weights = zip(*sorted(scenario.weights.items()), strict=True)
    kind: str = scenario.dice("task", conversation, turn).choices(kinds, weights)[0]
    return Task(kind, conversation, str(turn))


def _plan_interruption(scenario: Scenario, task: Task) -> tuple[str, int] | None:
    dice = scenario.dice("interruption", task)
    roll = dice.random()
    if roll >= scenario.stops + scenario.steers:
        return None
    # Early enough that the turn is likely still running when the runtime hears of it.
    deltas = scenario.reasoning_deltas * (len(task.calls) + 1) + scenario.text_deltas // 2
    return "stop" if roll < scenario.stops else "steer", dice.randint(1, max(1, deltas))


async def _be_a_neighbour(client: Client, kind: str, number: int, finished: trio.Event) -> None:
    conversation_id = ""
    for index in itertools.count():
        turn = Turn(Task(kind, number, str(index)), 0, time.monotonic(), conversation_id=conversation_id)
        client.start(turn)
        await turn.ended.wait()
        conversation_id = turn.conversation_id
        if finished.is_set() or turn.outcome != "completed":
            return


async def _give_up_on_silence(scenario: Scenario, clients: Sequence[Client], run: trio.CancelScope) -> None:
    while True:
        await trio.sleep(min(1, scenario.patience))
        long_ago = time.monotonic() - scenario.patience
        for client in clients:
            if client.heard_at < long_ago and any(
                t.due_at < long_ago and not t.outcomes for t in client.turns
            ):
                run.cancel()


async def _sleep_until(moment: float) -> None:
    await trio.sleep(max(0, moment - time.monotonic()))
