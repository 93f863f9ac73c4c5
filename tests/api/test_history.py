"""Damaged files, a full disk, a huge conversation, and two processes on one store."""

import json
import shutil
import sys

import psutil
import pytest
import trio

from tests.support.api import calling, files_in, ids, load, results, run_json, served, turn
from tests.support.harness import eventually, runtime_on, workspace_in
from tests.support.simulation import Reply, call, simulation
from whalepod.storage import history_file


def contents(conversation):
    return [message["content"] for message in conversation["messages"]]


async def test_a_history_and_a_checkpoint_that_lose_their_last_bytes_open_and_go_on(tmp_path):
    workspace_in(tmp_path, {"a": "1"})
    home, gate = tmp_path / "home", trio.Event()
    script = {
        "Read": calling(call("read_file", path="a")),
        "Slow": Reply(["kept ", "torn ", "never"], pace=2, gate=gate, after=2),
        "Next": Reply("Fine."),
    }
    async with simulation(script) as sim:
        async with served(sim, tmp_path) as (process, client):
            cut, whole = [(await turn(client, "Read"))["conversationId"] for _ in range(2)]
            sent = sim.chats[1].messages
            crashed = (await client.prompt("Slow"))["conversationId"]
            checkpoint = home / "checkpoints" / f"{crashed}.jsonl"
            await eventually(lambda: b"torn" in checkpoint.read_bytes())
            await eventually(lambda: len(files_in(home / "checkpoints")) == 1)
            process.kill()
        for path in (checkpoint, history := home / "history" / f"{cut}.json"):
            path.write_bytes(path.read_bytes()[:-7])
        damaged = history.read_bytes()

        async with served(sim, tmp_path) as (_, client):
            listing = await client.ask("getHistory")
            assert {each["id"] for each in listing["conversations"]} == {cut, whole, crashed}
            assert (len(listing["problems"]), [*files_in(home / "damaged").values()]) == (1, [damaged])
            for each in (cut, whole):
                assert contents(await load(client, each)) == ["Read", "Finished."]
            prompt, answer = (await load(client, crashed))["messages"]
            assert (prompt["content"], answer["generationStatus"]) == ("Slow", "interrupted")
            assert "torn" not in answer["content"]
            for each in (crashed, cut):
                assert (await turn(client, "Next", conversationId=each))["status"] == "completed"
            assert sim.chats[-1].messages[: len(sent)] == sent


async def test_a_shutdown_tells_the_client_and_a_draft_that_is_sent_again_runs_once(tmp_path):
    workspace_in(tmp_path)
    script = {"Slow": Reply("Never ends.", gate=trio.Event(), after=1), "Later": Reply("Now.")}
    async with simulation(script) as sim:
        async with served(sim, tmp_path) as (process, client):
            accepted = await client.prompt("Slow")
            draft = {"clientRequestId": "d", "text": "Later", "conversationId": accepted["conversationId"]}
            await client.ask("sendMessage", **draft)
            await client.until("streamTimelineDelta")
            process.terminate()
            assert ((await client.ending(accepted))["status"], await process.wait()) == ("interrupted", 0)
        async with served(sim, tmp_path) as (_, client):
            (drafts,) = (await client.ask("getGenerationSnapshot"))["recoveredDrafts"]
            assert [each["clientRequestId"] for each in drafts["messages"]] == ["d"]
            for _ in range(2):
                await client.ask("sendMessage", **draft)
                await client.until("streamDone")
            assert contents(await load(client, drafts["conversationId"])) == [
                "Slow",
                "Never",
                "Later",
                "Now.",
            ]


async def test_a_conversation_that_lost_a_whole_answer_can_go_on_retry_and_fork(tmp_path):
    async with simulation(Reply("Fine.")) as sim:
        async with runtime_on(sim, tmp_path) as r:
            await (first := await r.start("One")).wait()
        path = tmp_path / "home/history" / f"{first.chat.id}.json"
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:2]))
        async with runtime_on(sim, tmp_path) as r:
            chat = await r.runtime.conversation(first.chat.id)
            assert (
                await (await (await chat.fork()).continue_turn(first.generation_id)).wait()
            ).text == "Fine."
            assert sim.chats[-1].turns[0][0] == "One"
            assert (await (await chat.retry(first.generation_id)).wait()).text == "Fine."
            assert [each.content for each in (await chat.view()).conversation.messages] == ["One", "Fine."]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's writes")
