"""The sandbox as a model and a user meet it: what asks, what waits, how each command runs, and why not."""

import json
import os
import shutil
import socket
import urllib.request
from pathlib import Path

import pytest
import trio

import whalepod
from tests.runtime.commands.test_visible import Window
from tests.runtime.sandbox.conftest import User
from tests.runtime.sandbox.test_both_kinds import EVERYDAY
from tests.support.api import shell
from tests.support.deepseek import Vault
from tests.support.harness import eventually, rig, workspace_in, yes
from tests.support.prerequisites import need
from tests.support.simulation import Reply, call
from whalepod.commands.visible import VisibleTerminal
from whalepod.system.sandbox import trial
from whalepod_protocol import events

# It tells the three apart: by what it leaves, and by whether it sees a file of the user's.
PROBE = "echo made > made; cat ~/letter"
EITHER_KIND = pytest.mark.parametrize("read_only", [True, False], ids=["read-only", "confined"])


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, bwrap):
    user = User(tmp_path, None)
    user.environment["PATH"] += f":{Path(bwrap).parent}"
    user.work = workspace_in(tmp_path)
    user.write({"~/letter": "Dear diary"})
    for name, value in user.environment.items():
        monkeypatch.setenv(name, value)
    return user


def in_turn(*calls):
    return [Reply(calls=[each]) for each in calls]


def with_host(**parts):
    return {"host": whalepod.Host(secrets=Vault(), **parts)}


def how_it_ran(r):
    (said,) = [each.access for each in r.heard(events.ToolCallMoved) if each.status == "running"]
    seen = {(False, False): "read_only", (True, False): "confined", (True, True): "full"}
    assert said == seen[(r.work / "made").exists(), "Dear diary" in r.results[0].result]
    return said


def offers(request):
    (spec,) = [t["function"] for t in json.loads(request.raw)["tools"] if "terminal" in t["function"]["name"]]
    offered = "readOnly" in spec["parameters"]["properties"]
    assert offered == ("readOnly" in request.messages[0]["content"]) == ("unconfined" in str(spec))
    return offered


def notices(r):
    return [each.notice.text for each in r.heard(events.NoticeAdded) if "sandbox" in each.notice.code]


@pytest.mark.parametrize(
    ("options", "arguments", "asks", "access"),
    [
        ({"mode": "plan"}, {"readOnly": True}, False, "read_only"),
        ({"mode": "default"}, {"readOnly": True}, False, "read_only"),
        ({"mode": "full-access"}, {"readOnly": True, "unconfined": True}, False, "read_only"),
        ({"mode": "default"}, {}, True, "full"),
        ({"mode": "auto-approve"}, {}, False, "confined"),
        ({"mode": "auto-approve"}, {"unconfined": True}, True, "full"),
        ({"mode": "full-access"}, {}, False, "full"),
        ({"mode": "full-access"}, {"unconfined": True}, False, "full"),
        ({"mode": "default", "sandbox": "off"}, {"readOnly": True}, True, "full"),
        ({"mode": "auto-approve", "sandbox": "off"}, {}, False, "full"),
    ],
    ids=str,
)
@pytest.mark.parametrize("tool", ["run_terminal_command", "start_job"])
async def test_who_allowed_it_decides_how_it_runs(tmp_path, tool, options, arguments, asks, access):
    async with rig(tmp_path, in_turn(call(tool, command=PROBE, **arguments)), approve=yes, **options) as r:
        await (turn := await r.start()).wait()
        if tool == "start_job":  # On a busy machine it may outlast the first report.
            await eventually(lambda: not r.runtime.jobs()[0].running)
            (job,) = r.runtime._core.processes.jobs_of(turn.chat.id).values()
            assert ("Dear diary" in job.screen.text()) == (access == "full")
            assert (r.work / "made").exists() == (access != "read_only")
        else:
            assert how_it_ran(r) == access
    assert bool(r.heard(events.ConfirmationRequired)) == asks
    assert offers(r.sim.chats[0]) == ("sandbox" not in options)
    assert access != "read_only" or r.sim.requests == r.sim.chats
    assert list((tmp_path / "home").glob("sandbox/*")) == notices(r) == []


@pytest.mark.parametrize(("unconfined", "access"), [(False, "confined"), (True, "full")])
async def test_leading_words_cover_a_command_only_confined(tmp_path, user, unconfined, access):
    user.write({"~/bin/probe": f"#!/bin/sh\n{PROBE}"})
    os.environ["PATH"] += f":{user.home}/bin"
    script = in_turn(shell("probe this", unconfined=unconfined))
    async with rig(tmp_path, script, approve=yes, allow=["probe"]) as r:
        await r.run()
    assert (how_it_ran(r), bool(r.heard(events.ConfirmationRequired))) == (access, unconfined)


