"""`whalepod` with its streams redirected."""

import subprocess
import sys

import trio

from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.wire import environment


async def whalepod(sim, tmp_path, *arguments):
    """With NUL as its input."""
    return await trio.run_process(
        [sys.executable, "-m", "whalepod_bridge", *arguments],
        cwd=workspace_in(tmp_path),
        env=environment(sim, tmp_path),
        stdin=subprocess.DEVNULL,
        capture_stdout=True,
        capture_stderr=True,
        check=False,
    )


async def test_run_asks_nul_nothing_and_writes_utf8(tmp_path):
    script = [Reply(calls=[call("create_file", path="鲸.txt", content="")]), Reply("鲸鱼 ✓")]
    async with simulation(script) as sim:
        done = await whalepod(sim, tmp_path, "run", "Go")
    assert (done.returncode, done.stdout.decode().strip()) == (3, "鲸鱼 ✓")
    assert "鲸.txt" in done.stderr.decode()


async def test_chat_says_that_it_needs_a_terminal(tmp_path):
    async with simulation() as sim:
        done = await whalepod(sim, tmp_path, "chat")
    assert done.returncode == 2
    assert b"terminal" in done.stderr
