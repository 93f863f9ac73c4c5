import subprocess
import sys

from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation_in_thread
from tests.support.wire import environment


def test_run_calls_a_skill_and_prints_the_checklist_beside_its_answer(tmp_path):
    work = workspace_in(tmp_path, {".agents/skills/release/SKILL.md": "BODY"})
    steps = [{"content": "Test", "status": "completed"}, {"content": "Tag\nit", "status": "pending"}]
    with simulation_in_thread([Reply(calls=[call("todo_write", todos=steps)]), Reply("Done.")]) as sim:
        command = [sys.executable, "-m", "whalepod_bridge", "run", "/release 2"]
        options = {"cwd": work, "env": environment(sim, tmp_path), "stdin": subprocess.DEVNULL}
        done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    assert (done.stdout, b"BODY" in sim.chats[0].raw) == ("Done.\n", True)
    assert "  [x] Test\n  [ ] Tag it\n" in done.stderr