async def test_the_question_about_lifting_it_says_so_and_counts_as_elevated(tmp_path):
    async with rig(tmp_path, in_turn(shell("true", unconfined=True)), mode="auto-approve", approve=yes) as r:
        await r.run()
    (question,) = r.heard(events.ConfirmationRequired)[0].tool_calls
    assert (question.risk, "outside the sandbox" in question.preview.note) == ("elevated", True)


async def test_an_untrusted_folder_runs_nothing(tmp_path):
    async with rig(tmp_path, in_turn(shell("true", readOnly=True)), **with_host(trusted=False)) as r:
        await r.run()
    assert (r.results[0].status, r.heard(events.ToolCallMoved)) == ("rejected", [])


async def test_a_read_only_command_waits_for_no_lock_and_holds_none(tmp_path):
    script = {
        "Hold": in_turn(shell("echo holding; sleep 600")),
        "Look": in_turn(shell("echo looking; sleep 600", readOnly=True)),
        "Write": in_turn(call("create_file", path="a", content="")),
    }
    async with rig(tmp_path, script, approve=yes) as r:
        await r.until(events.ToolOutput, holder := await r.start("Hold"))
        await r.until(events.ToolOutput, looker := await r.start("Look"))
        await holder.stop()
        await r.run("Write")
        assert (r.work / "a").exists()
        await looker.stop()
        assert (await r.until(events.ToolCallResult, looker)).status == "cancelled"
    assert list((tmp_path / "home").glob("sandbox/*")) == []


async def test_the_model_hears_what_was_thrown_away_and_why_it_failed_and_may_try_again(tmp_path, user):
    user.commit({".gitignore": "*.log", ".env": "A=1", "kept": ""})
    attempt = shell("rm kept; touch new run.log; cat .env", readOnly=True)
    async with rig(tmp_path, in_turn(attempt, attempt)) as r:
        await (turn := await r.start()).wait()
        stored = (await turn.chat.view()).conversation.messages[1].tool_calls
    assert [(each.status, each.access, each.changes) for each in stored] == [("error", "read_only", ())] * 2
    assert "thrown away: ./kept (deleted), ./new (created). To keep them" in stored[0].result
    assert "The sandbox is the likely cause: .env is hidden" in stored[0].result


@EITHER_KIND
async def test_secret_variables_stay_outside(tmp_path, monkeypatch, read_only):
    monkeypatch.setenv("SHOP_PASSWORD", "correct horse battery")
    monkeypatch.setenv("SHOP_DATABASE", "postgres://shop:x7Kq93bd01@db/shop")
    monkeypatch.setenv("SHOP_NAME", "Shop")
    script = in_turn(shell("echo ${!SHOP_*}", readOnly=read_only))
    async with rig(tmp_path, script, mode="auto-approve") as r:
        await r.run()
    assert r.results[0].result == "Exit code 0.\nSHOP_NAME"


async def test_a_conversation_keeps_its_temporary_folder_to_itself_until_it_is_deleted(tmp_path):
    read = shell("cat $TMPDIR/note", readOnly=True)
    script = {"First": in_turn(shell("echo mine > $TMPDIR/note"), read), "Second": in_turn(read)}
    async with rig(tmp_path, script, mode="auto-approve") as r:
        await (first := await r.start("First")).wait()
        await r.run("Second")
        assert [each.status for each in r.results] == ["completed", "completed", "error"]
        assert list(tmp_path.glob("home/sandbox/*/*/note"))
        await first.chat.delete()
        assert not list(tmp_path.glob("home/sandbox/*/*/note"))


async def test_one_that_writes_past_the_bound_is_ended(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=4 * 2**20))
    async with rig(tmp_path, in_turn(shell("head -c 3M /dev/zero > a; sleep 600", readOnly=True))) as r:
        await r.run()
    assert (r.results[0].status, "bound of 2 MiB" in r.results[0].result) == ("error", True)


@EITHER_KIND
async def test_a_visible_terminal_follows_the_same_policy(tmp_path, read_only):
    window = Window()
    script = in_turn(shell(f"echo $FROM_PROFILE; {PROBE}", readOnly=read_only))
    host = with_host(terminal=VisibleTerminal(window.open))
    async with rig(tmp_path, script, mode="auto-approve", **host) as r:
        await r.run()
    assert how_it_ran(r) == ("read_only" if read_only else "confined")
    assert b"yes\r\n" in window.drawn


async def test_a_hosts_own_terminal_has_none(tmp_path):
    given = []

    class Terminal:
        async def run(self, command, on_output):
            given.append(command.enclose)
            return 0

    script = in_turn(shell("true", readOnly=True))
    async with rig(tmp_path, script, approve=yes, **with_host(terminal=Terminal())) as r:
        await r.run()
        assert "terminal of its own" in await r.runtime.check_sandbox()
    assert (offers(r.sim.chats[0]), len(r.heard(events.ConfirmationRequired)), given) == (False, 1, [None])


