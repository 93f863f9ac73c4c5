"""A prompt that brings its conversation's model, effort and mode along."""

from tests.bridge.test_server import bridge
from tests.support.simulation import Reply, call
from tests.support.wire import connect
from whalepod_protocol import events

PLAN = {"mode": "plan"}


async def test_they_hold_for_that_prompt_and_a_refused_prompt_changes_none(tmp_path):
    script = [Reply(calls=[call("create_file", path="a", content="new")]), Reply("I may not.")]
    async with bridge(tmp_path, script) as r, connect(r.address) as client:
        accepted = await client.prompt("Make a", choices=PLAN)
        await client.ending(accepted)
        chat = r.runtime.chat(accepted["conversationId"])
        refused = await client.ask(
            "sendMessage", clientRequestId="2", text="", conversationId=chat.id, choices={"mode": "default"}
        )
        assert (refused["type"], (await chat.view()).conversation.choices.mode) == ("requestRejected", "plan")
    assert [each.status for each in r.heard(events.ToolCallResult)] == ["rejected"]


async def test_prompts_with_and_without_them_start_in_their_order(tmp_path):
    async with bridge(tmp_path, max_concurrent=1) as r, connect(r.address) as client:
        for n in range(8):
            await client.send("sendMessage", clientRequestId=f"{n}", text="Hi", choices=[PLAN, None][n % 2])
        await r.until(events.StreamDone, count=8)
    assert [each.client_request_id for each in r.heard(events.GenerationAccepted)] == list("01234567")
