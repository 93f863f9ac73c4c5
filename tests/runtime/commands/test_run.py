import json
import os
import shlex
import subprocess
import sys
import tracemalloc

import psutil
import pytest
import trio

from tests.support.processes import alive, open_shell, pid_in, until
from whalepod.system.environment import child_environment
from whalepod.text.redaction import Redactor
from whalepod_actors.ports.tools import ToolError

KEY = "sk-0123456789abcdef0123456789abcdef"
PYTHON = shlex.quote(sys.executable)


@pytest.fixture
async def shell(tmp_path):
    async with open_shell(tmp_path) as shell:
        yield shell


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    script = (
        "git init -q work && cd work && git config user.name A && git config user.email a@example.com"
        " && echo 1 > a && git add a && git commit -qm first"
    )
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("line", "text", "ok"),
    [
        ("echo hi", "Exit code 0.\nhi", True),
        ("true", "Exit code 0.\n(no output)", True),
        ("echo out; echo err >&2; echo out; exit 3", "Exit code 3.\nout\nerr\nout", False),
        ("kill -TERM $$", "Exit code 143 (SIGTERM).\n(no output)", False),
        ("cat <<'E'\n\ta!b $x\nE", "Exit code 0.\n\ta!b $x", True),
        ("[[ -n é ]] && echo é $#", "Exit code 0.\né 0", True),
        (r"printf '\033[31m10%%\r100%%\033[0m\r\né\377'", "Exit code 0.\n100%\né\ufffd", True),
    ],
)
async def test_the_result_gives_status_and_output(shell, line, text, ok):
    result = await shell.command(line)
    assert (result.text, result.ok) == (text, ok)


async def test_git_waits_for_no_pager_or_editor(repository, shell, monkeypatch):
    monkeypatch.setenv("PAGER", "less")
    monkeypatch.setenv("GIT_EDITOR", "sleep 600 #")
    assert "first" in (await shell.command("git log")).text
    commit = await shell.command("git commit --allow-empty", timeoutMs=30_000)
    assert commit.text.startswith("Exit code 1.")
    assert "empty commit message" in commit.text


async def test_there_is_no_input_and_no_controlling_terminal(shell):
    result = await shell.command("cat; read x || echo eof; [ -c /dev/stdin ] && echo null; exec 3</dev/tty")
    assert result.text.startswith("Exit code 1.\neof\nnull\n")


async def test_dotnet_starts_no_build_server(shell):
    line = "echo $DOTNET_CLI_USE_MSBUILD_SERVER $MSBUILDDISABLENODEREUSE $UseSharedCompilation"
    assert (await shell.command(line)).text.endswith("\n0 1 false")


