"""Neighbouring calls that change nothing run at once, and the model cannot tell."""

import pytest
import trio

from tests.support.harness import eventually, rig, yes
from tests.support.probes import Probe
from tests.support.simulation import Reply, call
from whalepod_actors.call_order import MAX_OVERLAP
from whalepod_protocol import events


def told(r):
    return [message["content"] for message in r.sim.requests[-1].messages if message["role"] == "tool"]


async def test_reads_overlap_up_to_the_bound(tmp_path):
    look, words = Probe("look", "read", held=True), [str(n) for n in range(2 * MAX_OVERLAP + 1)]
    async with rig(tmp_path, [Reply(calls=[call("look", say=word) for word in words])], tools=[look]) as r:
        turn = await r.start()
        await eventually(lambda: look.active == MAX_OVERLAP)
        look.release.set()
        await turn.wait()
        assert (look.peak, told(r)) == (MAX_OVERLAP, words)


@pytest.mark.parametrize("middle", [{"effect": "change"}, {"effect": "read", "overlaps": False}])
async def test_a_change_waits_for_all_before_it_and_holds_up_all_after_it(tmp_path, middle):
    slow, quick = Probe("slow", "read", held=True), Probe("quick", "read")
    change = Probe("change", held=True, **middle)
    calls = [call("slow", say="1"), call("quick", say="2"), call("change", say="3"), call("quick", say="4")]
    async with rig(tmp_path, [Reply(calls=calls)], tools=[slow, quick, change], approve=yes) as r:
        turn = await r.start()
        assert (await r.until(events.ToolCallResult)).result == "2"
        assert not change.runs
        assert not r.heard(events.ConfirmationRequired)
        slow.release.set()
        await eventually(lambda: change.active)
        assert len(quick.runs) == 1
        change.release.set()
        await turn.wait()
        assert told(r) == ["1", "2", "3", "4"]


async def test_a_stop_keeps_the_results_that_came_early_in_their_places(tmp_path):
    tools = [Probe("slow", "read", held=True), Probe("quick", "read"), Probe("change", "change")]
    calls = [call("slow"), call("quick", say="found"), call("change")]
    async with rig(tmp_path, {"Go": [Reply(calls=calls)]}, tools=tools) as r:
        turn = await r.start()
        await r.until(events.ToolCallResult)
        await turn.stop()
        await turn.wait()
        await turn.chat.run("And?")
        assert [text.split()[0] for text in told(r)] == ["Interrupted", "found", "Cancelled"]


async def test_of_two_equal_reads_it_is_the_second_that_is_refused(tmp_path):
    look = Probe("look", "read")
    async with rig(tmp_path, [Reply(calls=[call("look"), call("look")])], tools=[look]) as r:
        await r.run()
    assert (look.peak, [result.status for result in r.results]) == (1, ["completed", "rejected"])


async def test_a_file_read_in_ranges_in_any_order_can_be_overwritten_in_the_same_round(tmp_path):
    reads = [call("read_file", path="./a.txt", offset=line, limit=1) for line in (3, 2, 1)]
    script = [Reply(calls=[*reads, call("create_file", path="./a.txt", content="new\n")])]
    async with rig(tmp_path, script, {"a.txt": "1\n2\n3\n"}, approve=yes) as r:
        await r.run()
    assert (r.work / "a.txt").read_text() == "new\n"


async def test_questions_are_open_together_and_the_turn_waits_for_the_user_until_the_last(tmp_path):
    fetch = Probe("fetch", "web")
    script = [Reply(calls=[call("fetch", say=word) for word in "abc"])]
    async with rig(tmp_path, script, tools=[fetch], attended=True) as r:
        turn = await r.start()
        await r.until(events.ConfirmationRequired, count=3)
        a, b, c = (asked.tool_calls[0].id for asked in r.heard(events.ConfirmationRequired))
        await turn.approve(c)
        await turn.reject(b)
        await r.until(events.ToolCallResult, count=2)
        assert [each.state for each in r.runtime.activity()] == ["waiting_user"]
        await turn.approve(a)
        await turn.wait()
        assert told(r) == ["a", "The user rejected this call.", "c"]
    assert [event.phase for event in r.heard(events.PhaseChanged)] == ["waiting_user", "working"]


async def test_an_approver_gets_one_question_at_a_time_and_none_that_has_lapsed(tmp_path):
    asked, cancelled = [], []

    async def approve(request):
        asked.append(request.arguments["say"])
        try:
            await trio.sleep_forever()
        finally:
            cancelled.append(request.arguments["say"])

    script = [Reply(calls=[call("fetch", say=word) for word in "abc"])]
    async with rig(tmp_path, script, tools=[Probe("fetch", "web")], approve=approve) as r:
        turn = await r.start()
        await r.until(events.ConfirmationRequired, count=3)
        a, b, _ = (each.tool_calls[0].id for each in r.heard(events.ConfirmationRequired))
        await turn.approve(b)
        assert asked == ["a"]
        await turn.approve(a)
        await eventually(lambda: asked == ["a", "c"])
        await turn.stop()
        await eventually(lambda: cancelled == ["a", "c"])
