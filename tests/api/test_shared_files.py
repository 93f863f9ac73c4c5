"""Conversations that work on the same files: whose edits go through, and who is told what."""

import json

import pytest
import trio

from tests.support.harness import eventually, rig, yes
from tests.support.simulation import Reply, call
from whalepod_actors.rules.turns import MAX_EARLIER_PROMPT_LENGTH, MAX_EARLIER_PROMPTS
from whalepod_protocol import events

NAMES = [f"chat{letter}" for letter in "abcdefghijklmnop"]


def edit(search, replace, path="./f.txt", **more):
    return call("edit_file", path=path, search=search, replace=replace, **more)


def patch(diff):
    return call("apply_patch", path="./f.txt", diff=diff)


def command(line):
    return call("run_terminal_command", command=line)


def scripts(**calls):
    return {name: [Reply(calls=[each])] for name, each in calls.items()}


def reviews(r):
    return [json.loads(q.messages[-1]["content"]) for q in r.sim.requests if q.kind == "change_review"]


async def approve(r, turn):
    await turn.approve((await r.until(events.ConfirmationRequired, turn)).tool_calls[0].id)
    await turn.wait()
    return r.heard(events.ToolCallResult, turn)[0]


LINES = "".join(f"{name} = 0\n" for name in NAMES)
WORK = {
    "different lines": (LINES, lambda name: edit(f"{name} = 0", f"{name} = 1"), "{} = 1"),
    "patches": (LINES, lambda name: patch(f"@@\n-{name} = 0\n+{name} = 1\n"), "{} = 1"),
    "one heading": (
        "# News\r\n\r\n# Old\r\n",
        lambda name: edit("# News\n", f"# News\n\n- {name}\n"),
        "- {}",
    ),
}


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize(("mode", "asked", "reviewed"), [("default", 16, 0), ("auto-approve", 0, 16)])
async def test_sixteen_edits_of_one_file_are_each_asked_about_once(tmp_path, work, mode, asked, reviewed):
    before, make, line = WORK[work]
    gate = trio.Event()

    async def agree(_):
        await gate.wait()
        return True

    verdict = json.dumps({"decision": "approve", "risk": "routine", "confidence": "high"})
    options = {"approve": agree, "mode": mode, "simulator": {"change_review": Reply(verdict, gate=gate)}}
    async with rig(tmp_path, scripts(**{n: make(n) for n in NAMES}), max_concurrent=16, **options) as r:
        (r.work / "f.txt").write_bytes(before.encode())
        turns = [await r.start(name) for name in NAMES]
        # All are planned on the same content before any is made.
        await eventually(lambda: len(r.heard(events.ConfirmationRequired)) + len(reviews(r)) == 16)
        gate.set()
        for turn in turns:
            await turn.wait()
    assert [result.status for result in r.results] == ["completed"] * 16
    assert (len(r.heard(events.ConfirmationRequired)), len(reviews(r))) == (asked, reviewed)
    after = (r.work / "f.txt").read_bytes().decode().split("\r\n" if "\r" in before else "\n")
    assert sorted(each for each in after if "chat" in each) == [line.format(name) for name in NAMES]


TEXT = "def f():\n    return 1\n\nx = 1  # one\ny = 1\n"
ELSEWHERE = edit("y = 1", "y = 2")


@pytest.mark.parametrize(
    ("approved", "between"),
    [
        pytest.param(edit("x = 1", "x = 2"), [edit("# one", "# uno")], id="its line changed"),
        pytest.param(edit("x = 1", "x = 2"), [edit("y = 1", "max = 1")], id="its anchor is there twice"),
        pytest.param(edit("x = 1", "x = 2", replaceAll=True), [ELSEWHERE], id="replaceAll"),
        pytest.param(
            edit("return 1", "return 3"),
            [edit("return 1", "return 2"), edit("return 2\n", "return 2\ndef g():\n    return 1\n")],
            id="its anchor is a copy",
        ),
        pytest.param(patch("@@ -1,0 +2,1 @@\n+    pass\n"), [ELSEWHERE], id="a patch with no anchor"),
        pytest.param(patch("@@ -3,1 +3,2 @@\n \n+z\n"), [edit("y = 1", "\ny = 1")], id="a patch by number"),
        pytest.param(call("delete_file", path="./f.txt"), [ELSEWHERE], id="a deletion"),
        pytest.param(edit("x = 1", "x = 2"), [None, ELSEWHERE], id="the user, then a chat"),
        pytest.param(edit("x = 1", "x = 2"), [ELSEWHERE, None], id="a chat, then the user"),
    ],
)
async def test_what_is_not_certainly_the_approved_change_is_stale(tmp_path, approved, between):
    script = scripts(late=approved, **{f"other{n}": each for n, each in enumerate(between) if each})
    async with rig(tmp_path, script, {"f.txt": TEXT}, attended=True) as r:
        file, late = r.work / "f.txt", await r.start("late")
        await r.until(events.ConfirmationRequired)
        for number, other in enumerate(between):
            if other:
                assert (await approve(r, await r.start(f"other{number}"))).status == "completed"
            else:
                file.write_text(file.read_text() + "# typed\n")
        left = file.read_text()
        assert (await approve(r, late)).result.startswith("Stale")
    assert file.read_text() == left


