"""The commands that change the workspace's files, when something stands in their way."""

import pytest

from tests.bridge.test_cli import EDIT
from tests.support.harness import workspace_in
from tests.support.repository import repository, shell
from tests.support.simulation import Reply, call, simulation
from tests.support.terminal import ESC, chat

pytestmark = pytest.mark.slow


async def test_esc_stops_an_undo_that_waits_and_not_the_turn_that_it_waits_for(tmp_path):
    work = workspace_in(tmp_path, {"f": "old\n"})
    hold = call("run_terminal_command", command="echo held$((1+1)); until [ -e go ]; do sleep 0.02; done")
    async with (
        simulation({"Edit": EDIT, "Hold": [Reply(calls=[hold]), Reply("Released.")]}) as sim,
        chat(sim, tmp_path, "--mode", "full-access", "Edit") as tty,
    ):
        await tty.sees("Changed.")
        await tty.enter("/new Hold", then="held2")
        await tty.enter("/chats 1", then="── 1")
        await tty.enter("/undo", then="Waiting for the write lock")
        await tty.sees("Esc stops")
        await tty.type(ESC)
        await tty.sees("no file has changed")
        (work / "go").touch()
        await tty.enter("/chats 2", then="Released.")
    assert (work / "f").read_text() == "new\n"


async def test_a_conflict_is_resolved_by_update_and_lands_as_a_commit(tmp_path):
    work = repository(tmp_path / "work", {"f": "old\n"})
    mend = Reply(calls=[call("run_terminal_command", command="echo both > f")])
    async with (
        simulation({"Edit": EDIT, "Resolve the conflicts": [mend, Reply("Mended.")]}) as sim,
        chat(sim, tmp_path, "--mode", "full-access", "--isolated", "Edit", rows=60) as tty,
    ):
        await tty.sees("isolated +1 -1")
        shell(work, "echo mine > f; git commit -qam Mine")
        await tty.enter("/merge --commit", then="/update has this chat resolve them.")
        await tty.enter("/update", then="Mended.")
        assert tty.text.index("Updated 1 file") < tty.text.index("Resolve the conflicts")
        assert ("CONFLICT" in tty.text, "```" in tty.text) == (False, False)
        await tty.enter("/merge --commit grep both f", then="Merged 1 file as commit")
    assert shell(work, "git log --format=%s -2; git show HEAD:f") == "Edit\nMine\nboth\n"


async def test_a_misspelt_option_of_merge_is_not_run_as_its_check(tmp_path):
    async with simulation([]) as sim, chat(sim, tmp_path) as tty:
        await tty.enter("/merge --commits", then="Give a command to check with")
