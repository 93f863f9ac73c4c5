"""Retry and Edit: when they drop turns, which they may drop, and what becomes of those."""

import contextlib

import pytest
import trio

import whalepod
from tests.embedding.test_ports import Row, Table
from tests.support.api import calling, files_in
from tests.support.harness import eventually, rig, runtime_on, yes
from tests.support.simulation import Reply, call, simulation
from whalepod import events


def echo(request):
    if request.prompt == "block":
        return Reply("Never ends.", gate=trio.Event(), after=1)
    return Reply(f"On {request.prompt}.")


async def chat_with(runtime, *prompts, **options):
    """The chat, and its turns' ids."""
    chat, ids = await runtime.new_conversation(**options), []
    for prompt in prompts:
        await (turn := await chat.send(prompt)).wait()
        ids.append(turn.generation_id)
    return chat, ids


async def prompts_of(chat):
    return [message.content for message in (await chat.view()).conversation.messages[::2]]


@contextlib.asynccontextmanager
async def slots_taken(r):
    async with await r.start("block") as turn:
        await r.until(events.Delta, turn)
        yield


async def test_a_retry_that_is_stopped_before_it_starts_drops_nothing(tmp_path):
    async with rig(tmp_path, echo, max_concurrent=1) as r:
        chat, ids = await chat_with(r.runtime, "one", "two", "three")
        async with slots_taken(r):
            retry = await chat.retry(ids[0], "edited")
            assert await prompts_of(chat) == ["one", "two", "three"]
            with pytest.raises(whalepod.Busy, match="already waiting"):
                await chat.retry(ids[1])
            await retry.stop()
            assert (await retry.wait()).status == "cancelled"
        assert (await prompts_of(chat), await r.runtime.trash()) == (["one", "two", "three"], [])


async def test_a_retry_starts_ahead_of_queued_prompts_and_so_drops_none_of_them(tmp_path):
    async with rig(tmp_path, echo, max_concurrent=1) as r:
        chat, ids = await chat_with(r.runtime, "one")
        async with slots_taken(r):
            queued = await chat.send("two")
            await chat.retry(ids[0], "edited")
        await queued.wait()
        assert await prompts_of(chat) == ["edited", "two"]


@pytest.mark.parametrize(("between", "left"), [([], ["edited"]), (["new"], ["one", "two", "new", "edited"])])
async def test_a_retry_waits_through_a_restart_and_drops_nothing_once_overtaken(tmp_path, between, left):
    async with simulation(echo) as sim:
        async with runtime_on(sim, tmp_path, max_concurrent=1) as r:
            chat, ids = await chat_with(r.runtime, "one", "two")
            await r.until(events.Delta, await r.start("block"))
            await chat.retry(ids[0], "edited")
        async with runtime_on(sim, tmp_path) as r:
            chat = await r.runtime.conversation(chat.id)
            assert await prompts_of(chat) == ["one", "two"]
            for prompt in between:
                await chat.run(prompt)
            await chat.resume_queue()
            await r.until(events.StreamDone, count=len(between) + 1)
            assert await prompts_of(chat) == left


async def test_what_a_retry_dropped_comes_back_as_a_conversation_of_its_own(tmp_path):
    async with simulation(echo) as sim:
        async with runtime_on(sim, tmp_path) as r:
            chat, ids = await chat_with(r.runtime, "one", "two", "three")
            await (await chat.retry(ids[1], "edited")).wait()
        async with runtime_on(sim, tmp_path) as r:
            (entry,) = await r.runtime.trash()
            assert (entry.rewound_from, entry.conversation.title) == (chat.id, "one")
            restored = await r.runtime.restore(entry.conversation.id)
            await restored.run("four")
            assert "On three." in [message["content"] for message in sim.chats[-1].messages]
            assert await prompts_of(await r.runtime.conversation(chat.id)) == ["one", "edited"]
            await restored.delete()
            assert [each.rewound_from for each in await r.runtime.trash()] == [""]


