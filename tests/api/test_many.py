"""A conversation that waits for a slot keeps neither a file open nor, for long, its history in memory."""

import contextlib
import gc
from threading import Event

import pytest
import trio

from tests.runtime.storage.test_open_files import open_files_limited_to
from tests.support.harness import eventually, rig, runtime_on
from tests.support.simulation import Reply, call
from whalepod.masking.workspace import WorkspaceMasker
from whalepod_actors import conversation
from whalepod_actors.slots import ANNOUNCE_SECONDS, Slots
from whalepod_protocol.errors import Busy
from whalepod_protocol.history import Message


async def test_hundreds_wait_under_a_low_limit_on_open_files_and_stay_ours(tmp_path):
    gate = Event()
    with open_files_limited_to(128):
        async with rig(tmp_path, {"": Reply("Done.", gate=gate)}, max_concurrent=4) as r:
            turns = [await r.start() for _ in range(200)]
            async with runtime_on(r.sim, tmp_path) as other:
                assert await other.runtime.recover() == []
                with pytest.raises(Busy):
                    await other.runtime.chat(turns[-1].chat.id).send("Mine")
            gate.set()
            assert {(await turn.wait()).status for turn in turns} == {"completed"}


def in_memory(text):
    return any(isinstance(each, Message) and each.content == text for each in gc.get_objects())


async def test_a_sleeping_conversations_history_does_not_wait_for_the_collector(tmp_path, monkeypatch):
    monkeypatch.setattr("whalepod.storage.files._RECENT_CONVERSATIONS", 0)
    answer = f"A narwhal in {tmp_path.name}."
    script = {"Look": [Reply(calls=[call("list_directory")]), Reply(answer)]}
    async with rig(tmp_path, script) as r:
        gc.disable()
        try:
            await (await r.runtime.new_conversation()).run("Look")
            await eventually(lambda: not in_memory(answer))
        finally:
            gc.enable()


@contextlib.asynccontextmanager
async def waiting_long(tmp_path, monkeypatch):
    """The second turn of a chat, behind one that ends when the gate is set."""
    monkeypatch.setattr(conversation, "SHELVE_SECONDS", 0)
    monkeypatch.setattr("whalepod.storage.files._RECENT_CONVERSATIONS", 0)
    gate, first = Event(), f"A walrus in {tmp_path.name}."
    script = {"Block": Reply("Done.", gate=gate), "": Reply(first)}
    async with rig(tmp_path, script, max_concurrent=1) as r:
        chat = await r.runtime.new_conversation()
        await chat.run("Look")
        await eventually(lambda: len(r.runtime.statistics().children) == 0)
        await r.start("Block")
        turn = await chat.send("Again")
        await eventually(lambda: not in_memory(first))
        yield r, turn, gate


async def test_a_long_wait_frees_the_history_which_is_still_found_shown_sent_and_kept(tmp_path, monkeypatch):
    async with waiting_long(tmp_path, monkeypatch) as (r, turn, gate):
        assert [each.status for each in (await r.runtime.history("walrus")).summaries] == ["queued"]
        shown = (await turn.chat.view()).conversation
        assert "walrus" in shown.messages[1].content
        assert [each.text for each in shown.queue] == ["Again"]
        await turn.chat.rename("Tusks")
        gate.set()
        assert (await turn.wait()).status == "completed"
    before, after = (r.sim.requests[at].messages for at in (0, -1))
    assert after[: len(before)] == before
    async with runtime_on(r.sim, tmp_path) as later:
        stored = (await later.runtime.chat(turn.chat.id).view()).conversation
    assert (stored.title, len(stored.messages)) == ("Tusks", 4)


async def test_if_the_history_cannot_be_read_back_the_prompt_waits_as_a_draft(tmp_path, monkeypatch):
    async with waiting_long(tmp_path, monkeypatch) as (r, turn, gate):
        history = tmp_path / "home" / "history" / f"{turn.chat.id}.json"
        away = history.rename(tmp_path / "away")
        gate.set()
        assert (await turn.wait()).status == "interrupted"
        away.rename(history)
        stored = (await turn.chat.view()).conversation
        assert (len(stored.messages), [each.held for each in stored.queue]) == (2, [True])
        assert (await r.run()).status == "completed"


class Holder:
    name = state = "running"

    def tell(self, message):
        pass


async def test_the_line_hears_nothing_of_approvals_that_are_many_but_quick(autojump_clock, nursery):
    told, asker = [], Holder()
    slots = Slots(1, told.append)
    nursery.start_soon(slots.keep_admitting)
    nursery.start_soon(slots.keep_announcing)
    slots.line_up(asker, 1)
    slots.line_up(Holder(), 2)
    for asker.state in ["waiting_user", "running"] * 20 + ["waiting_user"]:
        slots.note_asking(asker)
        await trio.sleep(ANNOUNCE_SECONDS * 0.6)
    assert told == []
    await trio.sleep(2 * ANNOUNCE_SECONDS)
    assert [each.awaiting_user for each in told] == [1]


async def test_what_is_known_of_the_environment_follows_its_changes(monkeypatch):
    secrets = "kQ7-first-Zx91-pLm3", "vB2-second-Yt64-nRw8"
    for secret in secrets:
        monkeypatch.setenv("SHOP_API_TOKEN", secret)
        await (mask := WorkspaceMasker()).catch_up()
        assert [each for each in secrets if each not in mask(" ".join(secrets))] == [secret]
