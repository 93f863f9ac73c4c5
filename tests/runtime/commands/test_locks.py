import os
import shlex
import signal
import sys
from contextlib import ExitStack

import pytest
import trio

from tests.support.processes import alive, open_shell, pid_in, python, until
from whalepod.commands.processes import Processes
from whalepod.workspace.locks import FolderLocks
from whalepod_protocol.workspace import LockHolder

PRELUDE = """
import sys, time, trio
from pathlib import Path
from whalepod.workspace.locks import FolderLocks
from whalepod.commands.processes import Processes
from whalepod.host import Command
from whalepod_protocol.workspace import LockHolder
home, *folders = map(Path, sys.argv[1:])
def hold():
    return FolderLocks(home).hold(folders, LockHolder("theirs", "g", "make", 1), lambda holder: None)
"""

COUNTER = f"""{PRELUDE}
async def main():
    shared = home.parent
    home.touch()
    sys.stdin.read()
    for _ in range(40):
        async with hold():
            seen = (shared / "log").read_text()
            time.sleep(0.001)
            (shared / "log").write_text(seen + home.name)
trio.run(main)
"""

# Without a watcher, as when that is killed too.
HOLDER = f"""{PRELUDE}
from whalepod.system import watcher
watcher.watch = lambda pid, mark: lambda: None
async def main():
    (folders[0] / "child.sh").write_text("trap '' TERM; echo $$ > pid; exec sleep 120")
    line = "env -i setsid sh child.sh & wait"
    async with trio.open_nursery() as nursery, hold():
        await Processes(home, nursery).run(Command(line, folders[0], 120, {{}}), print)
trio.run(main)
"""

NESTED = f"""{PRELUDE}
async def main():
    async with hold():
        print("got it")
trio.run(main)
"""


@pytest.fixture
def folders(tmp_path):
    for name in ("a/inner", "ab", "b"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "link").symlink_to("a")
    return lambda names: [tmp_path / name for name in names.split()]


class Contender:
    """Takes the lock, and holds it until told to leave."""

    def __init__(self, name, folders, home):
        self.holder = LockHolder(name, f"generation of {name}", f"{name}'s command", 1)
        self.told, self.holding, self.scope = [], False, trio.CancelScope()
        self._hold = FolderLocks(home).hold(folders, self.holder, self.told.append)

    async def run(self):
        with self.scope:
            async with self._hold:
                self.holding = True
                await trio.sleep_forever()


@pytest.fixture
def ask(nursery, folders, tmp_path):
    async def ask(name, names):
        contender = Contender(name, folders(names), tmp_path / f"home of {name}")
        nursery.start_soon(contender.run)
        await until(lambda: contender.holding or contender.told)
        return contender

    return ask


@pytest.mark.parametrize(
    ("held", "wanted", "waits"),
    [
        ("a", "a", True),
        ("a", "a/inner", True),
        ("a/inner", "a", True),
        ("a b", "ab b", True),
        ("a", "link/inner", True),
        ("a", "ab", False),
        ("a/inner", "b", False),
        ("a", "", False),
    ],
)
async def test_workspaces_that_share_or_nest_a_folder_take_turns(ask, held, wanted, waits):
    first, second = await ask("first", held), await ask("second", wanted)
    assert (second.holding, second.told) == ((False, [first.holder]) if waits else (True, []))
    first.scope.cancel()
    await until(lambda: second.holding)


async def test_waiters_go_in_order_and_hear_of_each_holder(ask):
    first, second, quitter, third = [await ask(name, "a") for name in ("1", "2", "quitter", "3")]
    quitter.scope.cancel()
    first.scope.cancel()
    await until(lambda: second.holding and len(third.told) == 2)
    assert (third.holding, third.told) == (False, [first.holder, second.holder])
    second.scope.cancel()
    await until(lambda: third.holding)


async def test_a_waiter_behind_a_waiter_is_told_the_real_holder(ask):
    holder, _, last = await ask("holder", "a"), await ask("both", "a b"), await ask("last", "b")
    assert last.told == [holder.holder]


async def test_processes_with_different_homes_never_overlap_or_deadlock(tmp_path, folders):
    log = tmp_path / "log"
    log.touch()
    wanted = {"x": "a b", "y": "b a", "z": "a/inner"}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(python(COUNTER, tmp_path / name, *folders(names)))
            for name, names in wanted.items()
        ]
        await until(lambda: all((tmp_path / name).exists() for name in wanted))
        for process in processes:
            process.stdin.close()
        await until(lambda: all(process.poll() is not None for process in processes))
    assert sorted(log.read_text()) == sorted("xyz" * 40)


async def test_a_killed_holders_children_end_before_its_lock_is_taken(tmp_path, folders, ask, nursery):
    with python(HOLDER, tmp_path / "their home", *folders("a")) as holder:
        child = await pid_in(tmp_path / "a/pid")
        waiter = await ask("waiter", "a/inner")
        assert waiter.told == [LockHolder("theirs", "g", "make", 1, holder.pid)]
        await Processes(tmp_path, nursery).end_orphans()
        assert alive(child)
        holder.kill()
        await until(lambda: waiter.holding)
        assert not alive(child)


async def test_a_stopped_runtime_is_spared_and_a_killed_ones_children_end_at_the_next_start(
    tmp_path, folders, nursery
):
    with python(HOLDER, tmp_path, *folders("a")) as runtime:
        child = await pid_in(tmp_path / "a/pid")
        os.kill(runtime.pid, signal.SIGSTOP)
        await Processes(tmp_path, nursery).end_orphans()
        assert alive(child)
    await Processes(tmp_path, nursery).end_orphans()
    assert not alive(child)


async def test_a_runtime_killed_just_after_spawning_runs_nothing(tmp_path, folders):
    dies = """
import os
from whalepod.system import tree
def die(pid, mark):
    (home / "shell").write_text(str(pid))
    os.kill(os.getpid(), 9)
tree.stamp = die
trio.run(Processes(home, None).run, Command("touch ran", home, 60, {}), print)
"""
    with python(PRELUDE + dies, tmp_path):
        shell = await pid_in(tmp_path / "shell")
        await until(lambda: not alive(shell))
    assert not (tmp_path / "ran").exists()


async def test_a_request_from_inside_the_lease_fails_at_once_and_names_the_holder(tmp_path, folders, ask):
    async with open_shell(tmp_path, folders=folders("a")) as shell:
        turn = shell.context.turn
        holder = LockHolder(turn.conversation_id, turn.generation_id, "the outer one", 1)
        inner = shlex.join([sys.executable, "-c", NESTED, str(tmp_path)])
        async with FolderLocks(tmp_path).hold(folders("a"), holder, print):
            refused = await shell.command(f"{inner} inner", timeoutMs=60_000)
            # This one waits for the lease, so what runs inside the lease must not wait for it.
            await ask("both", "a b")
            elsewhere = await shell.command(f"{inner} ../b", timeoutMs=60_000)
    assert f"inside the command `the outer one` of conversation {turn.conversation_id}" in refused.text
    assert "WorkspaceError" in refused.text
    assert elsewhere.text == "Exit code 0.\ngot it"


async def test_locks_and_commands_write_nothing_under_home(tmp_path, ask):
    async with open_shell(tmp_path, private=True) as shell:
        await ask("holder", "work")
        assert (await shell.command("ls -A ../home")).text == "Exit code 0.\n(no output)"
    assert not (tmp_path / "home of holder").exists()
