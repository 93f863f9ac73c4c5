"""A home folder that 0.1.0 wrote opens whole.

`fixtures/home` is as that version left it when it was killed in mid-turn, but for the workspace's path and
the hash of that path, which are `/WORK` and `REVISION`.
"""

import json
import re
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path

import pytest

import whalepod
from tests.support.simulation import Reply, call, simulation
from whalepod import ports

HOME = Path(__file__).parent / "fixtures/home"
FILES = {"a.py": "x = '鲸'\n", "src/b.py": "y = 2\n", "made.txt": "made\n", "stamp": "", "cut.txt": "cut\n"}
STORED = {
    conversation["title"]: conversation
    for conversation in (json.loads(file.read_bytes()) for file in sorted(HOME.glob("*/*.json")))
}


@pytest.fixture(autouse=True)
def work(tmp_path):
    work = tmp_path.resolve() / "work"
    (work / "src").mkdir(parents=True)
    for name, text in FILES.items():
        (work / name).write_bytes(text.encode())
        (work / name).chmod(0o644)
    revision = sha256(work.as_uri().encode()).hexdigest()[:24]
    for file in filter(Path.is_file, HOME.rglob("*")):
        data = file.read_bytes().replace(b"file:///WORK", work.as_uri().encode())
        data = re.sub(rb'"/WORK/(.*?)"', lambda at: json.dumps(str(work / at[1].decode())).encode(), data)
        copy = tmp_path / "home" / file.relative_to(HOME)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data.replace(b"REVISION", revision.encode()))
    return work


@asynccontextmanager
async def opened(work, script=(), **options):
    async with (
        simulation(script) as sim,
        whalepod.open_runtime(
            work, home=work.parent / "home", base_url=sim.url, api_key=sim.key, **options
        ) as runtime,
    ):
        yield runtime, sim


async def chat_of(runtime, title):
    return await runtime.conversation(STORED[title]["id"])


def turns_of(title):
    return [message["generationId"] for message in STORED[title]["messages"][::2]]


def differences(stored, shown, at=""):
    """Where `shown` lacks something of `stored`. It may have more."""
    if isinstance(stored, dict):
        return [
            difference
            for name, value in stored.items()
            for difference in differences(value, shown.get(name), f"{at}.{name}")
        ]
    if isinstance(stored, list) and len(stored) == len(shown):
        return [each for pair in zip(stored, shown, strict=True) for each in differences(*pair, at)]
    return [] if stored == shown else [at]


async def test_the_list_and_the_settings(work):
    async with opened(work) as (runtime, _):
        listing = await runtime.history()
        titles = [summary.title for summary in listing.summaries]
        assert sorted(titles) == ["Attachments", "Changes", "Compacted", "Fork", "Killed", "Undone"]
        assert listing.problems == []
        saved = json.loads((HOME / "settings.json").read_bytes())
        assert differences(saved, json.loads(ports.encode(runtime.settings))) == []


@pytest.mark.parametrize("title", STORED)
async def test_a_conversation_goes_on_and_keeps_all_that_it_had(work, title):
    stored = STORED[title]["messages"]
    async with opened(work, Reply("Still here.")) as (runtime, sim):
        if title == "Trashed":
            assert len(await runtime.trash()) == 1
            await runtime.restore(STORED[title]["id"])
        assert (await (await chat_of(runtime, title)).run("And now?")).text == "Still here."
    sent = json.dumps(sim.chats[0].messages)
    assert ("They spoke of krill." if title == "Compacted" else stored[0]["content"]) in sent

    async with opened(work) as (runtime, _):
        chat = await chat_of(runtime, title)
        exported = json.loads((await chat.export("json"))[1])["messages"][: len(stored)]
        viewed = (await chat.view()).conversation.messages[: len(stored)]
    # An export has a change's hunks, and the view has its text too.
    assert set(differences(stored, exported)) <= {".toolCalls.changes.diff"}
    diffs = [
        change.get("diff", "")
        for message in stored
        for each in message["toolCalls"]
        for change in each.get("changes", ())
    ]
    decoded = ports.decode(json.dumps(STORED[title]), ports.Conversation).messages
    for messages in (viewed, decoded):
        calls = [each for message in messages for each in message.tool_calls]
        assert [change.diff for each in calls for change in each.changes] == diffs


async def test_the_killed_turn_is_interrupted_and_its_queued_prompt_is_held(work):
    async with opened(work) as (runtime, sim):
        chat = await chat_of(runtime, "Killed")
        conversation = (await chat.view()).conversation
        cut = conversation.messages[-1]
        assert (cut.generation_status, cut.content) == ("interrupted", "Half an ")
        assert [(prompt.text, prompt.held) for prompt in conversation.queue] == [("Queued behind", True)]
        assert (await chat.undo(cut.generation_id)).reverted == ["./cut.txt"]
        await chat.resume_queue()
        await sim.until(lambda: sim.chats)
    assert sim.chats[0].prompt == "Queued behind"
    assert not (work / "cut.txt").exists()


async def test_edits_and_commands_are_undone_and_redone(work):
    edits, command, _ = turns_of("Changes")
    async with opened(work) as (runtime, _):
        chat = await chat_of(runtime, "Changes")
        changed = {change.path for change in await chat.changes()}
        assert changed == {"./a.py", "./src/b.py", "./made.txt", "./old.txt", "./stamp"}
        assert sorted((await chat.undo(command)).by_command) == ["./made.txt", "./old.txt"]
        assert (await chat.undo(edits)).conflicts == []
        assert sorted(each.name for each in work.iterdir()) == ["a.py", "cut.txt", "old.txt", "stamp"]
        assert [(work / name).read_bytes() for name in ("a.py", "old.txt")] == [b"x = 1\n", b"old\r\n"]
        for turn in (edits, command):
            await chat.undo(turn, redo=True)
        assert {name: (work / name).read_bytes().decode() for name in FILES} == FILES
        assert not (work / "old.txt").exists()

        await (await chat_of(runtime, "Undone")).undo(*turns_of("Undone"), redo=True)
        assert (work / "regret.txt").read_bytes() == b"oops\n"


async def test_the_rules_cover_what_they_did_and_no_more(work):
    commands = ["touch stamp", "echo made > made.txt; rm old.txt", "touch other"]
    calls = [call("run_terminal_command", command=command) for command in commands]
    calls += [
        call("edit_file", path="src/b.py", search="2", replace="3"),
        call("delete_file", path="cut.txt"),
    ]
    asked = []

    async def refuse(request):
        asked.append(request.arguments.get("command", request.tool))
        return False

    async with opened(work, {"Again": [Reply(calls=calls)]}, approve=refuse) as (runtime, _):
        await (await chat_of(runtime, "Changes")).run("Again")
        assert asked == ["touch other", "delete_file"]
        asked.clear()
        await (await runtime.new_conversation()).run("Again")
        assert asked[:2] == commands[1:]


async def test_the_attachments_reach_the_model_again(work):
    async with opened(work) as (runtime, sim):
        await (await chat_of(runtime, "Attachments")).run("And now?")
        uploads = list(sim.files.uploads)
    [image] = HOME.glob("attachments/images/*")
    assert [upload["bytes"] for upload in uploads] == [image.stat().st_size]
    sent = json.dumps(sim.chats[0].messages)
    assert all(each in sent for each in (uploads[0]["id"], "Whales sing."))