async def test_no_child_gets_a_key_or_the_token(tmp_path, monkeypatch):
    variables = {
        "DEEPSEEK_API_KEY": f"{KEY}\n",
        "OPENAI_API_KEY": KEY,
        "HEADER": f"Bearer {KEY}",
        "WHALEPOD_TOKEN": "the-token",
        "FROM_HOST": "host-secret",
        "ORDINARY": "kept",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    redact = Redactor()
    redact.learn("host-secret")
    async with open_shell(tmp_path, redact=redact) as shell:
        text = (await shell.command("env | grep -E 'sk-0|the-token|host-secret|ORDINARY'")).text
        assert text == "Exit code 0.\nORDINARY=kept"
        await shell.cancelled_after("echo host-secret; sleep 600", "[redacted]")


def test_a_placeholder_key_takes_no_innocent_variable_with_it():
    base = {"DEEPSEEK_API_KEY": "test", "COPY": "test", "PATH": "/test/bin", "EMPTY": ""}
    assert child_environment(base=base) == {"PATH": "/test/bin", "EMPTY": ""}


LINGER = "sh -c 'echo $$ > pid; exec sleep 600'"
STUBBORN = """sh -c 'trap "" TERM; echo $$ > pid; exec sleep 600'"""


@pytest.mark.parametrize(
    "survivor",
    [
        f"{LINGER} &",
        f"{STUBBORN} &",
        f"set -m; {LINGER} &",
        f"setsid -f {LINGER} > /dev/null 2>&1",
        f"env -i setsid -f {LINGER} > /dev/null 2>&1",
        f"{LINGER} & until [ -s pid ]; do sleep 0.01; done; kill -STOP $!",
    ],
)
async def test_what_outlives_a_command_is_ended(shell, survivor):
    (shell.folder / "start.sh").write_text(f"{survivor}\nuntil [ -s pid ]; do sleep 0.01; done\necho up")
    result = await shell.command("bash start.sh")
    pid = await pid_in(shell.folder / "pid")
    assert not alive(pid)
    assert result.text == (
        f"Exit code 0.\nup\n\n[Whalepod ended what the command left running: NAME (pid {pid}). "
        "To keep a program running, run it in the foreground with start_job.]"
    ).replace("NAME", "sleep" if ": sleep" in result.text else "sh")  # It may be stopped before its `exec`.


@pytest.mark.parametrize("launcher", ["setsid", "env -i"])
async def test_survivors_are_also_found_where_limits_cannot_be_marked(shell, monkeypatch, launcher):
    monkeypatch.setattr("whalepod.system.tree.stamp", lambda pid, mark: False)
    (shell.folder / "start.sh").write_text(f"{launcher} {LINGER} &\nuntil [ -s pid ]; do sleep 0.01; done")
    await shell.command("bash start.sh")
    assert not alive(await pid_in(shell.folder / "pid"))


async def test_the_end_of_one_command_spares_another(shell):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(shell.command, LINGER)
        other = await pid_in(shell.folder / "pid")
        await shell.command("sleep 600 & echo up")
        assert alive(other)
        nursery.cancel_scope.cancel()
    assert not alive(other)


async def test_a_timeout_is_stated_and_ends_the_command(shell):
    result = await shell.command("sleep 600; touch later", timeoutMs=50)
    assert result.text.startswith("Timed out after 0.05 s")
    assert not result.ok
    assert not (shell.folder / "later").exists()


async def test_cancelling_ends_the_tree_and_reports_what_was_done(repository, shell):
    line = f"echo 2 > a; {STUBBORN} & until [ -s pid ]; do sleep 0.01; done; echo ready; wait; touch later"
    result = await shell.cancelled_after(line, "ready")
    assert not alive(await pid_in(shell.folder / "pid"))
    assert (result.text, result.ok) == ("Cancelled, and its processes were ended.\nready", False)
    assert {(each.path, each.kind) for each in result.changes} == {("./a", "modified"), ("./pid", "created")}


async def test_a_cancelled_command_may_clean_up_and_say_so(shell):
    result = await shell.cancelled_after(
        "trap 'echo tidied; exit' TERM; sleep 600 & echo ready; wait", "ready"
    )
    assert result.text.endswith("ready\ntidied")


async def test_cancelling_at_any_moment_leaves_nothing(shell):
    before = set(psutil.Process().children(recursive=True)), psutil.Process().num_fds()
    action = await shell.proposal("sleep 600 | sleep 600")
    for checkpoints in range(0, 40, 2):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(shell.run, action)
            for _ in range(checkpoints):
                await trio.sleep(0.0001)
            nursery.cancel_scope.cancel()
    assert (set(psutil.Process().children(recursive=True)), psutil.Process().num_fds()) == before


async def test_output_is_shown_while_the_command_runs(shell):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(shell.command, f"{PYTHON} -c \"import time; print('first'); time.sleep(600)\"")
        await until(lambda: "first" in "".join(shell.progress.outputs))
        nursery.cancel_scope.cancel()


async def test_a_flood_keeps_both_ends_in_flat_memory(shell):
    await shell.command("true")
    tracemalloc.start()
    try:
        result = await shell.command("echo FIRST; yes 123456789 | head -c 30000000; echo LAST")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    _, first, *middle, last = result.text.split("\n")
    (gap,) = set(middle) - {"123456789"}
    missing = 3_000_000 - (len(middle) - 1)
    assert (first, last) == ("FIRST", "LAST")
    assert gap == f"[... {missing * 10:,} characters ({missing:,} lines) left out ...]"
    assert peak < 3_000_000
    assert max(map(len, shell.progress.outputs)) < 4_100


async def test_with_several_roots_a_command_runs_in_the_editors_or_is_refused(tmp_path):
    folders = [tmp_path / "api", tmp_path / "web"]
    async with open_shell(tmp_path, folders=folders) as shell:
        with pytest.raises(ToolError, match=r"give cwd: \./api, \./web"):
            await shell.command("pwd")
        assert (await shell.command("pwd", cwd="./api")).text.endswith("/api")
    async with open_shell(tmp_path, folders=folders, active_file=folders[1] / "a.ts") as shell:
        assert (await shell.command("pwd")).text.endswith("/web")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": " "}, "empty"),
        ({"command": "a\0b"}, "NUL"),
        ({"command": "a" * 100_001}, "in a file"),
        ({"command": "ls", "timeoutMs": 0}, "from 1 to 1800000"),
        ({"command": "ls", "timeoutMs": 1_800_001}, "from 1 to 1800000"),
        ({"command": "ls", "cwd": "missing"}, "folder that exists"),
        ({"command": "ls", "cwd": ".."}, "not a workspace path"),
    ],
)
async def test_bad_arguments_are_refused_with_the_cause(shell, arguments, message):
    with pytest.raises(ToolError, match=message):
        await shell.prepare("run_terminal_command", **arguments)


async def test_a_command_at_the_size_limit_runs(shell):
    assert (await shell.command(f"wc -c <<E\n{'x' * 99_980}\nE")).text.endswith("99981")


async def test_the_tools_specs_are_small(shell):
    assert (
        len(json.dumps([tool.spec._asdict() for tool in shell.tools.values()], separators=(",", ":"))) < 1_300
    )
