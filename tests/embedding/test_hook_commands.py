import json

import psutil
import pytest

import whalepod
from tests.support.deepseek import Vault
from tests.support.harness import rig
from tests.support.simulation import Reply, call
from whalepod import InvalidInput, events

WRITE = call("create_file", path="a.txt", content="new\n")


def saving(tmp_path, hooks):
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/settings.json").write_text(json.dumps({"hooks": hooks}))


def group(command, matcher="", **more):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]


def notices(opened):
    return [each.notice.text for each in opened.heard(events.NoticeAdded)]


async def test_each_event_gets_its_facts_and_no_key(tmp_path, monkeypatch):
    log = tmp_path / "log"
    names = "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStop", "Stop"
    saving(tmp_path, {name: group(f"cat >> '{log}'; env > '{log}.env'") for name in names})
    script = {
        "Go": [Reply(calls=[call("subagent", description="Write", prompt="Inner", write=True)])],
        "Inner": [Reply(calls=[WRITE])],
    }
    async with rig(tmp_path, script, mode="full-access") as opened:
        monkeypatch.setenv("A_COPY", opened.sim.key)
        await opened.run(f"Go with {opened.sim.key} $(touch injected)")
    facts = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(each["hook_event_name"], each.get("tool_name"), "agent_id" in each) for each in facts] == [
        ("UserPromptSubmit", None, False),
        ("PreToolUse", "subagent", False),
        ("PreToolUse", "create_file", True),
        ("PostToolUse", "create_file", True),
        ("SubagentStop", None, True),
        ("PostToolUse", "subagent", False),
        ("Stop", None, False),
    ]
    assert facts[3]["tool_input"]["file_path"] == str(opened.work.resolve() / "a.txt")
    assert facts[3]["tool_response"]["changed"] == ["./a.txt"]
    assert opened.sim.key not in log.read_text() + (tmp_path / "log.env").read_text()
    assert [each.name for each in opened.work.iterdir()] == ["a.txt"]


def printing(**answer):
    return f"echo '{json.dumps(answer)}'"


@pytest.mark.parametrize(
    ("command", "matcher", "told"),
    [
        ("echo Not there >&2; exit 2", "create_file", "Not there"),
        ('grep -q \'"tool_name":"Write"\' && exit 2', "Edit|Write", "no reason"),
        (printing(decision="block", reason="No"), "^create_", "No"),
        (printing(hookSpecificOutput={"permissionDecision": "deny"}), "*", "no reason"),
        (printing(hookSpecificOutput={"permissionDecision": "ask"}), "", "no one is there to ask"),
        (printing(hookSpecificOutput={"updatedInput": {"path": "b"}}), "", "does not rewrite"),
        (printing(**{"continue": False, "stopReason": "Enough"}), "", "Enough"),
        ("exit 2", "create", None),
    ],
)
async def test_a_command_can_refuse_a_call_that_it_matches(tmp_path, command, matcher, told):
    saving(tmp_path, {"PreToolUse": group(command, matcher)})
    async with rig(tmp_path, [Reply(calls=[WRITE])], mode="full-access") as opened:
        await opened.run()
    assert (opened.work / "a.txt").exists() == (told is None)
    assert (told or "Created") in opened.results[0].result


async def test_a_command_cannot_allow_a_call(tmp_path):
    saving(tmp_path, {"PreToolUse": group(printing(hookSpecificOutput={"permissionDecision": "allow"}))})
    async with rig(tmp_path, [Reply(calls=[WRITE])]) as opened:
        assert len((await opened.run()).blocked) == 1


async def test_one_that_fails_or_hangs_is_reported_and_ended_and_blocks_nothing(tmp_path):
    hang = group(f"echo $$ > '{tmp_path}/pid'; sleep 600", timeout=1)
    saving(tmp_path, {"PreToolUse": group("no-such-program"), "PostToolUse": hang})
    async with rig(tmp_path, [Reply(calls=[WRITE])], mode="full-access") as opened:
        assert len((await opened.run()).changes) == 1
        assert not any(
            psutil.pid_exists(int(pid)) for file in tmp_path.glob("pid") for pid in file.read_text().split()
        )
    assert "exit code 127" in notices(opened)[0]
    assert "was ended after 1 s" in notices(opened)[1]


