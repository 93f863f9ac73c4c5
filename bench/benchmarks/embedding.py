"""What the asyncio and sync APIs add to trio's: for a flood of events, a tool round and one small call."""

import asyncio
import tempfile
import time
from statistics import median
from typing import Any

import trio

import whalepod
from whalepod_bench.simulator import Reply, call, simulator_in_thread, words

DELTAS, ROUNDS, CALLS, REPEATS = 20_000, 15, 500, 5
FLOOD, TOOL_ROUNDS = "flood", "rounds"
FLOOD_REPLY = Reply(words(DELTAS))


def script(request: Any) -> Reply:
    if request.prompt == FLOOD:
        return FLOOD_REPLY
    return Reply(calls=[call("echo", number=request.round)]) if request.round < ROUNDS else Reply("Done.")


def echo(number: int) -> int:
    return number


async def async_echo(number: int) -> int:
    return number


async def measure(api: Any, options: dict[str, Any]) -> list[float]:
    tools = [whalepod.tool(async_echo, name="echo", read_only=True)]
    async with api.open_runtime(None, tools=tools, **options) as runtime:
        marks = [time.perf_counter()]
        turn = await (await runtime.new_conversation()).send(FLOOD)
        async with turn.events() as events:
            async for _ in events:
                pass
        marks.append(time.perf_counter())
        assert (await (await runtime.new_conversation()).run(TOOL_ROUNDS)).text == "Done."
        marks.append(time.perf_counter())
        for _ in range(CALLS):
            await runtime.key_status()
        return [*marks, time.perf_counter()]


def measure_sync(options: dict[str, Any]) -> list[float]:
    with whalepod.sync.open_runtime(None, tools=[whalepod.tool(echo, read_only=True)], **options) as runtime:
        marks = [time.perf_counter()]
        with runtime.new_conversation().send(FLOOD).events() as events:
            for _ in events:
                pass
        marks.append(time.perf_counter())
        assert runtime.new_conversation().run(TOOL_ROUNDS).text == "Done."
        marks.append(time.perf_counter())
        for _ in range(CALLS):
            runtime.key_status()
        return [*marks, time.perf_counter()]


if __name__ == "__main__":
    runs: dict[str, list[list[float]]] = {"trio": [], "aio": [], "sync": []}
    with simulator_in_thread(script) as simulator, tempfile.TemporaryDirectory() as home:
        options = {"home": home, "base_url": simulator.url, "api_key": simulator.key, "builtin_tools": ()}
        for _ in range(REPEATS):
            runs["trio"].append(trio.run(measure, whalepod, options))
            runs["aio"].append(asyncio.run(measure(whalepod.aio, options)))
            runs["sync"].append(measure_sync(options))
    for step, (name, count) in enumerate({"a delta": DELTAS, "a round": ROUNDS + 1, "a call": CALLS}.items()):
        micros = {
            api: median(each[step + 1] - each[step] for each in marks) / count * 1e6
            for api, marks in runs.items()
        }
        print(
            f"{name}:",
            ", ".join(f"{api} {each:.1f} µs ({each / micros['trio']:.2f})" for api, each in micros.items()),
        )
