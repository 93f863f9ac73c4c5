"""The store with one huge conversation among many small ones, against parsing its files whole.

    python bench/benchmarks/history.py [--megabytes 300] [--small 2000] [--many 10000]

Each line gives the time, the CPU time, and the longest that the event loop was held up meanwhile.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import trio

from whalepod.storage import history_file
from whalepod.storage.files import FileStore
from whalepod.workspace.binding import bind
from whalepod_protocol.codec import decode
from whalepod_protocol.history import Conversation, Message, Prompt
from whalepod_protocol.journal import PromptQueued
from whalepod_protocol.timeline import Text, ToolCall, ToolGroup
from whalepod_protocol.transcript import Call, Entry

RESULT = 'def f(x):\n    return "whale" * x\n' * 150
ROUNDS = 10

LIST_IN_NEW_PROCESS = """
import pathlib, sys, time, trio
from whalepod.storage.files import FileStore
began, cpu_began = time.perf_counter(), time.process_time()
trio.run(FileStore(pathlib.Path(sys.argv[1])).listing)
print(time.perf_counter() - began, time.process_time() - cpu_began)
"""


def turn(rounds: int) -> list[Message]:
    answer = Message("answer", "assistant", "Done.", generation_status="completed")
    for number in range(1, rounds + 1):
        answer.timeline += [Text("text", "reasoning", "Let me look."), ToolGroup("group", number, ["call"])]
        answer.tool_calls.append(ToolCall("call", "read_file", "{}", number, "completed", result=RESULT))
        answer.transcript.append(Entry("assistant", "", "Let me look.", (Call("call", "read_file", "{}"),)))
        answer.transcript.append(Entry("tool", RESULT, call_id="call"))
    return [Message("prompt", "user", "Read on."), answer]


def conversation(name: str, messages: list[Message]) -> Conversation:
    binding = bind([])
    return Conversation(name, name, 0, 0, "deepseek-flash", binding.uri, binding, messages=messages)


def fill(home: Path, count: int) -> None:
    first = home / "history" / "small-0.json"
    history_file.write(first, conversation("small", turn(1)), 0)
    data = first.read_bytes()
    for number in range(1, count):
        first.with_stem(f"small-{number}").write_bytes(data)


async def measure(name: str, work: Callable[[], Awaitable[object]], baseline: float = 0) -> float:
    stall = 0.0

    async def tick() -> None:
        nonlocal stall
        while True:
            before = time.perf_counter()
            await trio.sleep(0.001)
            stall = max(stall, time.perf_counter() - before - 0.001)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(tick)
        await trio.sleep(0.002)
        began, cpu_began = time.perf_counter(), time.process_time()
        await work()
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu_began
        await trio.sleep(0.002)
        nursery.cancel_scope.cancel()
    ratio = f"{seconds / baseline:8.3f} x whole" if baseline else ""
    print(f"{name:<38}{seconds * 1000:8.1f} ms   CPU {cpu * 1000:7.1f}   stall {stall * 1000:6.1f}{ratio}")
    return seconds


async def huge(home: Path, megabytes: int, small: int) -> None:
    fill(home, small)
    path = home / "history" / "huge.json"
    turn_bytes = sum(history_file.write(path, conversation("huge", turn(ROUNDS)), 0).sizes)
    history_file.write(path, conversation("huge", turn(ROUNDS) * (megabytes * 10**6 // turn_bytes)), 0)
    print(f"One conversation of {path.stat().st_size / 1e6:.0f} MB among {small:,}")

    def parse_whole() -> None:
        decode(path.read_bytes(), Conversation)

    whole = await measure("parse it whole, in a thread", lambda: trio.to_thread.run_sync(parse_whole))
    store = FileStore(home)
    await measure("list, with no cache", store.listing, whole)
    await measure("list again", store.listing, whole)
    await measure("last page", lambda: store.page("huge", None), whole)
    await measure("first page", lambda: store.page("huge", 10), whole)
    await measure("search everything", lambda: store.listing("absent"), whole)

    async def add_turn() -> None:
        async with store.claim("huge") as claim:
            unchanged = len(claim.conversation.messages)
            claim.conversation.messages += turn(1)
            await claim.settle(claim.conversation, unchanged)

    await measure("claim, add a turn, settle", add_turn, whole)
    await measure("the same again", add_turn, whole)


async def many(home: Path, count: int) -> None:
    fill(home, count)
    print(f"\n{count:,} conversations")
    store = FileStore(home)
    await measure("list, with no cache", store.listing)
    await measure("list again", store.listing)
    command = [sys.executable, "-c", LIST_IN_NEW_PROCESS, str(home)]
    seconds, cpu = map(float, (await trio.run_process(command, capture_stdout=True)).stdout.split())
    print(f"{'list in a new process':<38}{seconds * 1000:8.1f} ms   CPU {cpu * 1000:7.1f}")

    async def first_prompt() -> None:
        store.create(conversation("new", []))
        async with store.claim("new") as claim:
            await claim.append([PromptQueued(Prompt("request", "Hello", 0))], sync=True)

    await measure("a first prompt: claim, synced append", first_prompt)
    await measure("find the unsettled", store.unsettled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=300)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--many", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trio.run(huge, Path(folder, "huge"), options.megabytes, options.small)
        trio.run(many, Path(folder, "many"), options.many)


if __name__ == "__main__":
    main()
