"""What one server has shown says nothing of the next, and none is sent what it would refuse for good."""

import json

import pytest
import trio

from tests.actors.test_compaction import OVERFLOW, WINDOW, long_task, summaries, with_window
from tests.support.deepseek import HELLO, Heard, client, raw_server, request
from tests.support.harness import rig
from tests.support.simulation import Reply, simulation
from whalepod_protocol import events
from whalepod_protocol.transcript import Call, Entry


async def move_to(r, sim):
    await r.runtime.save_settings({"baseUrl": sim.url})
    await r.runtime.set_key(sim.key)


async def test_a_learnt_window_holds_only_for_the_server_that_named_it(tmp_path):
    simulator = {"context_window": WINDOW, **OVERFLOW}
    async with (
        rig(tmp_path, long_task(12), simulator=simulator, **with_window(10 * WINDOW)) as r,
        simulation(long_task(12)) as larger,
    ):
        await r.run()
        await move_to(r, larger)
        assert (await r.run()).text == "Done."
    assert summaries(r)
    assert {each.kind for each in larger.requests} == {"chat"}


async def test_a_prompt_that_did_not_fit_is_sent_once_the_server_has_a_larger_window(tmp_path):
    async with rig(tmp_path, Reply("Fine."), simulator={"context_window": WINDOW, **OVERFLOW}) as r:
        turn = await r.start("huge " * 30_000)
        assert "does not fit" in (await turn.wait()).error
        r.sim.context_window = 50 * WINDOW
        assert (await (await turn.chat.continue_turn(turn.generation_id)).wait()).text == "Fine."
    assert r.sim.chats[-1].messages[1]["content"].count("huge") == 30_000


async def test_one_servers_rate_limit_does_not_pause_requests_to_another(tmp_path):
    async with rig(tmp_path, Reply(fault=429, retry_after=3_600)) as r, simulation(Reply("Here.")) as other:
        await r.run()
        assert [error.code for error in r.heard(events.StreamError)] == ["rate_limited"]
        await move_to(r, other)
        with trio.fail_after(30):
            assert (await r.run()).text == "Here."


async def sent(*entries, model="deepseek-flash"):
    async with raw_server(HELLO) as server, client(server.url) as opened:
        await opened.complete(request(Entry("user", "Hi"), *entries, model=model), Heard())
    return json.loads(server.bodies[0])["messages"]


@pytest.mark.parametrize(
    ("stored", "replayed"),
    [("", "unnamed"), ("functions.read file", "functions_read_file"), ("x" * 500, "x" * 128)],
)
async def test_a_stored_call_goes_back_under_a_name_that_a_strict_server_takes(stored, replayed):
    calls = (Call("1", stored, "{}"), Call("2", "mcp__a-b__c", "{}"))
    messages = await sent(Entry("assistant", "", calls=calls))
    assert [each["function"]["name"] for each in messages[-1]["tool_calls"]] == [replayed, "mcp__a-b__c"]


async def test_a_reply_that_was_stopped_while_thinking_does_not_go_back_empty():
    messages = await sent(Entry("assistant", "", reasoning="Hm"), model="mistral-large")
    assert messages[-1]["content"]