async def test_a_full_disk_refuses_prompts_and_changes_and_loses_nothing_once_there_is_room(tmp_path):
    work, home, gate = workspace_in(tmp_path), tmp_path / "home", trio.Event()
    write = Reply(calls=[call("create_file", path="new", content="1")], gate=gate)
    script = {"One": Reply("Stored."), "Two": [write, Reply("Could not.")], "Three": Reply("Again.")}
    async with simulation(script) as sim:
        async with served(sim, tmp_path) as (process, client):
            chat = (await turn(client, "One"))["conversationId"]
            await eventually(lambda: not files_in(home / "checkpoints"))
            old = files_in(home / "history")
            accepted = await client.prompt("Two", conversationId=chat)
            await sim.until(lambda: sim.active)
            # The kernel refuses to let a file grow past this. Our lock's ticket and `new` would fit.
            limits = psutil.Process(process.pid).rlimit
            unlimited = limits(psutil.RLIMIT_FSIZE)
            await eventually(lambda: b'"told"' in b"".join(files_in(home / "checkpoints").values()))
            size = (home / "checkpoints" / f"{chat}.jsonl").stat().st_size
            limits(psutil.RLIMIT_FSIZE, (size, unlimited[1]))
            gate.set()

            ending = await client.ending(accepted)
            assert (ending["status"], ending["saved"]) == ("completed", False)
            ((status, text),) = results(client.frames)
            assert (status, "Could not save" in text, files_in(work)) == ("error", True, {})
            for fields in ({"conversationId": chat}, {}):
                refusal = await client.ask("sendMessage", clientRequestId="no", text="x" * size, **fields)
                assert (refusal["type"], "Could not save" in refusal["error"]) == ("requestRejected", True)
            assert contents(await load(client, chat)) == ["One", "Stored.", "Two", "Could not."]
            assert files_in(home / "history") == old

            limits(psutil.RLIMIT_FSIZE, unlimited)
            await client.until("saveStateChanged", saved=True)
            assert (await turn(client, "Three", conversationId=chat))["saved"]
            assert len(client.matching("streamDone", "streamError")) == 3
            process.kill()
        async with served(sim, tmp_path) as (_, client):
            assert [each["id"] for each in (await client.ask("getHistory"))["conversations"]] == [chat]
            assert contents(await load(client, chat))[2:] == ["Two", "Could not.", "Three", "Again."]


async def test_a_huge_conversation_among_many_is_listed_and_paged_without_being_read(tmp_path):
    folder = tmp_path / "home/history"
    async with simulation(Reply(["x" * 100_000])) as sim:
        async with runtime_on(sim, tmp_path) as r:
            await (first := await r.start()).wait()
        with history_file.reading(folder / f"{first.chat.id}.json") as reader:
            conversation = reader.whole().conversation
        messages, conversation.messages = conversation.messages, conversation.messages[:1]
        history_file.write(folder / "small.json", conversation, 0)
        for number in range(2000):
            shutil.copy(folder / "small.json", folder / f"small{number}.json")
        conversation.messages = messages * 300
        size = history_file.write(folder / "huge.json", conversation, 0).stamp.size

        async with served(sim, tmp_path) as (process, client):
            before = psutil.Process(process.pid).memory_info().rss
            assert len((await client.ask("getHistory"))["conversations"]) == 2003
            last = await client.ask("loadConversation", id="huge")
            earlier = await client.ask("loadConversation", id="huge", before=last["start"])
            assert psutil.Process(process.pid).memory_info().rss - before < size / 3
    assert earlier["start"] + len(earlier["conversation"]["messages"]) == last["start"]
    assert last["start"] + len(last["conversation"]["messages"]) == 600
    assert len(json.dumps(last)) < 2**20


async def test_two_processes_share_a_store_with_one_writer_for_each_conversation(tmp_path):
    workspace_in(tmp_path)
    gate = trio.Event()
    script = {"One": Reply("Held up.", gate=gate, after=1), "Two": Reply("Mine.")}
    async with simulation(script) as sim, served(sim, tmp_path) as (_, first):
        accepted = await first.prompt("One")
        chat = accepted["conversationId"]
        async with served(sim, tmp_path) as (_, second):
            assert (await second.ask("getGenerationSnapshot"))["generations"] == []
            refusal = await second.ask("sendMessage", clientRequestId="r", text="Two", conversationId=chat)
            assert "another window or process" in refusal["error"]
            assert (await second.ask("cancelGeneration", **ids(accepted)))["status"] == "stale"
            assert (await run_json(sim, tmp_path, "--resume", chat, "Two")) == (1, [])
            gate.set()
            assert (await first.ending(accepted))["status"] == "completed"
            assert contents(await load(second, chat)) == ["One", "Held up."]
            await turn(second, "Two", conversationId=chat)
            assert contents(await load(first, chat)) == ["One", "Held up.", "Two", "Mine."]
