"""An isolated session, in an editor that has a terminal and open files."""

import asyncio
import contextlib
import json

import psutil
from acp import schema

from tests.bridge.acp.test_agent import on_asyncio
from tests.support.acp import editor_on
from tests.support.repository import own_home, repository
from tests.support.simulation import Reply, call, simulation_in_thread

__all__ = ["own_home"]

SCRIPT = [Reply(calls=[call("edit_file", path="a.txt", search="old", replace="new")]), Reply("Changed.")]


@contextlib.asynccontextmanager
async def with_unmerged_work(tmp_path, **capabilities):
    repository(tmp_path / "work", {"a.txt": "old\n"})
    with simulation_in_thread(SCRIPT) as sim:
        async with editor_on(sim, tmp_path, **capabilities) as editor, asyncio.timeout(60):
            session = await editor.new()
            await editor.agent.set_config_option("checkout", session, "isolated")
            editor.answers.append("allow")
            await editor.say(session, "Change it")
            yield editor, session, sim


@on_asyncio
async def test_a_check_runs_in_the_editors_terminal(tmp_path):
    async with with_unmerged_work(tmp_path, terminal=True) as (editor, session, _):
        assert await editor.say(session, "/merge\ngrep new a.txt") == "end_turn"
        assert (editor.work / "a.txt").read_text() == "new\n"
        assert len(editor.terminals) == 1


@on_asyncio
async def test_a_set_up_command_runs_in_the_editors_terminal(tmp_path):
    ran = tmp_path / "ran"
    settings = {"sandbox": "off", "checkoutSetup": {str(tmp_path / "work"): f"echo > '{ran}'"}}
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/settings.json").write_text(json.dumps(settings))
    async with with_unmerged_work(tmp_path, terminal=True) as (editor, _, _):
        assert ran.exists(), editor.text()


@on_asyncio
async def test_a_merge_leaves_a_file_with_unsaved_text_alone(tmp_path):
    async with with_unmerged_work(tmp_path, fs={"readTextFile": True}) as (editor, session, _):
        editor.buffers[str(path := editor.work / "a.txt")] = "old, and being typed in\n"
        await editor.say(session, "/merge")
        assert path.read_text() == "old\n"
        await editor.until(lambda: "unsaved" in editor.text())

        editor.buffers[str(path)] = "old\n"
        await editor.say(session, "/merge")
        assert path.read_text() == "new\n"


@on_asyncio
async def test_a_cancel_ends_a_check_and_the_merge_behind_it(tmp_path):
    pid = tmp_path / "pid"
    async with with_unmerged_work(tmp_path) as (editor, session, _):
        prompts = [f"/merge echo $$ > '{pid}'; sleep 600", "/merge"]
        merges = asyncio.gather(*(editor.say(session, each) for each in prompts))
        await editor.until(lambda: pid.exists() and pid.read_text())
        await editor.agent.cancel(session)
        assert await merges == ["cancelled", "cancelled"]
        assert not psutil.pid_exists(int(pid.read_text()))
        assert (editor.work / "a.txt").read_text() == "old\n"


@on_asyncio
async def test_a_link_into_the_workspace_attaches_the_sessions_own_version(tmp_path):
    async with with_unmerged_work(tmp_path) as (editor, session, sim):
        (editor.work / "later.txt").write_text("only in the workspace\n")
        own, later = (
            schema.ResourceContentBlock(name=name, uri=(editor.work / name).as_uri())
            for name in ("a.txt", "later.txt")
        )
        await editor.say(session, "Compare", own, later)
        assert f"Compare ./a.txt {later.uri}" in sim.chats[-1].raw.decode()
