import os
import pty
import subprocess
from contextlib import asynccontextmanager, suppress

import pytest
import trio

from tests.support.processes import alive, open_shell, pid_in, until
from whalepod.commands.visible import VisibleTerminal
from whalepod_actors.ports.tools import ToolError

KEY = "sk-0123456789abcdef0123456789abcdef"
STUBBORN = """sh -c 'trap "" TERM INT HUP; echo $$ > pid; echo ready; exec sleep 600'"""


class Window:
    """A real terminal, with the launcher as its foreground process."""

    def __init__(self):
        self.drawn, self.argv, self.paused = b"", None, False

    @asynccontextmanager
    async def open(self, argv, cwd, title):
        self.argv = argv
        master, slave = pty.openpty()
        self.keyboard = trio.lowlevel.FdStream(master)
        self.launcher = subprocess.Popen(
            ["setsid", "--ctty", *argv],
            cwd=cwd,
            env=os.environ | {"FROM_PROFILE": "yes", "DEEPSEEK_API_KEY": KEY, "ALIAS": KEY},
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        async with self.keyboard, trio.open_nursery() as nursery:
            if not self.paused:
                nursery.start_soon(self._draw)
            try:
                yield
            finally:
                with trio.CancelScope(shield=True):
                    await until(lambda: self.launcher.poll() is not None)

    async def _draw(self):
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for data in self.keyboard:
                self.drawn += data

    async def interrupt(self):
        await self.keyboard.send_all(b"\x03")

    async def close(self):
        await self.keyboard.aclose()

    async def kill(self):
        self.launcher.kill()


@pytest.fixture
def window():
    return Window()


@pytest.fixture
async def shell(tmp_path, window):
    async with open_shell(tmp_path, terminal=VisibleTerminal(window.open)) as shell:
        yield shell


async def test_a_script_runs_once_visibly_and_exactly_in_the_terminals_environment(shell, window):
    line = (
        "echo once >> count; cat <<'E'\n\ta!b\nE\n"
        "for i in 1 2; do\n  echo n$i\ndone\n"
        "env | grep -E 'FROM_PROFILE|sk-0'\nexit 3 # \x1b]0;title\a"
    )
    result = await shell.command(line)
    assert (result.text, result.ok) == ("Exit code 3.\n\ta!b\nn1\nn2\nFROM_PROFILE=yes", False)
    assert (shell.folder / "count").read_text() == "once\n"
    assert b"$ echo once >> count" in window.drawn
    assert window.drawn.endswith(b"\ta!b\r\nn1\r\nn2\r\nFROM_PROFILE=yes\r\n")
    assert b"\x1b]" not in window.drawn
    assert window.launcher.returncode == 0
    assert len(" ".join(window.argv[1:])) < 60
    again = await trio.run_process(window.argv, capture_stderr=True, check=False)
    assert b"nothing was run" in again.stderr


@pytest.mark.parametrize(
    ("action", "outcome", "note"),
    [
        (Window.interrupt, "Exit code 130 (SIGINT).", "The user stopped"),
        (Window.close, "Exit code 129 (SIGHUP).", "The user stopped"),
        (Window.kill, "Exit code 137 (SIGKILL).", "The terminal was closed"),
    ],
)
async def test_stopping_it_in_the_terminal_ends_the_tree(shell, window, nursery, action, outcome, note):
    async def stop():
        await until(lambda: b"ready\r\n" in window.drawn)
        await action(window)

    nursery.start_soon(stop)
    result = await shell.command(STUBBORN)
    assert result.text.startswith(outcome)
    assert note in result.text
    assert not alive(await pid_in(shell.folder / "pid"))


async def test_cancelling_ends_the_tree_and_keeps_the_output(shell):
    result = await shell.cancelled_after(STUBBORN, "ready")
    assert result.text == "Cancelled, and its processes were ended.\nready"
    assert not alive(await pid_in(shell.folder / "pid"))


async def test_the_result_and_the_terminal_both_say_that_a_daemon_was_ended(shell, window):
    result = await shell.command("sleep 600 & echo daemon is up")
    for text in (result.text, window.drawn.decode()):
        assert "ended what the command left running: sleep" in text
        assert "start_job" in text


async def test_a_timeout_is_told_from_an_exit(shell):
    assert (await shell.command("sleep 600", timeoutMs=50)).text.startswith("Timed out")


async def test_a_paused_terminal_neither_holds_the_command_up_nor_loses_its_output(shell, window):
    window.paused = True
    result = await shell.command("echo FIRST; seq 500000; echo LAST")
    assert result.text.startswith("Exit code 0.\nFIRST\n1\n")
    assert result.text.endswith("500000\nLAST")


async def test_a_launcher_that_never_reports_in_has_run_nothing(tmp_path):
    @asynccontextmanager
    async def stuck(argv, cwd, title):
        yield

    async with open_shell(tmp_path, terminal=VisibleTerminal(stuck, start_seconds=0.05)) as shell:
        with pytest.raises(ToolError, match="has not run"):
            await shell.command("touch ran")
    assert not (shell.folder / "ran").exists()