async def test_a_formatter_runs_after_each_edit_and_is_undone_with_it(tmp_path):
    saving(tmp_path, {"PostToolUse": group("sort -o a.txt a.txt", "Edit|Write")})
    calls = [
        call("edit_file", path="a.txt", search="a", replace="z"),
        call("edit_file", path="a.txt", search="b\nz", replace="y\nc"),
    ]
    async with rig(tmp_path, [Reply(calls=calls)], {"a.txt": "a\nb\n"}, mode="full-access") as opened:
        turn = await opened.start()
        await turn.wait()
        assert (opened.work / "a.txt").read_text() == "c\ny\n"
        await turn.undo()
    assert (opened.work / "a.txt").read_text() == "a\nb\n"


async def test_a_refused_prompt_never_reaches_the_model_or_a_reviewer(tmp_path):
    saving(tmp_path, {"UserPromptSubmit": group("grep -q Falcon && exit 2; echo It is Tuesday")})
    async with rig(tmp_path, [Reply(calls=[WRITE]), Reply("word " * 3000)], mode="auto-approve") as opened:
        chat = await opened.runtime.new_conversation()
        refused = await chat.send("Project Falcon")
        assert ((await refused.wait()).error_code, opened.sim.requests) == ("prompt_refused", [])
        assert (await (await chat.continue_turn(refused.generation_id)).wait()).changes
        await (await chat.compact()).wait()
        await chat.run("More")
    assert "It is Tuesday" in opened.sim.chats[0].messages[-1]["content"]
    assert not any("Falcon" in str(each.body) for each in opened.sim.requests)


async def test_stop_sends_the_model_back_with_secrets_masked(tmp_path):
    saving(tmp_path, {"Stop": group("grep -q 'active\":true' || { cat .env >&2; exit 2; }")})
    files = {".env": "DB_PASSWORD=kq83hfLw02mZpx71\n"}
    async with rig(tmp_path, [Reply("Early."), Reply("Late.")], files) as opened:
        assert (await opened.run()).text == "Late."
    told = opened.sim.chats[-1].messages[-1]["content"]
    assert "DB_PASSWORD" in told
    assert "kq83hfLw02mZpx71" not in told + str(notices(opened))


@pytest.mark.parametrize("why", ["untrusted", "from the workspace", "inside a hook"])
async def test_when_no_command_runs(tmp_path, monkeypatch, why):
    hooks = {name: group(f"touch '{tmp_path}/ran'") for name in ("UserPromptSubmit", "PreToolUse", "Stop")}
    files = {f"{folder}/settings.json": json.dumps({"hooks": hooks}) for folder in (".", ".whalepod")}
    saving(tmp_path, {} if why == "from the workspace" else hooks)
    if why == "inside a hook":
        monkeypatch.setenv("WHALEPOD_HOOK", "Stop")
    host = whalepod.Host(secrets=Vault(), trusted=why != "untrusted")
    async with rig(tmp_path, [Reply(calls=[call("list_directory", path=".")])], files, host=host) as opened:
        assert (await opened.run()).status == "completed"
    assert not (tmp_path / "ran").exists()
    assert len(notices(opened)) == (why == "untrusted")


async def test_what_will_not_run_is_reported_and_what_is_broken_is_refused(tmp_path):
    saving(
        tmp_path,
        {
            "SessionStart": group("true"),
            "Stop": [{"hooks": [{"type": "prompt"}]}, *group("true", shell="sh")],
        },
    )
    async with rig(tmp_path) as opened:
        problems = await opened.runtime.reload_settings()
        for problem, word in zip(problems, ["SessionStart", "not command", "'shell'"], strict=True):
            assert word in problem
        for wrong in group("true", "("), [{"command": "true"}], "true", group("true", timeout=0), group(5):
            with pytest.raises(InvalidInput, match="hooks"):
                await opened.runtime.save_settings({"hooks": {"Stop": wrong}})
