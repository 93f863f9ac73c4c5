"""Bytes written for one 1,000-round generation, against the size of its history file."""

import tempfile
from pathlib import Path

import psutil
import trio

import whalepod
from whalepod_bench.simulator import Reply, Request, call, open_simulator, words

ROUNDS = 1_000


async def measure(label: str, file_bytes: int) -> None:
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
            # This counts write() calls, which sockets do not use.
            before = psutil.Process().io_counters().write_chars
            async with whalepod.open_runtime(
                str(work), home=home, base_url=simulator.url, api_key=simulator.key
            ) as runtime:
                chat = await runtime.new_conversation()
                outcome = await (await chat.send("Read them all")).wait()
            written = psutil.Process().io_counters().write_chars - before
        assert outcome.status == "completed", outcome
        size = (await trio.Path(home, "history", f"{chat.id}.json").stat()).st_size
        print(f"{label}: wrote {written:,} bytes for a history of {size:,}: {written / size:.2f} times")


if __name__ == "__main__":
    trio.run(measure, "2-byte results", 2)
    trio.run(measure, "1 KB results", 1024)