async def test_an_edit_that_went_through_has_its_real_diff_and_is_undone_alone(tmp_path):
    script = scripts(late=edit("y = 1", "y = 2"), other=edit("def f", "import os\ndef f"))
    async with rig(tmp_path, script, {"f.txt": TEXT}, attended=True) as r:
        late = await r.start("late")
        await r.until(events.ConfirmationRequired)
        await approve(r, await r.start("other"))
        result = await approve(r, late)
        assert "at line 6" in result.result
        assert "@@ -3,4 +3,4 @@" in result.changes[0].diff
        assert not result.seen
        await late.undo()
    assert (r.work / "f.txt").read_text() == "import os\n" + TEXT


async def test_a_review_begun_while_streaming_stands_when_another_chat_moves_the_lines(tmp_path):
    gate = trio.Event()
    calls = [edit("y = 1", "y = 2"), call("read_file", path="./f.txt", note="long " * 400)]
    script = {"late": [Reply(calls=calls, gate=gate, after=40)], **scripts(other=edit("def", "#\ndef"))}
    async with rig(tmp_path, script, {"f.txt": TEXT}, mode="auto-approve") as r:
        late = await r.start("late")
        await eventually(lambda: reviews(r))
        await r.run("other")
        assert not r.heard(events.ToolGroupAdded, late)
        gate.set()
        await late.wait()
    assert [review["userRequest"] for review in reviews(r)] == ["late", "other"]
    assert "y = 2" in (r.work / "f.txt").read_text()


async def test_the_reviewer_gets_the_latest_earlier_prompts_and_the_diff_once(tmp_path):
    earlier = [*(f"Wish {n}" for n in range(MAX_EARLIER_PROMPTS)), "Long " * 5000]
    script = {"Wish": [Reply("Hm.")], "Long": [Reply("Hm.")], **scripts(yes=edit("y = 1", "y = 42"))}
    async with rig(tmp_path, script, {"f.txt": TEXT}, mode="auto-approve") as r:
        chat = await r.runtime.new_conversation()
        for prompt in (*earlier, "yes, do it"):
            await chat.run(prompt)
    (review,) = reviews(r)
    assert (review["userRequest"], review["earlierRequests"][:-1]) == ("yes, do it", earlier[1:-1])
    assert len(review["earlierRequests"][-1]) < MAX_EARLIER_PROMPT_LENGTH + 100
    assert str(review).count("y = 42") == 1


async def test_a_failed_command_names_what_others_changed_since_it_looked_and_no_private_title(tmp_path):
    script = scripts(
        passing=command("true"),
        failing=command("false"),
        reading=call("read_file", path="./read"),
        own=edit("0", "1", "./own"),
        Early=edit("0", "1", "./early"),
        Rename=edit("0", "1", "./a"),
        Hush=edit("0", "1", "./b"),
        Known=edit("0", "1", "./read"),
        Build=command("echo 1 > made"),
    )
    async with rig(
        tmp_path, script, dict.fromkeys(["a", "b", "early", "own", "read"], "0"), approve=yes
    ) as r:
        await trio.run_process(["git", "init", "-q"], cwd=r.work)
        chat = await r.runtime.new_conversation()
        await chat.run("own")
        await r.run("Early")
        await chat.run("passing")
        for prompt in ("Rename it", "Known", "Build"):
            await r.run(prompt)
        await (await r.runtime.new_conversation(private=True)).run("Hush hush")
        for prompt in ("reading", "failing", "failing"):
            await chat.run(prompt)
    first, second = (result.result for result in r.results[-2:])
    assert first.splitlines()[3:] == ["- a private chat: ./b", '- "Build": ./made', '- "Rename it": ./a']
    assert second == "Exit code 1.\n(no output)"
