"""`outputSchema` and `maxRounds` in `sendMessage`."""

import json

import pytest

from tests.bridge.test_server import bridge
from tests.support.simulation import Reply, call
from tests.support.wire import connect

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


async def test_an_answer_is_asked_for_again_until_it_fits_and_the_next_prompt_has_no_schema(tmp_path):
    script = [Reply('{"count": "two"}'), Reply('Here:\n```json\n{"count": 2}\n```'), Reply("Bye.")]
    async with bridge(tmp_path, script) as r, connect(r.address) as client:
        accepted = await client.prompt("Count", outputSchema=SCHEMA)
        assert json.loads((await client.ending(accepted))["output"]) == {"count": 2}
        plain = await client.ending(await client.prompt("Thanks", conversationId=accepted["conversationId"]))
        assert (plain["status"], "output" in plain) == ("completed", False)


async def test_a_turn_fails_at_its_limit_on_rounds(tmp_path):
    script = [Reply(calls=[call("list_directory", path=".")]), Reply("Never sent.")]
    async with bridge(tmp_path, script) as r, connect(r.address) as client:
        assert (await client.ending(await client.prompt("Look", maxRounds=1)))["code"] == "round_limit"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"maxRounds": 0}, "limit on rounds"), ({"outputSchema": {"type": 7}}, "not valid")],
)
async def test_a_bad_limit_or_schema_is_refused_before_any_request(tmp_path, fields, reason):
    async with bridge(tmp_path) as r, connect(r.address) as client:
        answer = await client.ask("sendMessage", clientRequestId="1", text="Count", **fields)
        assert (answer["type"], reason in answer["error"]) == ("requestRejected", True)
        assert not r.sim.chats


async def test_a_queued_prompt_keeps_its_schema_through_a_restart(tmp_path):
    script = [Reply(calls=[call("create_file", path="a", content="a")])]
    async with bridge(tmp_path, script) as r, connect(r.address) as client:
        ids = {"conversationId": (await client.prompt("Make a"))["conversationId"]}
        await client.until("toolCallConfirmationRequired")
        await client.ask("sendMessage", clientRequestId="2", text="Count", outputSchema=SCHEMA, **ids)
    async with bridge(tmp_path, lambda _: Reply('{"count": 1}')) as r, connect(r.address) as client:
        await client.ask("resumeQueue", **ids)
        accepted = await client.until("generationAccepted", clientRequestId="2")
        assert (await client.ending(accepted))["output"] == '{"count": 1}'
