"""Bytes written for a conversation, against the size of its history file.

All that the process writes to files counts: the journal, the history, and the cache of the list.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import trio

import whalepod
from whalepod_bench.simulator import Reply, Request, call, open_simulator, words

ROUNDS = 1_000
TURNS = 300
SHORT_TURNS = 20


def written() -> int:
    """This counts write() calls, which sockets do not use."""
    return int(psutil.Process().io_counters().write_chars)


def read() -> int:
    return int(psutil.Process().io_counters().read_chars)


def report(label: str, count: int, history: Path) -> None:
    size = history.stat().st_size
    print(f"{label}: wrote {count:,} bytes for a history of {size:,}: {count / size:.2f} times")


async def one_long_turn(label: str, file_bytes: int) -> None:
    def script(request: Request) -> Reply:
        if request.round == ROUNDS:
            return Reply("Done.")
        return Reply(
            reasoning=words(20, request.round), calls=[call("read_file", path=f"{request.round}.txt")]
        )

    with tempfile.TemporaryDirectory() as scratch:
        work, home = trio.Path(scratch, "work"), Path(scratch, "home")
        await work.mkdir()
        for n in range(ROUNDS):
            await (work / f"{n}.txt").write_text("x" * (file_bytes - 1) + "\n")
        async with open_simulator(script, keep_requests=False) as simulator:
            before = written()
            async with whalepod.open_runtime(
                str(work), home=home, base_url=simulator.url, api_key=simulator.key
            ) as runtime:
                chat = await runtime.new_conversation()
                outcome = await (await chat.send("Read them all")).wait()
        assert outcome.status == "completed", outcome
        report(label, written() - before, home / "history" / f"{chat.id}.json")


async def many_turns() -> None:
    """The conversation goes to sleep after each turn, and the list is read, as it is with a page open."""

    def script(request: Request) -> Reply:
        return Reply(words(6_600, len(request.prompt)) if request.prompt.startswith("Long") else "Done.")

    with tempfile.TemporaryDirectory() as scratch:
        work, home = trio.Path(scratch, "work"), Path(scratch, "home")
        await work.mkdir()
        async with (
            open_simulator(script, keep_requests=False) as simulator,
            whalepod.open_runtime(
                str(work), home=home, base_url=simulator.url, api_key=simulator.key
            ) as runtime,
        ):
            chat = await runtime.new_conversation()
            journal = trio.Path(home, "checkpoints", f"{chat.id}.jsonl")

            async def turn(prompt: str) -> None:
                outcome = await chat.run(prompt)
                assert outcome.status == "completed", outcome
                while await journal.exists():  # noqa: ASYNC110  No event says that it sleeps.
                    await trio.sleep(0.005)
                await runtime.history()

            async def short_turns(label: str) -> None:
                await (await chat.compact()).wait()  # So that the requests are equally small.
                await turn("Short")
                counters: list[Callable[[], float]] = [written, read, time.process_time]
                costs = []
                for _ in range(SHORT_TURNS):
                    before = [count() for count in counters]
                    await turn("Short")
                    costs.append([count() - old for count, old in zip(counters, before, strict=True)])
                wrote, has_read, cpu = map(statistics.median, zip(*costs, strict=True))
                print(f"{label}: wrote {wrote:,.0f} bytes, read {has_read:,.0f}, {cpu * 1000:.1f} ms of CPU")

            before = written()
            for number in range(1, TURNS + 1):
                await turn(f"Long {number}")
                if number in (10, TURNS):
                    await short_turns(f"A short turn after {number} long ones")
            await runtime.history("absent")
            report(f"{TURNS} turns", written() - before, home / "history" / f"{chat.id}.json")


if __name__ == "__main__":
    trio.run(one_long_turn, "1,000 rounds with 2-byte results", 2)
    trio.run(one_long_turn, "1,000 rounds with 1 KB results", 1024)
    trio.run(many_turns)
