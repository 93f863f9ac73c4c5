"""A window's trust covers its own folders, and no chat from elsewhere."""

import pytest

from tests.support.harness import eventually
from tests.support.mcp_server import Fake
from tests.support.simulation import Reply, call
from tests.vscode.test_editor_ports import lent
from whalepod import WorkspaceError

MAKE = Reply(calls=[call("create_file", path="made.txt", content="made\n")])
JOB = Reply(calls=[call("start_job", command="sleep 600")])
SCRIPT = {"Make": [MAKE, Reply("Over.")], "Serve": [JOB, Reply("Over.")]}


@pytest.mark.parametrize("window", ["another folder", "a folder inside", "no folder"])
async def test_a_chat_from_another_folder_changes_and_starts_nothing(tmp_path, window):
    fake = Fake(tmp_path / "fake")
    async with lent(tmp_path, SCRIPT, {"inner/a": ""}) as (opened, editor):
        opened.runtime.configure(mcp_servers={"fake": fake.entry()})
        chat = await opened.runtime.new_conversation()
        (other := tmp_path / "work-2").mkdir()
        await editor.open(
            *{"another folder": [other], "a folder inside": [opened.work / "inner"]}.get(window, [])
        )
        await chat.run("Make")
        await chat.run("Serve")
        assert [each.status for each in opened.results] == ["rejected", "rejected"]
        assert (opened.runtime.jobs(), fake.pids, (opened.work / "made.txt").exists()) == ([], [], False)


async def test_a_folder_under_a_trusted_one_is_trusted_unless_it_leads_out(tmp_path):
    async with lent(tmp_path, SCRIPT, {"inner/a": ""}) as (opened, _):
        chat = await opened.runtime.new_conversation(workspace=(inner := opened.work / "inner"))
        await chat.run("Make")
        (outside := inner.rename(tmp_path / "outside")).joinpath("made.txt").unlink()
        inner.symlink_to(outside)
        await chat.run("Make")
        assert [each.status for each in opened.results] == ["completed", "rejected"]


@pytest.mark.parametrize("window", ["restricted", "elsewhere"])
async def test_undo_and_redo_wait_for_trust(tmp_path, window):
    async with lent(tmp_path, SCRIPT) as (opened, editor):
        turn = await opened.start("Make")
        await turn.wait()
        for redo in False, True:
            await (editor.open(opened.work, trusted=False) if window == "restricted" else editor.open())
            with pytest.raises(WorkspaceError, match="not trusted"):
                await turn.undo(redo=redo)
            assert (opened.work / "made.txt").exists() != redo
            await editor.open(opened.work)
            assert (await turn.undo(redo=redo)).reverted == ["./made.txt"]


async def test_jobs_and_servers_end_with_the_trust(tmp_path):
    async with lent(tmp_path, SCRIPT) as (opened, editor):
        opened.runtime.configure(mcp_servers={"fake": Fake(tmp_path / "fake").entry()})
        await opened.run("Serve")
        assert [job.running for job in opened.runtime.jobs()] == [True]
        await editor.open(opened.work, trusted=False)
        assert [job.running for job in opened.runtime.jobs()] == [False]
        await eventually(
            lambda: "MCP server" not in [each.kind for each in opened.runtime.statistics().children]
        )
