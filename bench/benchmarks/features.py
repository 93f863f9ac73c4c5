"""Each feature on a small and a large input, through Python, the command line and the bridge.

    python bench/benchmarks/features.py [--through python] [CASE ...]

Figures are milliseconds of CPU, with child processes and without the simulator. Those of the command line
include its start. `stall` is the longest that Python's event loop was kept busy. It runs on Linux.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil
import trio
from attrs import evolve
from feature_cases import CASES, Query, Site, Turn

import whalepod
from whalepod_bench.compare.bridge_client import always_allowing
from whalepod_bench.load.targets import ModelAddress, Place, start_bridge
from whalepod_bench.simulator import Reply, Request, simulator_in_thread
from whalepod_protocol.requests import PROTOCOL_VERSION

ALLOWED = ["edits", "cat", "echo"]
Take = Callable[[Turn | Query], Awaitable[float | None]]
"""Takes a step and gives its seconds, or None if this interface does not reach it."""


class Script:
    def __init__(self) -> None:
        self.replies: Sequence[Reply] = ()
        self.last_request = b""
        self._clock: int | None = None

    def play(self, replies: Sequence[Reply]) -> None:
        self.replies = replies

    def cpu(self) -> float:
        return 0 if self._clock is None else time.clock_gettime(self._clock)

    def reply_to(self, request: Request) -> Reply:
        self._clock = time.pthread_getcpuclockid(threading.get_ident())
        if request.kind != "chat" or request.prompt.startswith("Look at"):
            return Reply("Seen.")
        self.last_request = request.raw
        reply = self.replies[request.round] if request.round < len(self.replies) else Reply("Done.")
        if kept := re.search(rb"output:[0-9a-f]{8}", request.raw):
            calls = [evolve(c, arguments=c.arguments.replace("KEPT", kept[0].decode())) for c in reply.calls]
            return evolve(reply, calls=calls)
        return reply


class Stalls(trio.abc.Instrument):
    longest = began = 0.0

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self.began = time.thread_time()

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        self.longest = max(self.longest, time.thread_time() - self.began)


def cpu_of(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:4])


def opened(place: Place) -> AbstractAsyncContextManager[whalepod.Runtime]:
    url, key = place.endpoint
    return whalepod.open_runtime(place.workspace, home=place.home, base_url=url, api_key=key, allow=ALLOWED)


@asynccontextmanager
async def python(place: Place, script: Script) -> AsyncIterator[Take]:
    def cpu() -> float:
        return time.process_time() + sum(os.times()[2:4]) - script.cpu()

    async def take(step: Turn | Query) -> float:
        began = cpu()
        if isinstance(step, Query):
            assert await step.python(runtime)
        else:
            outcome = await (await runtime.new_conversation()).run("Go", output_type=step.schema)
            assert outcome.status == "completed", outcome
        return cpu() - began

    async with opened(place) as runtime:
        yield take


@asynccontextmanager
async def command(place: Place, _: Script) -> AsyncIterator[Take]:
    url, key = place.endpoint
    variables = {"WHALEPOD_HOME": str(place.home), "DEEPSEEK_BASE_URL": url, "DEEPSEEK_API_KEY": key}

    async def take(step: Turn | Query) -> float | None:
        if isinstance(step, Turn):
            arguments: Sequence[str] = ["run", "Go", *(f"--allow={rule}" for rule in ALLOWED)]
            if step.schema:
                await trio.Path(schema := place.home / "schema.json").write_text(json.dumps(step.schema))
                arguments = [*arguments, f"--output-schema={schema}"]
        elif not (arguments := step.command):
            return None
        began = sum(os.times()[2:4])
        await trio.run_process(
            [sys.executable, "-m", "whalepod_bridge", *arguments],
            cwd=place.workspace,
            env=os.environ | variables,
            capture_stdout=True,
            capture_stderr=True,
        )
        return sum(os.times()[2:4]) - began

    yield take


@asynccontextmanager
async def bridge(place: Place, _: Script) -> AsyncIterator[Take]:
    async def exchange(request: dict[str, Any]) -> None:
        await link.send(json.dumps({**request, "requestId": (asked := str(uuid4()))}))
        while True:
            message = json.loads(await link.receive())
            assert "error" not in message["type"].lower(), message
            if message["type"] == "toolCallConfirmationRequired":
                await link.send(json.dumps(always_allowing(message)))
            if message["type"] == "streamDone" or (
                "text" not in request and message.get("requestId") == asked
            ):
                return

    async def take(step: Turn | Query) -> float | None:
        if isinstance(step, Turn) and step.schema:
            return None
        began = cpu_of(link.pid)
        prompt = {"type": "sendMessage", "clientRequestId": str(uuid4()), "text": "Go"}
        await exchange(step.wire if isinstance(step, Query) else prompt)
        return cpu_of(link.pid) - began

    async with start_bridge(place) as link:
        await exchange({"type": "initializeProtocol", "protocolVersion": PROTOCOL_VERSION, "hunks": True})
        yield take


INTERFACES = {each.__name__: each for each in (python, command, bridge)}


async def measure(case: Any, size: int, through: list[str], place: Place, script: Script) -> dict[str, Any]:
    """By step: the milliseconds of each interface, and of the stall."""
    base, figures = place.workspace.parent, dict[str, dict[str, float]]()
    place.workspace.mkdir(parents=True)
    async with opened(place) as runtime:
        steps = await case(Site(place.workspace, place.home, runtime, script.play), size)
    if len(through) > 1:
        shutil.copytree(base, base.with_name("prepared"))
    for name in through:
        if name != through[0]:
            shutil.rmtree(base)
            shutil.copytree(base.with_name("prepared"), base)
        async with INTERFACES[name](place, script) as take:
            for title, step in steps.items():
                script.play(step.replies if isinstance(step, Turn) else ())
                await trio.lowlevel.checkpoint()
                trio.lowlevel.add_instrument(stalls := Stalls())
                stalls.began = time.thread_time()
                seconds = await take(step)
                trio.lowlevel.remove_instrument(stalls)
                if seconds is not None:
                    assert isinstance(step, Query) or step.proof.encode() in script.last_request, (
                        script.last_request[-400:]
                    )
                    figures.setdefault(title, {})[name] = seconds * 1000
                if name == "python":
                    figures[title]["stall"] = stalls.longest * 1000
    return figures


def main(names: list[str], through: list[str]) -> None:
    script, columns = Script(), [*through, *["stall"] * ("python" in through)]
    print(f"{'':52}" + "".join(f"{column:>14}" for column in columns))
    with simulator_in_thread(script.reply_to, keep_requests=False) as simulator:
        for case, sizes in CASES.items():
            runs = []
            for size in sizes if case.__name__ in names or not names else ():
                with tempfile.TemporaryDirectory() as folder:
                    model = ModelAddress(simulator.url, simulator.key)
                    place = Place(Path(folder, "site/work"), Path(folder, "site/home"), model, 16)
                    runs.append(trio.run(measure, case, size, through, place, script))
            for title in runs[0] if runs else ():
                cells = ("/".join(f"{r[title][c]:.0f}" for r in runs if c in r[title]) for c in columns)
                label = f"{case.__name__} {sizes[0]}/{sizes[1]} {title}"
                print(f"{label:52}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(case.__name__ for case in CASES))
    parser.add_argument("--through", action="append", choices=INTERFACES, help="may repeat (default: all)")
    options = parser.parse_args()
    main(options.cases, options.through or list(INTERFACES))
