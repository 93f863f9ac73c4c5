"""Subagents as the wire, the terminal and an ACP editor show them."""

import asyncio

from tests.bridge.acp.test_agent import on_asyncio
from tests.bridge.test_cli import on_posix, terminal
from tests.support.acp import editor_on
from tests.support.api import ids
from tests.support.harness import rig, workspace_in
from tests.support.simulation import Reply, call, simulation, simulation_in_thread
from tests.support.wire import TERMINAL, connect
from whalepod_bridge.server.listener import open_bridge

SCRIPT = {
    "Go": [
        Reply(calls=[call("subagent", description="Scribe", prompt="Write", write=True)]),
        Reply("Merged."),
    ],
    "Write": [Reply("Aside.", calls=[call("create_file", path="a", content="x")]), Reply("Written.")],
}


async def test_a_client_that_knows_nothing_of_them_sees_one_turn(tmp_path):
    async with (
        rig(tmp_path, SCRIPT, attended=True) as r,
        open_bridge(r.runtime) as address,
        connect(address) as client,
    ):
        accepted = await client.prompt("Go")
        [asked] = (await client.until("toolCallConfirmationRequired", **ids(accepted)))["toolCalls"]
        await client.ask("executeToolCall", **ids(accepted), toolCallId=asked["id"], action="execute")
        assert (await client.ending(accepted))["status"] == "completed"
    assert len(client.matching("generationAccepted")) == len(client.matching(*TERMINAL)) == 1
    assert "".join(delta["content"] for delta in client.matching("streamTimelineDelta")) == "Merged."
    assert len(client.matching("usageReported", **ids(accepted))) == 4
    [result] = client.matching("toolCallResult")
    assert (result["result"], result["changes"][0]["path"]) == ("Written.\n\n[It changed ./a.]", "./a")


@on_posix
async def test_run_names_the_subagent_on_its_calls_its_question_and_its_cost(tmp_path):
    workspace_in(tmp_path)
    async with simulation(SCRIPT) as sim, terminal(sim, tmp_path, "run", "Go") as screen:
        asked = await screen.expect("what to do instead: ")
        await screen.type("y\n")
        told = await screen.expect("Merged.")
    assert "asks:" in asked
    assert "[subagent Scribe] > create_file a" in asked + told
    assert "$" in told.partition("[subagent Scribe] completed:")[2].splitlines()[0]
    assert "Aside." not in asked + told


@on_asyncio
async def test_an_editor_gets_a_card_for_it_and_for_each_of_its_calls_live_and_replayed(tmp_path):
    with simulation_in_thread(SCRIPT) as sim:
        async with editor_on(sim, tmp_path) as editor, asyncio.timeout(60):
            editor.answers = ["allow"]
            session = await editor.new()
            assert await editor.say(session, "Go") == "end_turn"
            await editor.until(lambda: editor.text() == "Merged.")
            live, updates = editor.cards, list(editor.updates)
            editor.updates.clear()
            await editor.agent.load_session(cwd=str(editor.work), session_id=session, mcp_servers=[])
            await editor.until(lambda: editor.text() == "Merged.")
    assert any("Aside." in str(update.get("content")) for update in updates)
    assert editor.questions[0]["title"].startswith("Scribe \u203a Create")
    for subagent, its_call in (live, editor.cards):
        assert subagent["title"].startswith("Subagent: Scribe ($0.0")
        assert its_call["title"].startswith("Scribe \u203a Create")
        assert its_call["_meta"] == {"parentToolCallId": subagent["toolCallId"]}
        assert subagent["status"] == its_call["status"] == "completed"
