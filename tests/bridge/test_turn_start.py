"""When a queued prompt starts, and what a crash leaves of it."""

import shutil
from threading import Event

from tests.support.harness import eventually, rig, runtime_on
from tests.support.simulation import Reply
from tests.support.wire import connect
from whalepod_actors import ledger
from whalepod_bridge.server.listener import open_bridge


async def test_a_turn_that_has_reached_the_model_never_comes_back_as_a_draft(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "CHECKPOINT_SECONDS", 1e9)
    async with rig(tmp_path, Reply("Doomed words", gate=Event())) as r:
        turn = await r.start()
        await eventually(lambda: r.sim.chats)
        shutil.copytree(tmp_path / "home", tmp_path / "crashed" / "home")
        async with runtime_on(r.sim, tmp_path / "crashed") as after:
            found = (await (await after.runtime.conversation(turn.chat.id)).view()).conversation
    assert not found.queue
    assert found.messages[-1].generation_status == "interrupted"


async def test_a_turn_waits_to_be_continued_only_once(tmp_path):
    script = {"Fail": Reply(fault=402), "Occupy": Reply("Busy", gate=Event())}
    async with rig(tmp_path, script) as r, open_bridge(r.runtime) as address, connect(address) as client:
        r.runtime.configure(max_concurrent=1)
        failed = await client.ending(await client.prompt("Fail"))
        await client.prompt("Occupy the only slot")
        turn = {name: failed[name] for name in ("conversationId", "generationId")}
        answers = [await client.ask("continueGeneration", clientRequestId=each, **turn) for each in "ab"]
    assert [answer["type"] for answer in answers] == ["messageQueued", "requestRejected"]


async def test_a_first_prompt_may_attach_a_path(tmp_path):
    async with (
        rig(tmp_path, Reply("Seen."), {"a.py": "MARKER\n"}) as r,
        open_bridge(r.runtime) as address,
        connect(address) as client,
    ):
        attachments = [{"kind": "path", "name": "./a.py"}]
        queued = await client.ask("sendMessage", clientRequestId="a", text="Look", attachments=attachments)
        assert queued["type"] == "messageQueued"
        await client.until("streamDone")
        assert b"MARKER" in r.sim.chats[0].raw
