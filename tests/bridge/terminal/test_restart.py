"""The terminal chat after it was killed in the middle of its work."""

import re

import pytest
import trio

from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.terminal import chat

pytestmark = pytest.mark.slow


async def test_the_interrupted_turn_and_its_drafts_are_found_again(tmp_path):
    workspace_in(tmp_path, {"f": "text\n"})
    script = {
        "Go": [Reply(calls=[call("subagent", description="reader", prompt="Task")])],
        "Task": [Reply(calls=[call("read_file", path="f")]), Reply("Never", gate=trio.Event())],
        "Second": Reply("The draft ran."),
    }
    async with simulation(script) as sim:
        async with chat(sim, tmp_path, "Go") as tty:
            await tty.sees("Read f")
            await tty.enter("Second", then="queued: Second")
            await tty.enter("/usage", then="of the window")  # By now the prompt is stored.
        async with chat(sim, tmp_path, ready="Go · interrupted · /resume") as tty:
            await tty.enter(re.search(r"/resume \w{8}", tty.text)[0], then="held: Second")
            assert "■ Subagent reader · interrupted" in tty.text
            assert re.findall("/continue.*", tty.text) == ["/continue sends them"]
            await tty.enter("/continue", then="The draft ran.")
