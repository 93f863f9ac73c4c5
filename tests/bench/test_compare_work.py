"""The workloads of `compare` that edit files and run commands count only work that was done."""

import json

import pytest

from whalepod_bench.compare.workloads import WORKLOADS, Model, write_files
from whalepod_bench.simulator import Request

TOOLS = [{"name": name, "parameters": {"properties": {"path": {}}}} for name in ("edit", "bash")]


def play(model, results):
    """As a client that does nothing, and sends back these results."""
    for result in ["", *results]:
        request = Request(json.dumps(result).encode(), {})
        request.body = {"tools": TOOLS}
        model.reply_to(request)


def test_edits_that_are_only_claimed_do_not_count(tmp_path):
    write_files(WORKLOADS["edit"], tmp_path / "workspace")
    play(model := Model(WORKLOADS["edit"]), ["Edited."] * 100)
    assert model.shortfall(tmp_path / "workspace") == "did not edit ./f000.txt as it was asked"


@pytest.mark.parametrize(
    ("line", "last", "shortfall"),
    [
        (63, "No such file", None),
        (62, "No such file", "sent back 0 right results, not 40"),
        (63, "SEEN FROM OUTSIDE THE SANDBOX", "ran its commands outside the sandbox"),
    ],
)
def test_commands_count_only_with_their_output_and_in_the_sandbox(tmp_path, line, last, shortfall):
    model = Model(WORKLOADS["command"], sandboxed=True)
    play(model, [*(f"FILE{file:03} LINE{line}" for file in range(40)), last])
    assert model.shortfall(tmp_path) == shortfall
