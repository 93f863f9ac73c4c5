"""Which repeated calls run, which are refused, and which count as no progress."""

import math
import os

import pytest
import trio

from tests.support.harness import rig, workspace_in, yes
from tests.support.probes import Probe
from tests.support.repository import own_home, repository  # noqa: F401
from tests.support.simulation import Reply, call
from whalepod_actors.rules import notes, repeats

APPEND = call("edit_file", path="log", search="start\n", replace="start\nx\n")


def shell(line):
    return call("run_terminal_command", command=line)


@pytest.fixture(autouse=True)
def all_is_quick(monkeypatch):
    monkeypatch.setattr(repeats, "QUICK_SECONDS", math.inf, raising=False)


@pytest.fixture
def work(tmp_path):
    work = workspace_in(tmp_path)
    repository(work, {"status": "pending\n", "log": "start\n"})
    return work


async def play(work, *steps, **options):
    """Each step is a round's call, or something that the user does before the next round."""
    steps = iter(steps)

    def script(request):
        for step in steps:
            if not callable(step):
                return Reply(calls=[step])
            step()
        return Reply("Done.")

    async with rig(work.parent, script, approve=yes, **options) as r:
        outcome = await r.run()
    return outcome, r.results


def statuses(results):
    return [result.status for result in results]


async def test_a_command_can_poll(work):
    poll = shell("cat status")
    _, results = await play(work, poll, poll, lambda: (work / "status").write_text("done\n"), poll)
    assert [result.result for result in results] == [
        "Exit code 0.\npending",
        f"Exit code 0.\npending\n{notes.SAME_AGAIN}",
        "Exit code 0.\ndone",
    ]
    assert statuses(results) == ["completed"] * 3


async def test_a_file_that_changes_while_a_poll_waits_is_not_taken_for_its_work(work, nursery):
    os.mkfifo(work.parent / "pause")

    async def change_it_meanwhile():
        async with await trio.open_file(work.parent / "pause", "w"):
            (work / "status").write_text("building\n")

    def finish():
        (work.parent / "pause").unlink()
        (work.parent / "pause").write_text("done\n")

    poll = shell("cat ../pause status")
    nursery.start_soon(change_it_meanwhile)
    _, results = await play(work, poll, finish, poll)
    assert [result.result for result in results] == ["Exit code 0.\nbuilding", "Exit code 0.\ndone\nbuilding"]
    assert results[0].changes


async def test_a_flaky_test_can_run_again_even_if_it_leaves_a_report(work):
    test = shell("[ -e report ] || { touch report; exit 1; }")
    assert statuses((await play(work, test, test))[1]) == ["error", "completed"]


async def test_what_a_job_writes_is_not_blamed_on_the_command_that_polls(work):
    line = "until [ -e ../go ]; do sleep 0.01; done; echo built > status; sleep 600"
    poll = shell("touch ../go; until grep built status; do sleep 0.01; done")
    _, results = await play(work, call("start_job", command=line), poll, poll)
    assert statuses(results) == ["completed"] * 3


@pytest.mark.parametrize("change", [APPEND, shell("echo x >> log")], ids=["tool", "command"])
async def test_a_change_is_refused_while_it_stands_and_runs_again_once_the_user_took_it_back(work, change):
    _, results = await play(work, change, change, lambda: (work / "log").write_text("start\n"), change)
    assert statuses(results) == ["completed", "rejected", "completed"]
    assert "nothing has changed" not in results[1].result
    assert (work / "log").read_text() == "start\nx\n"


async def test_a_job_is_not_started_twice_but_can_be_started_again_once_it_has_stopped(work):
    start = call("start_job", command="sleep 600")

    def script(request):
        if request.round == 2:
            return Reply(calls=[call("stop_job", id=r.runtime.jobs()[0].id)])
        return Reply(calls=[start]) if request.round < 4 else Reply("Done.")

    async with rig(work.parent, script, approve=yes) as r:
        await r.run()
    assert statuses(r.results) == ["completed", "rejected", "completed", "completed"]


@pytest.mark.parametrize(("lines", "rounds"), [(["ls"], 11), (["ls", "false"], 12)])
async def test_quick_repeats_with_the_same_result_end_the_turn(work, lines, rounds):
    outcome, results = await play(work, *map(shell, lines * 20))
    assert (outcome.error_code, len(results)) == ("no_progress", rounds)
    assert "rejected" not in statuses(results)


async def test_polling_that_waits_may_go_on(work, monkeypatch):
    monkeypatch.setattr(repeats, "QUICK_SECONDS", 0.01)
    outcome, results = await play(work, *[shell("sleep 0.01; cat status")] * 12)
    assert outcome.status == "completed"
    assert {result.result for result in results} == {"Exit code 0.\npending"}


async def test_the_same_result_after_a_change_is_news(work):
    _, results = await play(work, shell("false"), APPEND, shell("false"))
    assert results[0].result == results[2].result


async def test_a_file_whose_line_endings_changed_can_be_read_again_and_then_overwritten(work):
    read, write = call("read_file", path="log"), call("create_file", path="log", content="new\n")
    _, results = await play(work, read, lambda: (work / "log").write_bytes(b"start\r\n"), read, write)
    assert statuses(results) == ["completed"] * 3


async def test_the_web_is_asked_again_before_it_is_called_unchanged(work):
    page = Probe("page", "web")
    _, results = await play(work, call("page"), call("page"), tools=[page])
    assert (len(page.runs), statuses(results)) == (2, ["completed", "rejected"])
