"""What becomes of processes when their runtime is killed or suspended, and what the result says of them."""

import os
import signal

import psutil
import pytest
import trio

from tests.support.processes import alive, open_shell, pid_in, python, until

# Otherwise any other runtime on this machine, such as another test's, would end the orphans.
ALONE = """
from whalepod.system import claims
claims.claims_folder = lambda home: home
"""

RUNTIME = f"""{ALONE}
import os, sys, trio
from pathlib import Path
from whalepod.commands.processes import Processes
from whalepod.host import Command
os.setsid()
folder, kind, line, timeout = Path(sys.argv[1]), *sys.argv[2:]
async def main():
    async with trio.open_nursery() as nursery:
        processes = Processes(folder, nursery)
        if kind == "job":
            processes.start_job("c", line, folder)
        else:
            output = bytearray()
            status = await processes.run(Command(line, folder, float(timeout), {{}}), output.extend)
            (folder / "result").write_text(f"{{status}} {{len(output)}}")
trio.run(main)
"""

MCP_CLIENT = f"""{ALONE}
import sys, trio
from pathlib import Path
from whalepod.tools.mcp.launch import Program
from whalepod.tools.mcp.stdio import open_stdio
async def main(home):
    async with open_stdio(Program(sys.argv[2:], {{}}), home, print):
        (home / "started").touch()
        await trio.sleep_forever()
trio.run(main, Path(sys.argv[1]))
"""


@pytest.mark.parametrize("kind", ["command", "job"])
async def test_a_killed_runtimes_processes_end_with_no_other_runtime_about(tmp_path, kind):
    (tmp_path / "stubborn.sh").write_text("trap '' TERM HUP; echo $$ > pid; exec sleep 120")
    with python(RUNTIME, tmp_path, kind, "env -i setsid sh stubborn.sh & wait", 120) as runtime:
        await pid_in(tmp_path / "pid")
        family = psutil.Process(runtime.pid).children(recursive=True)
        assert not any("whalepod" in " ".join(each.cmdline()) for each in family), "pkill -f would hit it"
        os.killpg(runtime.pid, signal.SIGKILL)
        await until(lambda: not any(alive(each.pid) for each in family))


@pytest.mark.parametrize("size", [3, 500_000], ids=["it finished", "its pipe filled up"])
async def test_time_that_the_runtime_was_suspended_does_not_time_a_command_out(tmp_path, size):
    line = f"kill -STOP $PPID; echo $$ > pid; head -c {size} /dev/zero; exit 7"
    with python(RUNTIME, tmp_path, "command", line, 2) as runtime:
        await pid_in(tmp_path / "pid")
        await trio.sleep(2.1)
        runtime.send_signal(signal.SIGCONT)
        await until(lambda: runtime.poll() is not None)
    assert (tmp_path / "result").read_text() == f"7 {size}"


async def test_output_that_trails_its_shell_is_kept_and_needs_no_note(tmp_path, monkeypatch):
    monkeypatch.setattr("whalepod.commands.executor._STRAGGLER_SECONDS", 60)
    async with open_shell(tmp_path) as shell:
        result = await shell.command("echo built > >(sleep 0.05; tee log)")
        assert (result.text, (shell.folder / "log").read_text()) == ("Exit code 0.\nbuilt", "built\n")


async def test_a_job_says_that_its_daemon_was_ended(tmp_path):
    async with open_shell(tmp_path) as shell:
        job = shell.processes.start_job("c", "sleep 600 & echo up", shell.folder)
        await job.ended.wait()
    assert "Whalepod ended what the command left running: " in job.screen.text()


async def test_a_process_that_may_not_be_signalled_is_not_passed_off_as_ended(tmp_path, monkeypatch):
    def refuse(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "terminate", refuse)
    async with open_shell(tmp_path) as shell:
        result = await shell.command("sleep 60 > /dev/null 2>&1 & echo $! > pid")
        pid = await pid_in(shell.folder / "pid")
    os.kill(pid, signal.SIGKILL)
    assert result.text.endswith(f"[Whalepod could not end, and has left running: sleep (pid {pid}).]")
    assert "Whalepod ended" not in result.text


async def test_a_killed_runtimes_mcp_server_ends_though_it_ignores_its_closed_input(tmp_path):
    with python(MCP_CLIENT, tmp_path, "/bin/sh", "-c", "echo $$ > ../pid; exec /bin/sleep 120") as runtime:
        pid = await pid_in(tmp_path / "pid")
        await until((tmp_path / "started").exists)
        runtime.kill()
        await until(lambda: not alive(pid))
