"""The API key reaches no child, no client and no file of ours, and the user's own copy is not harmed."""

import json
import subprocess

import trio

from tests.support.api import calling, files_in, ids, results, served, shell, turn
from tests.support.harness import eventually, rig, runtime_on, workspace_in, yes
from tests.support.simulation import Reply, call, simulation

KEY = "sk-0123456789abcdef0123456789abcdef"
CONFIG = f"key = {KEY}\nsize = 1\n"
EDIT = call("edit_file", path="config", search="size = 1", replace="size = 2")


def holding_key(folder):
    return [name for name, data in files_in(folder).items() if KEY.encode() in data]


async def test_a_key_in_the_environment_and_in_files_is_in_no_frame_checkpoint_undo_data_or_log(tmp_path):
    work, home, gate = (
        workspace_in(tmp_path, {"config": CONFIG, "other": CONFIG}),
        tmp_path / "home",
        trio.Event(),
    )
    await trio.run_process(["git", "init", "-q"], cwd=work, stderr=subprocess.DEVNULL)
    home.mkdir()
    in_halves = "head -c 26 other; sleep 0.3; tail -c +27 other; echo more >> other"
    script = [Reply(calls=[shell("env"), EDIT, shell(in_halves)]), Reply("Finished.", gate=gate)]
    async with simulation(script, key=KEY) as sim:
        async with served(sim, tmp_path, "--log", home / "log") as (_, client):
            accepted = await client.prompt("Go")
            await eventually(lambda: b"".join(files_in(home).values()).count(b'"type":"toolCallResult"') == 3)
            assert holding_key(home) == []
            gate.set()
            await client.ending(accepted)
        assert [status for status, _ in results(client.frames)] == ["completed"] * 3
        assert KEY[:12] not in json.dumps(client.frames)
        assert "key = [redacted]" in "".join(each["content"] for each in client.matching("toolCallOutput"))
        assert not any(KEY.encode() in request.raw for request in sim.requests)
        assert holding_key(home) == []
        assert "streamDone" in (home / "log").read_text()
        async with served(sim, tmp_path) as (_, client):
            assert (await client.ask("undoGeneration", **ids(accepted)))["reverted"] == [
                "./config",
                "./other",
            ]
    assert (work / "config").read_text() == (work / "other").read_text() == CONFIG


async def test_a_pasted_key_gets_into_the_users_file_and_into_none_of_ours(tmp_path):
    work = workspace_in(tmp_path)
    script = [
        Reply(reasoning=f"Use {KEY}", calls=[call("create_file", path="config", content=CONFIG)]),
        Reply(calls=[shell(f"echo {KEY} > copy")]),
        Reply(f"I saved {KEY}"),
    ]
    unsure = Reply.json(decision="manual_confirmation")
    async with (
        simulation(script, key=KEY, change_review=unsure) as sim,
        served(sim, tmp_path) as (_, client),
    ):
        accepted = await client.prompt(f"Save {KEY}")
        for count in (1, 2):
            await eventually(lambda n=count: len(client.matching("toolCallConfirmationRequired")) == n)
            assert holding_key(tmp_path / "home") == []
            asked = client.matching("toolCallConfirmationRequired")[-1]["toolCalls"][0]
            await client.ask(
                "executeToolCall",
                **ids(accepted),
                toolCallId=asked["id"],
                action="execute",
                always="workspace",
            )
        await client.ending(accepted)
        assert (await turn(client, "Again", conversationId=accepted["conversationId"]))[
            "status"
        ] == "completed"
    assert sorted(holding_key(work)) == ["config", "copy"]
    assert holding_key(tmp_path / "home") == []


async def test_the_placeholder_is_not_written_back_over_the_key(tmp_path):
    rewrite = call("create_file", path="config", content="key = [redacted]\nsize = 2\n")
    script = calling(call("read_file", path="config"), rewrite)
    async with rig(tmp_path, script, {"config": CONFIG}, simulator={"key": KEY}, approve=yes) as r:
        await r.run()
    assert (r.results[1].status, "API key" in r.results[1].result) == ("error", True)
    assert (r.work / "config").read_text() == CONFIG


async def test_undo_says_when_it_no_longer_has_the_key_that_a_file_held(tmp_path):
    async with simulation(calling(call("delete_file", path="config")), key=KEY) as sim:
        async with runtime_on(sim, tmp_path, {"config": CONFIG}, approve=yes) as r:
            await (done := await r.start()).wait()
        async with runtime_on(sim, tmp_path, api_key="sk-another-key") as r:
            report = await (await r.runtime.conversation(done.chat.id)).undo(done.generation_id)
    assert (report.conflicts, "API key" in report.note, files_in(r.work)) == (["./config"], True, {})


async def test_a_stand_in_key_that_is_an_ordinary_word_damages_no_history(tmp_path):
    async with simulation(Reply("Hello."), key="assistant") as sim:
        async with runtime_on(sim, tmp_path) as r:
            await (done := await r.start()).wait()
        async with runtime_on(sim, tmp_path) as r:
            view = await (await r.runtime.conversation(done.chat.id)).view()
            assert (await r.runtime.history()).problems == []
    assert [message.content for message in view.conversation.messages] == ["Go", "Hello."]


async def test_a_deleted_private_chat_keeps_no_copies_of_files(tmp_path):
    async with rig(tmp_path, calling(EDIT), {"config": CONFIG}, approve=yes) as r:
        turns = []
        for _ in range(2):
            (r.work / "config").write_text(CONFIG)
            turns.append(await (await r.runtime.new_conversation(private=True)).send("Go"))
            await turns[-1].wait()
        await turns[0].chat.delete()
        await turns[0].chat.restore()
        assert [(await each.undo(preview=True)).reverted for each in turns] == [[], ["./config"]]
