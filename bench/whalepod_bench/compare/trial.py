"""One peer on one workload, once."""

import contextlib
import functools
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from ..groups import ungrouped
from ..load.child import RunFailed
from ..simulator import open_simulator
from ..simulator.http import listening
from .bridge_client import converse
from .messages_api import answer_messages
from .peers import DRIVERS, Peer
from .workloads import WORKLOADS, Model, write_files

Figures = dict[str, float]
_KEY = "sk-simulator"
_DEADLINE = 150


async def measure(peer: Peer, workload: str, scratch: Path, node: Path) -> Figures:
    """Each trial starts from the home folder that an unmeasured first launch left in `scratch`."""
    home, template, workspace = scratch / "home", scratch / "template", scratch / "workspace"
    environment = {
        "HOME": str(home),
        "TMPDIR": str(scratch),
        "PWD": str(workspace),
        "PATH": os.pathsep.join([str(node), os.environ["PATH"]]),
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
        "DEEPSEEK_API_KEY": _KEY,
    }
    for folder in home, workspace:
        shutil.rmtree(folder, ignore_errors=True)
    await trio.Path(scratch).mkdir(exist_ok=True)
    write_files(WORKLOADS[workload], workspace)
    if template.exists():
        shutil.copytree(template, home, symlinks=True)
    else:
        home.mkdir()
        await _run(peer, "hello", environment, scratch / "output")
        shutil.copytree(home, template, symlinks=True)
    return await _run(peer, workload, environment, scratch / "output")


async def _run(peer: Peer, workload: str, environment: dict[str, str], output: Path) -> Figures:
    model = Model(WORKLOADS[workload], sandboxed=peer.ours)
    async with _serving(peer, model) as url:
        with trio.move_on_after(_DEADLINE) as deadline:
            usage = await _usage_of_all(peer, workload, environment | {"DEEPSEEK_BASE_URL": url}, output)
    if deadline.cancelled_caught:
        raise RunFailed(f"did not end in {_DEADLINE} s")
    status = usage["status"]
    if problem := f"exited with {status}" if status else model.shortfall(Path(environment["PWD"])):
        raise RunFailed(f"{problem}: {await trio.to_thread.run_sync(_tail, output)}")
    figures = {
        "cpu_s": usage["cpu_s"],
        "rss_mib": usage["rss_mib"],
        "first_request_s": model.asked_at[0] - usage["started_at"],
        "last_request_s": model.asked_at[-1] - usage["started_at"],
        "first_request_bytes": model.first_request_bytes,
    }
    if WORKLOADS[workload].steps and WORKLOADS[workload].conversations == 1:
        gaps = [1000 * (b - a) for a, b in zip(model.answered_at, model.asked_at[1:], strict=False)]
        for name, rounds in ("round_ms", gaps), ("early_round_ms", gaps[:20]), ("late_round_ms", gaps[-20:]):
            figures[name] = statistics.median(rounds)
    return figures


@contextlib.asynccontextmanager
async def _serving(peer: Peer, model: Model) -> AsyncIterator[str]:
    if peer.speaks_messages:
        async with listening(functools.partial(answer_messages, model.reply_to)) as url:
            yield url
    else:
        # LangGraph sends no reasoning back, which the live API is known to forgive for its own call ids.
        async with open_simulator(
            model.reply_to, key=_KEY, keep_requests=False, require_reasoning=False
        ) as simulator:
            yield simulator.url


async def _usage_of_all(peer: Peer, workload: str, environment: dict[str, str], output: Path) -> Figures:
    """Of one process, or else of one for each conversation."""
    conversations = WORKLOADS[workload].conversations
    usages: list[Figures] = []

    async def run(count: int) -> None:
        usages.append(await _usage_of(peer, f"BENCH:{workload}", count, environment, output))

    await trio.Path(output).write_bytes(b"")
    with ungrouped():
        async with trio.open_nursery() as nursery:
            for count in [conversations] if peer.concurrent else [1] * conversations:
                nursery.start_soon(run, count)
    return {
        "status": max((usage["status"] for usage in usages), key=abs),
        "started_at": min(usage["started_at"] for usage in usages),
        **{name: sum(usage[name] for usage in usages) for name in ("cpu_s", "rss_mib")},
    }


async def _usage_of(
    peer: Peer, prompt: str, conversations: int, environment: dict[str, str], output: Path
) -> Figures:
    meter = await trio.lowlevel.open_process(
        [sys.executable, "-I", "-S", DRIVERS / "meter.py", output, *peer.command, prompt, str(conversations)],
        env=environment,
        cwd=environment["PWD"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert meter.stdin
    assert meter.stdout
    try:
        async with meter.stdout:
            async with meter.stdin:
                if peer.needs_client:
                    await converse(output, prompt, conversations)
            line = await meter.stdout.receive_some()
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(meter.pid, signal.SIGKILL)
        with trio.CancelScope(shield=True):
            await meter.wait()
    usage: Figures = json.loads(line)
    return usage


def _tail(output: Path) -> str:
    return output.read_text(errors="replace")[-600:].strip()