async def test_a_dropped_turns_changes_can_be_reviewed_and_undone_until_it_is_erased(tmp_path):
    script = {"Write": calling(call("create_file", path="a", content="hush\n")), "Other": Reply("Fine.")}
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, approve=yes) as r:
            chat, (first,) = await chat_with(r.runtime, "Write")
            await (await chat.retry(first, "Other")).wait()
        async with runtime_on(sim, tmp_path) as r:
            chat = await r.runtime.conversation(chat.id)
            assert (await chat.undo(first)).reverted == ["./a"]
            prompt, answer = await chat.dropped_changes()
            assert (prompt.content, answer.undone, files_in(r.work)) == ("Write", True, {})
            assert "+hush" in answer.tool_calls[0].changes[0].diff
            await chat.undo(first, redo=True)
            assert files_in(r.work) == {"a": b"hush\n"}
            await r.runtime.empty_trash()
            assert await chat.dropped_changes() == []
    stored = b"".join(files_in(tmp_path / "home").values())
    assert (b"hush" in stored, b"Write" in stored, files_in(tmp_path / "home/undo")) == (False, False, {})


async def test_a_retry_is_refused_until_its_sender_has_seen_another_runtimes_turn(tmp_path):
    async with simulation(echo) as sim, runtime_on(sim, tmp_path) as r, runtime_on(sim, tmp_path) as other:
        chat, ids = await chat_with(r.runtime, "one")
        await eventually(lambda: files_in(tmp_path / "home/history"))
        await (await other.runtime.conversation(chat.id)).run("theirs")
        await chat.run("mine, which hides the gap")
        with pytest.raises(whalepod.Busy, match="made elsewhere"):
            await chat.retry(ids[0])
        assert len(await prompts_of(chat)) == 3
        with pytest.raises(whalepod.Busy, match="made elsewhere"):
            await chat.retry(ids[0], seen=[])
        await (await chat.retry(ids[0])).wait()
        assert await prompts_of(chat) == ["one"]


async def test_a_retry_fails_and_drops_nothing_if_the_trash_cannot_take_the_turns(tmp_path):
    async with rig(tmp_path, echo) as r:
        chat, ids = await chat_with(r.runtime, "one", "two")
        (tmp_path / "home/trash").touch()
        outcome = await (await chat.retry(ids[0], "edited")).wait()
        assert (outcome.status, "No turn was dropped" in outcome.error) == ("error", True)
        assert await prompts_of(chat) == ["one", "two", "edited"]


async def test_a_private_chats_dropped_turns_are_restorable_and_never_stored_or_listed(tmp_path):
    async with rig(tmp_path, echo) as r:
        chat, ids = await chat_with(r.runtime, "one", "two", private=True)
        await (await chat.retry(ids[0])).wait()
        assert await r.runtime.trash() == []
        restored = await r.runtime.restore((await r.until(events.ConversationRewound)).trash_id)
        assert (restored.private, await prompts_of(restored)) == (True, ["one", "two"])
    assert files_in(tmp_path / "home") == {}


@pytest.mark.parametrize("deletes", [True, False])
async def test_a_hosts_store_with_no_trash_methods_is_handed_the_dropped_turns_to_delete(
    tmp_path, monkeypatch, deletes
):
    table, deleted = Table(trio.sleep), {}

    async def delete(row):
        deleted[row.conversation.id] = table.rows.pop(row.conversation.id)

    if deletes:
        monkeypatch.setattr(Row, "delete", delete, raising=False)
    async with rig(tmp_path, echo, store=table) as r:
        chat, ids = await chat_with(r.runtime, "one", "two")
        assert (await (await chat.retry(ids[0], "edited")).wait()).text == "On edited."
        assert [each.id for each in (await r.runtime.history()).summaries] == [chat.id]
        assert (b"On two." in deleted.get(r.heard(events.ConversationRewound)[0].trash_id, b"")) == deletes
        with pytest.raises(whalepod.InvalidInput, match="cannot list or erase"):
            await r.runtime.empty_trash()
