"""A turn from prompt to stored answer, through the Python API."""

import json
import sys
from itertools import pairwise

import pytest

import whalepod
from tests.support.deepseek import PNG
from tests.support.harness import rig, runtime_on, yes
from tests.support.simulation import Call, Reply, call, render, simulation
from whalepod_protocol import events


async def test_the_model_reads_edits_runs_and_answers(tmp_path):
    script = [
        Reply(
            reasoning="Look first.",
            calls=[call("search_content", query="a - b"), call("read_file", path="add.py")],
        ),
        Reply(calls=[call("edit_file", path="add.py", search="a - b", replace="a + b")]),
        Reply(
            calls=[
                call(
                    "run_terminal_command",
                    command=f'"{sys.executable}" -B -c "import add; print(add.add(2, 3))"',
                )
            ]
        ),
        Reply("It adds now.", reasoning="Five."),
    ]
    async with rig(tmp_path, script, {"add.py": "def add(a, b):\n    return a - b\n"}, approve=yes) as r:
        turn = await r.start("Fix add")
        outcome = await turn.wait()
        async with turn.events() as stream:
            seen = [event.type async for event in stream]

    assert (outcome.status, outcome.text) == ("completed", "It adds now.")
    assert [change.path for change in outcome.changes] == ["./add.py"]
    assert [result.status for result in r.results] == ["completed"] * 4
    assert "5" in r.results[-1].result
    assert (seen[0], seen[-1]) == ("generationAccepted", "streamDone")
    stored = json.loads((tmp_path / "home/history" / f"{turn.chat.id}.json").read_text())
    kinds = [event["type"] for event in stored["messages"][1]["timeline"]]
    assert kinds == ["reasoning", "tool-group", "tool-group", "tool-group", "reasoning", "content"]
    assert (stored["schemaVersion"], stored["title"]) == (2, "Fix add")


async def test_each_request_extends_the_one_before_across_a_restart(tmp_path):
    script = [
        Reply(reasoning="Think.", calls=[call("read_file", path="a")]),
        Reply("One."),
        Reply("Two."),
        Reply("Three."),
    ]
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, {"a": "x"}) as r:
            turn = await r.start()
            await turn.wait()
            (r.work / "new").write_text("y")
            await (await turn.chat.send("More")).wait()
        async with runtime_on(sim, tmp_path) as r:
            chat = await r.runtime.conversation(turn.chat.id)
            assert (await (await chat.send("And more")).wait()).text == "Three."

    prompts = [render(request) for request in sim.chats]
    assert len(prompts) == 4
    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    assert "Think." in prompts[-1]


async def test_the_first_request_in_an_empty_workspace_is_under_8_kb(tmp_path):
    async with rig(tmp_path) as r:
        await r.run("Hello")
    assert len(r.sim.chats[0].raw) < 8000
    assert {"read_file", "apply_patch", "run_terminal_command", "search_web"} <= set(r.sim.chats[0].tools)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (Call("read_file", "{nope"), "not JSON"),
        (Call("read_file", "[1]"), "one JSON object"),
        (call("read_file"), "'path' is required"),
        (call("read_file", path=[3]), "expected a string"),
        (call("read_file", path="a", lines=3), "Unknown argument 'lines'"),
        (call("read_file", path="../a"), "./"),
        (call("teleport"), "no tool 'teleport'"),
    ],
)
async def test_bad_arguments_go_back_to_the_model(tmp_path, bad, told):
    async with rig(tmp_path, [Reply(calls=[bad]), Reply("Sorry.")]) as r:
        assert (await r.run()).status == "completed"
    assert r.results[0].status == "error"
    assert told in r.sim.chats[1].results[0]


async def test_a_stale_overwrite_fails_and_says_what_changed(tmp_path):
    read = Reply(calls=[call("read_file", path="f")])
    script = {
        "read": [read, Reply("Read.")],
        "edit": [
            read,
            Reply(calls=[call("edit_file", path="f", search="x", replace="changed")]),
            Reply("Edited."),
        ],
        "overwrite": [Reply(calls=[call("create_file", path="f", content="z\n")]), Reply("Tried.")],
    }
    async with rig(tmp_path, script, {"f": "x\ny\n"}, approve=yes) as r:
        slow = await r.start("read")
        await slow.wait()
        await r.run("edit")
        await (await slow.chat.send("overwrite")).wait()
    assert r.results[-1].status == "error"
    assert "+changed" in r.results[-1].result
    assert (r.work / "f").read_text() == "changed\ny\n"


