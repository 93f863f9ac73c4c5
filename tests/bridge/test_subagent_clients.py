"""Subagents as the wire, the terminal and an ACP editor show them."""

import asyncio
import threading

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
    assert "[subagent 1: Scribe] > create_file a" in asked + told
    assert "$" in told.partition("[subagent 1: Scribe] completed:")[2].splitlines()[0]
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
        assert subagent["title"].startswith("Subagent 1: Scribe ($0.0")
        assert its_call["title"].startswith("Scribe \u203a Create")
        assert its_call["_meta"] == {"parentToolCallId": subagent["toolCallId"]}
        assert subagent["status"] == its_call["status"] == "completed"


def three_that_wait():
    """The first two never answer, and the third asks to write."""
    calls = [call("subagent", description=name, prompt=name, write=True) for name in ("One", "Two", "Write")]
    waiting = [Reply("Never.", gate=threading.Event())]
    return SCRIPT | {"Go": [Reply(calls=calls), Reply("Merged.")], "One": waiting, "Two": waiting}


@on_posix
async def test_run_stops_one_alone_by_its_number_during_a_question_and_after_it(tmp_path):
    work = workspace_in(tmp_path)
    async with simulation(three_that_wait()) as sim, terminal(sim, tmp_path, "run", "Go") as screen:
        assert "type /stop and its number" in await screen.expect("what to do instead: ")
        await screen.type("/stop 2\n")
        await screen.expect("Stopping subagent 2.")
        await screen.type("y\n")
        told = await screen.expect("[subagent 3: Write] completed")
        assert "[subagent 2: Two] cancelled" in told
        assert "[subagent 1: One] cancelled" not in told
        await screen.type("/stop 2\n")
        await screen.expect("takes a running subagent's number: 1")
        await screen.type("/stop 1\n")
        await screen.expect("Merged.")
        assert await screen.process.wait() == 0
    assert (work / "a").read_text() == "x"


@on_asyncio
async def test_an_editor_stops_one_alone_by_a_command_or_by_the_extension_method(tmp_path):
    with simulation_in_thread(three_that_wait()) as sim:
        async with editor_on(sim, tmp_path) as editor, asyncio.timeout(60):
            editor.answers = ["allow"]
            session = await editor.new()
            turn = asyncio.create_task(editor.say(session, "Go"))
            await editor.until(lambda: len(editor.cards) == 4 and editor.cards[2]["status"] == "completed")
            [offered] = editor.of("available_commands_update")
            assert [each["name"] for each in offered["availableCommands"]] == ["stop"]

            assert await editor.say(session, "/stop 2") == "end_turn"
            await editor.until(lambda: editor.cards[1]["status"] == "failed")
            assert editor.cards[0]["status"] == "in_progress"
            for card, stopped in ((1, False), (0, True)):
                which = {"sessionId": session, "toolCallId": editor.cards[card]["toolCallId"]}
                assert await editor.agent.ext_method("whalepod/stopSubagent", which) == {"stopped": stopped}
            assert await turn == "end_turn"
            await editor.until(lambda: editor.text() == "Stopped subagent 2.Merged.")


@on_asyncio
async def test_an_editor_is_no_longer_asked_the_question_of_one_that_was_stopped(tmp_path):
    with simulation_in_thread(three_that_wait()) as sim:
        async with editor_on(sim, tmp_path) as editor, asyncio.timeout(60):
            session = await editor.new()
            turn = asyncio.create_task(editor.say(session, "Go"))
            await editor.until(lambda: editor.questions)
            await editor.say(session, "/stop 3")
            await editor.until(lambda: editor.withdrawn)
            assert editor.withdrawn == [editor.questions[0]["toolCallId"]]
            assert not turn.done()
            await editor.agent.cancel(session)
            assert await turn == "cancelled"
