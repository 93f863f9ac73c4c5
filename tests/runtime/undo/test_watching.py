"""What watching a command shows, costs and leaves behind."""

import os

import pytest
import trio

from tests.runtime.undo.test_commands import assert_round_trip
from tests.runtime.undo.test_losses import let_the_clock_tick
from tests.support.repository import Turn, repository, shell, write
from whalepod.undo import disk, shown


@pytest.fixture
def gits(monkeypatch):
    """The folder of each Git process that is started."""
    started, start = [], trio.lowlevel.open_process

    async def record(command, **options):
        started.append(os.path.basename(command[command.index("-C") + 1]))
        return await start(command, **options)

    monkeypatch.setattr(trio.lowlevel, "open_process", record)
    return started


async def test_a_commands_changes_have_diffs_but_for_secrets_and_binary_files(tmp_path, work):
    lines = "".join(f"{number}\r\n" for number in range(1, 201))
    repository(work, {"a": lines, "gone": "bye\n", ".env": "KEY=1\n", ".netrc": "password 1\n"})
    write(work, {".pgpass": "db:1:*:me:hunter2\n"})
    script = "sed 's/^150/x/' a > b; cat b > a; rm b gone; echo hi > new; printf '\\0\\1\\2' > binary"
    effects = await Turn(tmp_path).run(f"{script}; echo KEY=2 > .env; mv .netrc old; cp .pgpass copy")
    assert {each.path: each.diff for each in effects.changes if each.diff} == {
        "./a": "--- a/a\n+++ b/a\n@@ -147,7 +147,7 @@\n 147\n 148\n 149\n-150\n+x\n 151\n 152\n 153\n",
        "./gone": "--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-bye\n",
        "./new": "--- /dev/null\n+++ b/new\n@@ -0,0 +1,1 @@\n+hi\n",
    }


async def test_a_commands_diffs_are_bounded_together(tmp_path, work, monkeypatch):
    monkeypatch.setattr(shown, "MAX_DIFF_CHARACTERS", 1000)
    repository(work, {})
    changes = (await Turn(tmp_path).run("seq 1000 | tee a b c")).changes
    assert "cut short" in changes[0].diff
    assert len("".join(each.diff for each in changes)) < 1100


async def test_an_unchanged_file_is_read_once(tmp_path, work, monkeypatch):
    write(repository(work, {".gitignore": ".env"}), {"same": "1", "other": "1", ".env": "1"})
    let_the_clock_tick()
    reads, read = [], disk.read
    monkeypatch.setattr(disk, "read", lambda path: reads.append(path.name) or read(path))
    turn = Turn(tmp_path)
    for script in ("true", "echo 2 > other", "git add other"):
        await Turn(tmp_path, store=turn.store).run(script)
    assert (reads.count("same"), reads.count(".env")) == (1, 1)


async def test_git_is_asked_only_about_the_repositories_that_changed(tmp_path, work, gits):
    repository(work, {})
    for name in "abc":
        repository(work / name, {"f": "1"})
    let_the_clock_tick()
    turn = Turn(tmp_path)
    await turn.run("true")
    gits.clear()
    await turn.run("true")
    assert gits == []
    await assert_round_trip(turn, "echo 2 > b/f")
    assert set(gits) == {"b"}


@pytest.mark.parametrize(
    "meanwhile",
    ["printf 2 > a", "printf 2 > untracked", "echo 1 > d/new", "git add -A; git commit -qm 2", "rm a"],
)
async def test_what_the_user_does_between_commands_is_not_undone(tmp_path, work, meanwhile):
    write(repository(work, {"a": "1", "d/b": "1"}), {"untracked": "1"})
    let_the_clock_tick()
    turn = Turn(tmp_path)
    await turn.run("true")
    shell(work, meanwhile)
    await assert_round_trip(turn, "echo 3 | tee a untracked d/new")


async def test_a_commit_that_changes_no_file_is_seen(tmp_path, work):
    repository(work, {})
    turn = Turn(tmp_path)
    turn.put("a", "1")
    let_the_clock_tick()
    await turn.run("git add -A; git commit -qm second")
    assert "HEAD moved" in (await turn.undo()).note
