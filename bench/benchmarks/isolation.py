"""What isolation costs: sixteen chats against one, and a new checkout against `git worktree add`.

    python bench/benchmarks/isolation.py [--only chats|checkouts] [--rounds 5]
                                         [--files 5000 50000] [--ignored-mb 500]

The chats are the worst case of `whalepod-bench load isolated`: the model answers in no time and shares this
process, each 2 s command is reviewed and confined, and the workspace has 25 uncommitted changes.
It fails if a checkout takes over 1.5 times as long as a worktree, or if a dependency was copied.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import trio
from undo import git, large_repository

import whalepod
from whalepod_bench.simulator import Reply, Request, call, simulator_in_thread

PARTS = ("chats", "checkouts")
CHATS = 16
MOST_FOR_A_CHECKOUT = 1.5
FILES_FOR_CHATS = 100
DEPENDENCY_BYTES = 50_000
SETTLING_SECONDS = 1
"""A chat's changes are counted after its turn, which is no part of the next measurement."""
COMMAND = "cat node_modules/package0/file0.js > read && echo built > node_modules/built && sleep 2"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """With those of child processes, and of the simulator."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"


async def cost_of(work: Callable[[], Awaitable[object]]) -> Cost:
    began, cpu = time.perf_counter(), sum(os.times()[:4])
    await work()
    return Cost(time.perf_counter() - began, sum(os.times()[:4]) - cpu)


def compare(title: str, pairs: list[tuple[Cost, Cost]]) -> float:
    ours, plain = (Cost(*map(median, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    ratio = ours.seconds / plain.seconds
    print(f"{title}: {ours} against {plain}, which is {ratio:.2f} times", flush=True)
    return ratio


def model(request: Request) -> Reply:
    if request.round == 0:
        return Reply(calls=[call("run_terminal_command", command=COMMAND)])
    return Reply("".join(request.results))


def project(folder: Path, files: int, ignored_mb: int) -> Path:
    large_repository(folder, files)
    (folder / ".gitignore").write_text("node_modules/\n")
    for number in range(ignored_mb * 10**6 // DEPENDENCY_BYTES):
        (package := folder / "node_modules" / f"package{number // 50}").mkdir(parents=True, exist_ok=True)
        (package / f"file{number}.js").write_bytes(b"x" * DEPENDENCY_BYTES)
    return folder


async def build(chat: whalepod.Chat) -> None:
    if not (answer := (await chat.run("Build")).text).startswith("Exit code 0"):
        raise SystemExit(f"This needs the sandbox. The command gave: {answer}")


async def sixteen_against_one(runtime: whalepod.Runtime, rounds: int, *, made: bool) -> None:
    async def run(count: int) -> Cost:
        chats = [await runtime.new_conversation(isolated=True) for _ in range(count * made)]

        async def one(number: int) -> None:
            if not made:
                chats.append(await runtime.new_conversation(isolated=True))
            await build(chats[number if made else -1])

        async def together() -> None:
            async with trio.open_nursery() as nursery:
                for number in range(count):
                    nursery.start_soon(one, number)

        cost = await cost_of(together)
        await trio.sleep(SETTLING_SECONDS)
        return cost

    await run(1)
    pairs = [(await run(CHATS), await run(1)) for _ in range(rounds)]
    how = "whose checkouts are ready" if made else "that first make their checkouts"
    compare(f"{CHATS} chats {how}, and one", pairs)


async def checkout_against_worktree(runtime: whalepod.Runtime, folder: Path, files: int, rounds: int) -> bool:
    chats, pairs = [], []

    async def checkout() -> None:
        chats.append(await runtime.new_conversation(isolated=True))

    # Nothing is removed meanwhile: ext4 makes files more slowly where some have just been deleted.
    for number in range(rounds + 1):
        adding = partial(git, folder, "worktree", "add", "-q", "--detach", f"../worktree{number}")
        plain = await cost_of(partial(trio.to_thread.run_sync, adding))
        pairs.append((await cost_of(checkout), plain))
    await build(chats[-1])
    tree = Path((await chats[-1].checkout()).folders[0])
    copied = await trio.to_thread.run_sync(lambda: len(list(tree.parent.rglob("*.js"))))
    title = f"A checkout of {files:,} files with {copied} dependencies copied, and a worktree"
    return compare(title, pairs[1:]) <= MOST_FOR_A_CHECKOUT and not copied


async def measure(chosen: argparse.Namespace, base: Path, url: str, key: str) -> bool:
    def runtime_in(folder: Path) -> AbstractAsyncContextManager[whalepod.Runtime]:
        home = folder.with_name("home")
        return whalepod.open_runtime(
            folder, home=home, base_url=url, api_key=key, mode="auto-approve", max_concurrent=CHATS
        )

    held = []
    if "chats" in chosen.only:
        async with runtime_in(project(base / "chats" / "work", FILES_FOR_CHATS, 1)) as runtime:
            for made in (True, False):
                await sixteen_against_one(runtime, chosen.rounds, made=made)
    for files in chosen.files if "checkouts" in chosen.only else ():
        async with runtime_in(
            folder := project(base / f"{files}" / "work", files, chosen.ignored_mb)
        ) as runtime:
            held.append(await checkout_against_worktree(runtime, folder, files, chosen.rounds))
    return all(held)


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--files", type=int, nargs="*", default=[5_000, 50_000])
    parser.add_argument("--ignored-mb", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=5)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as base, simulator_in_thread(model) as simulator:
        held = trio.run(measure, chosen, Path(base).resolve(), simulator.url, simulator.key)
    return None if held else "That is too much."


if __name__ == "__main__":
    sys.exit(main())
