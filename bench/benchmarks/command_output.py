"""What commands cost: memory and loop stalls under a flood of output, and the overhead of a trivial one.

Usage: python bench/benchmarks/command_output.py [MEGABYTES]
"""

import math
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import trio

from whalepod.commands.live import run_showing
from whalepod.commands.processes import Processes
from whalepod.commands.screen import Screen
from whalepod.host import Command
from whalepod.masking.masker import Masker
from whalepod.workspace.locks import FolderLocks
from whalepod_protocol.workspace import LockHolder

FLOODS = {
    "plain lines": ("yes 'a line of output from a chatty build'", 1),
    "one endless line": ("yes abcdefg | tr -d '\\n'", 1),
    "coloured lines": ("yes $'\\e[32mPASSED\\e[0m tests/test_example.py::test_one'", 0.1),
    "progress bar": ("yes $'\\r\\e[K 42% [====>     ]' | tr -d '\\n'", 0.02),
}
"""Each with its share of the size."""
REPEATS = 200


class Stalls(trio.abc.Instrument):
    """The longest that one task kept the loop: by the clock, and in CPU time, which other programs spare."""

    wall = cpu = 0.0

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self._started = time.perf_counter(), time.thread_time()

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        wall, cpu = getattr(self, "_started", (math.inf, math.inf))
        self.wall = max(self.wall, time.perf_counter() - wall)
        self.cpu = max(self.cpu, time.thread_time() - cpu)


def peak_mebibytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


async def run(processes: Processes, folder: Path, line: str) -> str:
    screen = Screen()
    status = await run_showing(processes, Command(line, folder, 1800, {}), screen, Masker(), lambda _: None)
    assert status == 0, screen.text()
    return screen.text()


async def flood(processes: Processes, folder: Path, megabytes: float) -> None:
    before = peak_mebibytes()
    for name, (source, share) in FLOODS.items():
        size, stalls, started = int(megabytes * share * 1e6), Stalls(), time.perf_counter()
        trio.lowlevel.add_instrument(stalls)
        text = await run(processes, folder, f"echo FIRST; {source} | head -c {size}; echo; echo LAST")
        trio.lowlevel.remove_instrument(stalls)
        assert text.startswith("FIRST\n")
        assert text.endswith("LAST\n")
        print(
            f"{name:17} {size / 1e6:4.0f} MB in {time.perf_counter() - started:4.1f} s,"
            f" peak memory +{peak_mebibytes() - before:.1f} MiB,"
            f" longest stall {stalls.wall * 1e3:.1f} ms ({stalls.cpu * 1e3:.1f} ms of CPU)"
        )


async def medians(*steps: Callable[[], Awaitable[object]]) -> list[float]:
    """In milliseconds. The steps alternate, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in steps]
    for _ in range(REPEATS):
        for step, taken in zip(steps, times, strict=True):
            started = time.perf_counter()
            await step()
            taken.append((time.perf_counter() - started) * 1e3)
    return [statistics.median(taken) for taken in times]


async def overhead(processes: Processes, folder: Path) -> None:
    async def bare() -> None:
        subprocess.run(["bash", "-c", "true"], capture_output=True, check=True)  # noqa: ASYNC221

    async def lock() -> None:
        async with FolderLocks(folder).hold([folder], LockHolder("c", "g", "true", 0), print):
            pass

    theirs, ours, locking = await medians(bare, lambda: run(processes, folder, "true"), lock)
    print(f"`true`: {ours:.2f} ms against {theirs:.2f} ms for a bare subprocess ({ours / theirs:.2f}x)")
    started = time.process_time()
    for _ in range(REPEATS):
        await lock()
    cpu = (time.process_time() - started) * 1e3 / REPEATS
    print(f"taking and releasing a free lock: {locking:.2f} ms ({cpu:.2f} ms of CPU)")


async def main(folder: Path, megabytes: float) -> None:
    async with trio.open_nursery() as nursery:
        processes = Processes(folder, nursery)
        await overhead(processes, folder)
        await flood(processes, folder, megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trio.run(main, Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 700)