async def test_a_failure_that_a_pipe_hides_is_explained_and_so_is_a_part_of_a_repository(tmp_path, user):
    user.do("git init -q ../project")
    script = in_turn(shell("cat ~/letter | tail", readOnly=True), shell("git status", readOnly=True))
    async with rig(tmp_path / "project", script) as r:
        await r.run()
    assert "letter is outside the workspace" in r.results[0].result
    assert ["Git saw no unstaged change" in each.result for each in r.results] == [False, True]


async def test_a_blocked_one_is_diagnosed_once_and_commands_ask_until_it_works(tmp_path, user, monkeypatch):
    user.write({"~/blocked": "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1"})
    script = in_turn(shell(PROBE, readOnly=True))
    with monkeypatch.context() as blocking:
        blocking.setattr(trial, "system_program", {"bwrap": str(user.home / "blocked")}.get)
        async with rig(tmp_path, script, approve=yes) as r:
            await r.run()
            # It was offered before the trial, so both the user and the model are told.
            (asked,) = r.heard(events.ConfirmationRequired)
            assert "what it writes is kept" in asked.tool_calls[0].preview.note
            assert ("what it writes is kept" in r.results[0].result, how_it_ran(r)) == (True, "full")
            await r.run()
            (diagnosis,) = notices(r)
            assert "No permissions" in diagnosis
            assert await r.runtime.check_sandbox() in diagnosis
        async with rig(tmp_path, script, approve=yes) as r:
            await r.run()
        assert (offers(r.sim.chats[0]), notices(r), how_it_ran(r)) == (False, [], "full")
        assert r.heard(events.ConfirmationRequired)
    async with rig(tmp_path) as r:
        assert await r.runtime.check_sandbox() is None
    async with rig(tmp_path) as r:
        await r.run()
    assert offers(r.sim.chats[0])


@EITHER_KIND
async def test_everyday_work_with_toolchains_in_the_home_folder(tmp_path, user, read_only):
    node, npm = (Path(need(shutil.which(name), "Node.js")).resolve() for name in ("node", "npm"))
    user.write({"package.json": '{"scripts": {"test": "node -p 6*7"}}'})
    (programs := user.home / ".nvm/versions/node/v1/bin").mkdir(parents=True)
    (programs / "node").symlink_to(node)
    (programs / "npm").symlink_to(npm)
    os.environ["PATH"] = f"{programs}:{os.environ['PATH']}"
    line = f"set -e; npm -s test; rm $(mktemp); python - <<'END' 2>/dev/null\n{EVERYDAY}\nEND"
    async with rig(tmp_path, in_turn(shell(line, readOnly=read_only)), mode="auto-approve") as r:
        await r.run()
    assert r.results[0].result == f"Exit code 0.\n42\nuser {os.getuid()}"


@pytest.mark.parametrize("linked", [False, True], ids=["a repository", "a linked worktree"])
async def test_git_looks_read_only_and_commits_confined(tmp_path, user, linked):
    if linked:
        work, user.work = user.work, user.home / "main"
    user.commit({".env": "A=1", "a": "1\n"})
    if linked:
        user.do(f"git worktree add -q '{work}'")
        user.work = work
    user.write({".env": "A=2", "a": "2\n"})
    script = in_turn(
        shell("git status -s; git diff --name-only", readOnly=True), shell("git add . && git commit -qm Two")
    )
    async with rig(tmp_path, script, mode="auto-approve") as r:
        await r.run()
    assert [each.result for each in r.results] == ["Exit code 0.\n M a\na", "Exit code 0.\n(no output)"]
    assert user.do("git status -s; git ls-files; git log -1 --format=%s") == ".env\na\nTwo\n"


async def test_a_confined_server_is_reached_by_the_user_and_the_next_command(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}/page"
    fetch = f"import urllib.request as r; print(r.urlopen('{url}').read())"
    script = {
        "Serve": in_turn(call("start_job", command=f"python -m http.server -b 127.0.0.1 {port}")),
        "Fetch": in_turn(shell(f'python -c "{fetch}"'), shell(f'python -c "{fetch}"', readOnly=True)),
    }
    async with rig(tmp_path, script, {"page": "hello"}, mode="auto-approve") as r:
        await (turn := await r.start("Serve")).wait()
        (job,) = r.runtime._core.processes.jobs_of(turn.chat.id).values()
        await eventually(lambda: "Serving" in job.screen.text())
        assert await trio.to_thread.run_sync(lambda: urllib.request.urlopen(url).read()) == b"hello"
        await r.run("Fetch")
    assert [each.access for each in r.heard(events.ToolCallMoved)] == ["confined", "confined", "read_only"]
    assert "hello" in r.results[1].result
    assert "there is no network" in r.results[2].result
