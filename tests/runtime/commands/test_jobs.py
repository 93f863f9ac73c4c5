import pytest
import trio

from tests.support.processes import Shell, alive, open_shell, pid_in, until
from tests.support.tools import make_context
from whalepod.commands.processes import MAX_ENDED_JOBS, MAX_RUNNING_JOBS
from whalepod_actors.ports.tools import ToolError

SERVER = "echo $$ > pid; exec sleep 600"


@pytest.fixture
async def shell(tmp_path):
    async with open_shell(tmp_path) as shell:
        yield shell


def start(shell, line, conversation=None):
    return shell.processes.start_job(conversation or shell.context.turn.conversation_id, line, shell.folder)


async def test_a_job_is_started_read_and_stopped(shell):
    states = []
    shell.processes.on_jobs_changed = lambda: states.append([job.running for job in shell.processes.jobs()])
    line = f"until [ -e go ]; do sleep 0.02; done; echo listening; {SERVER}"
    started = await shell.call("start_job", command=line)
    (job,) = shell.processes.jobs()
    assert started.text == f"Job {job.id}: Running.\n(no new output)"
    await shell.command("touch go")
    pid = await pid_in(shell.folder / "pid")
    assert (await shell.call("read_job", id=job.id, waitMs=100)).text == f"Job {job.id}: Running.\nlistening"
    assert (await shell.call("stop_job", id=job.id)).text == f"Job {job.id}: Stopped.\n(no new output)"
    assert not alive(pid)
    assert states == [[True], [False]]


async def test_starting_is_a_change_outside_the_lock_and_reading_may_repeat(shell):
    action = await shell.prepare("start_job", command="serve")
    assert (action.effect, action.locks) == ("change", False)
    assert "outside the write lock" in action.preview.note
    reading = await shell.prepare("read_job", id=start(shell, "true").view.id)
    assert (reading.effect, reading.repeatable) == ("read", True)


async def test_a_job_that_fails_says_so(shell):
    key = start(shell, "echo port taken; exit 2").view.id
    result = await shell.call("read_job", id=key, waitMs=60_000)
    assert (result.text, result.ok) == (f"Job {key}: Exit code 2.\nport taken", False)


async def test_a_jobs_output_is_bounded(shell):
    key = start(shell, "seq 300000").view.id
    text = (await shell.call("read_job", id=key, waitMs=60_000)).text
    assert "characters left out" in text
    assert text.endswith("\n300000")
    assert len(text) < 17_000


async def test_a_job_belongs_to_its_conversation(shell, tmp_path):
    mine = start(shell, SERVER)
    pid = await pid_in(shell.folder / "pid")
    stranger = Shell(make_context(tmp_path), shell.processes)
    theirs = start(stranger, "sleep 600")
    with pytest.raises(ToolError, match=f"no job .* Its jobs are: {theirs.view.id}"):
        await stranger.call("stop_job", id=mine.view.id)
    await shell.processes.stop_jobs_of(shell.context.turn.conversation_id)
    assert not alive(pid)
    assert [(job.id, job.running) for job in shell.processes.jobs()] == [(theirs.view.id, True)]


async def test_jobs_end_with_the_runtime(tmp_path):
    async with open_shell(tmp_path) as shell:
        start(shell, SERVER)
        pid = await pid_in(shell.folder / "pid")
    assert not alive(pid)


async def test_cancelling_a_start_stops_the_job(shell):
    started = trio.CancelScope()
    shell.processes.on_jobs_changed = started.cancel
    with started:
        await shell.call("start_job", command=SERVER)
    assert [job.running for job in shell.processes.jobs()] == [False]
    assert "Stopped" in shell.progress.partial.text


async def test_the_number_of_jobs_is_bounded(shell):
    for _ in range(3):
        for _ in range(MAX_RUNNING_JOBS):
            start(shell, "true")
        with pytest.raises(ToolError, match="Stop one first"):
            start(shell, "true")
        await until(lambda: not any(job.running for job in shell.processes.jobs()))
    assert len(shell.processes.jobs()) == MAX_RUNNING_JOBS + MAX_ENDED_JOBS
