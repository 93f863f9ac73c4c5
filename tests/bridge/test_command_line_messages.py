"""What the command line says to someone who has not read the manual."""

import json

import pytest

from tests.bridge.test_cli import whalepod
from tests.support.harness import runtime_on
from tests.support.simulation import simulation

pytestmark = pytest.mark.slow


async def test_each_step_through_the_trash_says_what_happened_and_what_is_next(tmp_path):
    async with simulation([]) as sim:
        async with runtime_on(sim, tmp_path) as rig:
            await (turn := await rig.start("Hello")).wait()
        key = turn.chat.id
        assert (
            f"whalepod history restore {key}" in (await whalepod(sim, tmp_path, "history", "delete", key))[2]
        )
        code, _, said = await whalepod(sim, tmp_path, "history", "show", key[:8])
        assert (code, f"in the trash. To take it back: whalepod history restore {key[:8]}" in said) == (
            2,
            True,
        )
        assert (
            "Erased 1 conversation for good."
            in (await whalepod(sim, tmp_path, "history", "erase", "--all"))[2]
        )


@pytest.mark.parametrize("address", ["http://127.0.0.1:PORT/#token=x", "http://["])
async def test_top_refuses_a_garbled_address(tmp_path, address):
    async with simulation([]) as sim:
        code, _, said = await whalepod(sim, tmp_path, "top", address)
    assert (code, said.startswith("whalepod: Give the whole address")) == (2, True)


async def test_merge_opens_the_log_that_it_is_given(tmp_path):
    async with simulation([]) as sim:
        _, _, said = await whalepod(sim, tmp_path, "merge", "abc", "--log", tmp_path / "absent" / "log")
    assert "Cannot write the log" in said


async def test_a_tiny_cost_does_not_look_free(tmp_path):
    models = {"deepseek-flash": {"prices": {"cacheHit": 0.001, "cacheMiss": 0.001, "output": 0.001}}}
    async with simulation([]) as sim:
        await whalepod(sim, tmp_path, "config", "models", json.dumps(models))
        _, _, said = await whalepod(sim, tmp_path, "run", "Hello")
    assert " out, <$0.0001\n" in said
