"""Turns whose folder goes away, and turns that have none."""

import pytest

import whalepod
from tests.support.deepseek import Vault
from tests.support.harness import eventually, rig, yes
from tests.support.probes import Probe
from tests.support.simulation import Reply, call, simulation

CREATE = call("create_file", path="src/new.py", content="1")


@pytest.mark.parametrize(
    "made",
    [CREATE, call("read_file", path="a"), call("run_terminal_command", command="ls")],
    ids=lambda made: made.name,
)
async def test_a_workspace_renamed_in_mid_turn_is_named_as_the_cause_and_not_made_again(tmp_path, made):
    def script(request):
        if request.round:
            return Reply("Done.")
        (tmp_path / "work").rename(tmp_path / "moved")
        return Reply(calls=[made])

    async with rig(tmp_path, script, {"a": "1"}, approve=yes) as r:
        await r.run()
    assert not r.work.exists()
    assert r.results[0].status == "error"
    assert f"{r.work} is gone" in r.results[0].result


async def test_a_workspace_renamed_during_an_approval_is_not_made_again(tmp_path):
    def approve(request):
        (tmp_path / "work").rename(tmp_path / "moved")
        return True

    async with rig(tmp_path, [Reply(calls=[CREATE])], approve=approve) as r:
        await r.run()
    assert (r.work.exists(), r.results[0].status) == (False, "error")


async def test_chats_without_a_folder_do_not_wait_for_each_other(tmp_path):
    send = Probe("send", "change", held=True)
    async with (
        simulation(lambda request: Reply("Done.") if request.round else Reply(calls=[call("send")])) as sim,
        whalepod.open_runtime(
            None,
            home=tmp_path,
            base_url=sim.url,
            api_key=sim.key,
            host=whalepod.Host(secrets=Vault()),
            tools=[send],
            approve=yes,
        ) as runtime,
    ):
        turns = [await (await runtime.new_conversation()).send("Go") for _ in range(3)]
        await eventually(lambda: send.active == 3)
        send.release.set()
        assert [(await turn.wait()).status for turn in turns] == ["completed"] * 3
