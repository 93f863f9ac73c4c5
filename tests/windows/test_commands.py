"""Which shell runs, what it prints, and how its processes end.

Under Wine bash starts with a warning and cannot fork, so each line is made of builtins or ends in `exec`.
"""

import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.harness import rig
from tests.support.processes import alive, open_shell, pid_in, python, until
from tests.support.simulation import Reply
from whalepod.host import Command
from whalepod.system.programs import find_program
from whalepod.system.shell import find_shell, shell_argv, shell_line
from whalepod.tools.mcp.launch import ServerLaunch
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import McpServer

PYTHON = f"exec '{sys.executable}'"
LEAVES_A_CHILD = """
import os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], env={
    "SYSTEMROOT": os.environ["SYSTEMROOT"]
})
pathlib.Path("pid").write_text(str(child.pid))
print("started")
time.sleep(int(sys.argv[1]))
"""


@pytest.fixture
async def shell(tmp_path):
    async with open_shell(tmp_path) as opened:
        yield opened


@pytest.fixture
def without_git(tmp_path, monkeypatch):
    for name in ("PATH", "PROGRAMFILES", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))


def programs_in(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sys.executable, folder / name)


def test_no_program_comes_from_the_current_folder(tmp_path, monkeypatch, without_git):
    programs_in(tmp_path, "powershell.exe", "git.exe", "bash.exe", "docker.exe", "tools/docker.exe")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f".;;{tmp_path / 'tools'}")
    assert Path(shell_argv()[0]).is_relative_to(os.environ["SYSTEMROOT"])
    assert find_program("git") is None
    assert find_program("docker") == str(tmp_path / "tools/docker.exe")


@pytest.mark.parametrize(
    ("git", "bash"),
    [
        ("Git/cmd/git.exe", "Git/bin/bash.exe"),
        ("Git/mingw64/bin/git.exe", "Git/bin/bash.exe"),
        ("scoop/shims/git.exe", "scoop/apps/git/current/bin/bash.exe"),
    ],
)
def test_bash_is_found_beside_git_and_is_not_that_of_wsl(tmp_path, monkeypatch, without_git, git, bash):
    programs_in(tmp_path, git, bash, "wsl/bash.exe")
    monkeypatch.setenv("PATH", f"{tmp_path / 'wsl'};{(tmp_path / git).parent}")
    assert find_shell() == ("Git Bash", str(tmp_path / bash))


async def test_the_model_is_told_of_powershell(tmp_path, without_git):
    async with rig(tmp_path, [Reply("Hello.")]) as r:
        await r.run()
    sent = r.sim.requests[0].raw.decode()
    assert "the shell is Windows PowerShell" in sent
    assert "bash" not in sent.lower()


async def test_rules_cover_a_line_for_bash(shell):
    action = await shell.proposal("npm test")
    assert action.rule
    assert action.commands


async def test_no_rule_covers_a_line_for_powershell(tmp_path, shell, without_git):
    action = await shell.proposal("npm test")
    assert (action.rule, action.commands) == (None, ())
    with pytest.raises(InvalidInput, match="install Git for Windows"):
        async with rig(tmp_path, allow=["npm test"]):
            pass


async def test_a_line_of_ours_is_written_for_bash(shell):
    words, output = ["printf", "%s|", r"C:\a b\it's.yml:/etc/x", "$HOME"], bytearray()
    assert await shell.processes.run(Command(shell_line(words), shell.folder, 60, {}), output.extend) == 0
    assert output.endswith(rb"C:\a b\it's.yml:/etc/x|$HOME|")


def test_a_line_of_ours_is_written_for_powershell(without_git):
    assert shell_line(["docker", "it's"]) == "& 'docker' 'it''s'"


async def test_python_can_print_any_character_and_no_other_process_is_looked_at(shell, monkeypatch):
    monkeypatch.setattr(psutil, "pids", lambda: pytest.fail("all processes were listed"))
    result = await shell.command(f"""{PYTHON} -c 'print("✓ 鲸")'""")
    assert result.ok
    assert result.text.endswith("\n✓ 鲸")


async def test_what_a_command_leaves_running_is_ended_and_named(shell):
    (shell.folder / "leave.py").write_text(LEAVES_A_CHILD)
    result = await shell.command(f"{PYTHON} leave.py 0")
    pid = await pid_in(shell.folder / "pid")
    assert f"python.exe (pid {pid})" in result.text
    await until(lambda: not alive(pid))


async def test_stop_ends_the_whole_tree(shell):
    (shell.folder / "leave.py").write_text(LEAVES_A_CHILD)
    assert "Cancelled" in (await shell.cancelled_after(f"{PYTHON} leave.py 600", "started")).text
    pid = await pid_in(shell.folder / "pid")
    await until(lambda: not alive(pid))


async def test_the_tree_ends_when_we_are_killed(tmp_path):
    source = """
        import os, sys, trio
        from whalepod.system.spawn import capture
        trio.run(lambda: capture([sys.executable, "leave.py", "600"], os.environ, mark=1, cwd=sys.argv[1]))
    """
    (tmp_path / "leave.py").write_text(LEAVES_A_CHILD)
    with python(source, tmp_path):
        pid = await pid_in(tmp_path / "pid")
        assert alive(pid)
    await until(lambda: not alive(pid))


def test_an_mcp_entry_names_variables_in_any_case_and_finds_npx_cmd(tmp_path):
    programs_in(tmp_path, "npx", "npx.cmd")
    entry = McpServer(command="npx", args=("${ProgramFiles}",), env={"Path": str(tmp_path)})
    assert ServerLaunch(entry, str).target.argv == [str(tmp_path / "npx.cmd"), os.environ["PROGRAMFILES"]]