async def test_a_private_chat_goes_on_but_leaves_nothing_on_disk(tmp_path):
    script = [Reply(calls=[call("create_file", path="f", content="hush-hush")]), Reply("One."), Reply("Two.")]
    async with rig(tmp_path, script, approve=yes) as r:
        chat = await r.runtime.new_conversation(private=True)
        await (await chat.send("hush-hush")).wait()
        assert (await (await chat.send("Again")).wait()).text == "Two."
        assert (await r.runtime.history()).summaries == []
    left = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert not [path for path in left if b"hush-hush" in path.read_bytes() or chat.id in path.name]


async def test_the_key_reaches_no_result_and_no_file(tmp_path):
    async with rig(tmp_path, [Reply(calls=[call("read_file", path="notes")]), Reply("Seen.")]) as r:
        (r.work / "notes").write_text(f"key: {r.sim.key}")
        await r.run()
    assert "key: [redacted]" in r.results[0].result
    assert not [
        p for p in (tmp_path / "home").rglob("*") if p.is_file() and r.sim.key.encode() in p.read_bytes()
    ]


async def test_undo_works_after_a_restart_and_the_model_hears_of_it(tmp_path):
    script = [
        Reply(calls=[call("edit_file", path="f", search="old", replace="new")]),
        Reply("Edited."),
        Reply("Noted."),
    ]
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, {"f": "old"}, approve=yes) as r:
            turn = await r.start()
            await turn.wait()
        async with runtime_on(sim, tmp_path) as r:
            chat = await r.runtime.conversation(turn.chat.id)
            assert (await chat.undo(turn.generation_id, preview=True)).reverted == ["./f"]
            assert (r.work / "f").read_text() == "new"
            await chat.undo(turn.generation_id)
            assert (r.work / "f").read_text() == "old"
            assert (await chat.view()).conversation.messages[1].undone
            await (await chat.send("Next")).wait()
            await chat.undo(turn.generation_id, redo=True)
    assert "undid an earlier turn's changes to: ./f" in sim.chats[-1].messages[-1]["content"]
    assert (r.work / "f").read_text() == "new"


async def test_a_moved_workspace_fails_clearly_and_can_be_rebound(tmp_path):
    async with rig(tmp_path) as r:
        turn = await r.start()
        await turn.wait()
        r.work.rename(tmp_path / "moved")
        outcome = await (await turn.chat.send("Again")).wait()
        assert outcome.error_code == "workspace"
        assert "ebind" in outcome.error
        await r.runtime.set_workspace(tmp_path / "moved")
        await turn.chat.rebind()
        assert (await (await turn.chat.send("Now")).wait()).status == "completed"


async def test_a_deleted_conversation_leaves_the_list_and_can_be_restored(tmp_path):
    async with rig(tmp_path, [Reply("word " * 1000, pace=50)]) as r:
        turn = await r.start("Doomed")
        await r.until(events.Delta)
        await turn.chat.delete()
        assert (await turn.wait()).status == "interrupted"
        assert (await r.runtime.history()).summaries == []
        with pytest.raises(whalepod.NotFound):
            await turn.chat.send("Hello?")
        await turn.chat.restore()
        assert [summary.title for summary in (await r.runtime.history()).summaries] == ["Doomed"]


async def test_the_hosts_own_exception_comes_back_unwrapped_and_its_turn_is_stored(tmp_path):
    async with simulation([Reply("word " * 1000, pace=50)]) as sim:
        with pytest.raises(ZeroDivisionError):  # noqa: PT012
            async with runtime_on(sim, tmp_path) as r:
                turn = await r.start()
                await r.until(events.Delta)
                raise ZeroDivisionError
        async with runtime_on(sim, tmp_path) as r:
            answer = (await (await r.runtime.conversation(turn.chat.id)).view()).conversation.messages[1]
    assert turn.outcome.status == answer.generation_status == "interrupted"
    assert answer.content.startswith("word")


async def test_a_private_chat_keeps_its_images_off_the_disk_and_refuses_stored_ones(tmp_path):
    async with rig(tmp_path) as r:
        private, ordinary = await r.runtime.new_conversation(private=True), await r.runtime.new_conversation()
        await (await private.send("Look", attachments=[await private.attach("a.png", PNG)])).wait()
        assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
        with pytest.raises(whalepod.InvalidInput, match="Attach it again"):
            await private.send("Look", attachments=[await ordinary.attach("a.png", PNG)])
    assert not r.sim.files.uploads
