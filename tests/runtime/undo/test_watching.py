"""What watching a command shows, costs and leaves behind."""

import os
import re
import time

import pytest
import trio

from tests.runtime.undo.test_commands import assert_round_trip
from tests.runtime.undo.test_losses import let_the_clock_tick
from tests.support.repository import Turn, repository, shell, write
from whalepod.undo import copies, disk, shown, stamps


@pytest.fixture
def gits(monkeypatch):
    """The folder and the subcommand of each Git process that is started."""
    started, start = [], trio.lowlevel.open_process

    async def record(command, **options):
        folder, *words = command[command.index("-C") + 1 :]
        started.append(
            (os.path.basename(folder), next(word for word in words if re.fullmatch(r"\w[\w-]*", word)))
        )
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
    assert gits == [("b", "cat-file")]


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


async def settled_turn(tmp_path):
    """One that has run a command, so that the next builds on what that one found."""
    let_the_clock_tick()
    turn = Turn(tmp_path)
    await turn.run("true")
    return turn


@pytest.mark.parametrize(
    ("script", "asked"),
    [
        ("echo 2 > untracked; echo 1 > build/new; rm build/old", []),
        ("touch clean", []),
        ("echo 2 > clean", ["cat-file"]),
        ("mkdir -p d/e; touch d/e/f new new.log", ["config", "status"]),
        ("git pack-refs --all", ["rev-parse"]),
    ],
)
async def test_git_is_asked_only_what_stamps_cannot_tell(tmp_path, work, gits, script, asked):
    write(
        repository(work, {"clean": "1", ".gitignore": "build\n*.log"}), {"untracked": "1", "build/old": "1"}
    )
    turn = await settled_turn(tmp_path)
    gits.clear()
    async with turn.log.command():
        shell(work, script)
        let_the_clock_tick()
    await turn.run("true")
    assert [subcommand for _, subcommand in gits] == asked


async def test_what_a_command_wrote_is_not_read_again_for_the_next(tmp_path, work, monkeypatch):
    repository(work, {})
    turn, reads, read = await settled_turn(tmp_path), [], disk.read
    monkeypatch.setattr(disk, "read", lambda path: reads.append(path.name) or read(path))
    async with turn.log.command():
        write(work, {"a": "1\n"})
        let_the_clock_tick()
    assert "-1\n" in (await turn.run("rm a")).changes[0].diff
    assert reads == ["a"]


@pytest.mark.parametrize(
    ("ignoring", "meanwhile"),
    [
        ("echo data > ../.gitignore", ": > ../.gitignore"),
        ("echo data > .gitignore", ": > .gitignore"),
        ("echo data > .gitignore", "echo '!f' > data/.gitignore; echo 'data/*' > .gitignore"),
        ("echo data > .gitignore", "git add -f data/f"),
        ("mkdir ../.git/info; echo data > ../.git/info/exclude", ": > ../.git/info/exclude"),
        (
            "mkdir -p {user}/.config/git; echo data > {user}/.config/git/ignore",
            ": > {user}/.config/git/ignore",
        ),
        ("echo data > {user}/x; git config core.excludesFile {user}/x", ": > {user}/x"),
        (
            "echo data > {user}/x; git config core.excludesFile {user}/x",
            "git config --unset core.excludesFile",
        ),
        ("echo data > {user}/x; ln -s x {user}/y; git config core.excludesFile {user}/y", ": > {user}/x"),
        ("echo data > ../.gitignore", "git init -q"),
        ("git init -q data", "rm -rf data/.git"),
    ],
)
async def test_a_file_is_covered_as_soon_as_git_stops_ignoring_it(
    tmp_path, work, own_home, ignoring, meanwhile
):
    own_home.mkdir()
    write(repository(work, {"sub/a": "1"}), {"sub/data/f": "mine"})
    shell(work / "sub", ignoring.format(user=own_home))
    let_the_clock_tick()
    turn = Turn(tmp_path, folders=[work / "sub"])
    await turn.run("true")
    shell(work / "sub", meanwhile.format(user=own_home))
    await assert_round_trip(turn, "echo 2 > data/f")


async def test_a_file_is_copied_once_git_has_lost_its_blob(tmp_path, work):
    shell(repository(work, {}), "echo mine > a; git add a")
    turn = await settled_turn(tmp_path)
    shell(work, "git rm -q --cached a; git prune")
    await assert_round_trip(turn, "rm a")


async def test_the_users_own_commit_is_not_blamed_on_a_command(tmp_path, work):
    repository(work, {"a": "1"})
    turn = await settled_turn(tmp_path)
    shell(work, "git update-ref HEAD $(git commit-tree -m other HEAD^{tree})")
    await assert_round_trip(turn, "echo 2 > a; git pack-refs --all")


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        ("mv .git ../real; ln -s ../real .git", "git commit -q --allow-empty -m second"),
        (
            "git worktree add -qf ../twin $(git branch --show-current)",
            "git -C ../twin commit -q --allow-empty -m 2",
        ),
    ],
)
async def test_head_is_seen_to_move_however_git_is_reached(tmp_path, work, setup, script):
    shell(repository(work, {}), setup)
    turn = await settled_turn(tmp_path)
    turn.put("a", "1")
    await turn.run("true")
    await turn.run(script)
    assert "HEAD moved" in (await turn.undo()).note


async def test_a_filter_that_a_command_sets_up_is_not_run(tmp_path, work):
    (repository(work, {"a": "1"}) / "a").unlink()
    turn = await settled_turn(tmp_path)
    await turn.run(
        "git config filter.x.clean 'touch ../ran'; echo '* filter=x' > .gitattributes; printf 1 > a"
    )
    await turn.run("true")
    assert not (tmp_path / "ran").exists()


async def test_a_command_is_synced_once_before_it_runs_and_once_after(tmp_path, work, monkeypatch):
    repository(work, {".gitignore": "*.log"})
    turn, sizes = await settled_turn(tmp_path), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))
    await turn.run("touch a a.log")
    (file,) = (tmp_path / "home/undo").iterdir()
    assert sizes[1:] == [file.stat().st_size]


async def test_a_filter_is_noticed_in_a_root_below_the_top(tmp_path, work):
    files = {"sub/.gitattributes": "d/a filter=r", "sub/d/a": "plain"}
    repository(work, files, "git config filter.r.clean 'tr a-z n-za-m'; touch -t 200101010000 sub/d/a")
    await assert_round_trip(Turn(tmp_path, folders=[work / "sub"]), "rm d/a")


@pytest.mark.usefixtures("small_limits")
async def test_touching_a_clean_file_is_no_change_and_costs_it_no_cover(tmp_path, work):
    repository(work, {"huge": "1" * 1500, "a": "2" * 900})
    write(work, {"b": "3" * 800, "c": "4" * 800})
    turn = await settled_turn(tmp_path)
    effects = await turn.run("touch huge")
    assert (effects.changes, effects.notice) == ((), None)
    shell(work, "touch a")
    await assert_round_trip(turn, "rm a b c")


async def test_secret_files_are_copied_before_smaller_ones(tmp_path, work, monkeypatch):
    monkeypatch.setattr(copies, "MAX_COPIED_BYTES", 10)
    write(repository(work, {".gitignore": ".env"}), {".env": "KEY=1234", "a": "12345"})
    await assert_round_trip(Turn(tmp_path), "rm .env")


@pytest.mark.parametrize("name", ["clean", "untracked"])
async def test_writes_within_one_tick_of_the_clock_are_told_apart(tmp_path, work, monkeypatch, name):
    write(repository(work, {"clean": "1"}), {"untracked": "1"})
    whole_seconds = time.time_ns() // 10**9 * 10**9 + 60 * 10**9

    def stamp_of(status):
        return status.st_ino, status.st_mode, status.st_size, whole_seconds, whole_seconds

    monkeypatch.setattr(stamps, "stamp_of", stamp_of)
    monkeypatch.setattr("whalepod.undo.tree.stamp_of", stamp_of)
    turn = Turn(tmp_path)
    await turn.run("true")
    write(work, {name: "2"})
    await assert_round_trip(turn, f"printf 3 > {name}; touch new")


async def test_on_windows_a_new_file_is_found_though_its_folder_keeps_its_date(tmp_path, work, monkeypatch):
    monkeypatch.setattr("whalepod.undo.tree.WINDOWS", True)
    monkeypatch.setattr("whalepod.undo.tree.folder_stamp", lambda _: (1, 0o40755, 0, 1, 1))
    repository(work, {"d/a": "1"})
    await assert_round_trip(await settled_turn(tmp_path), "touch d/new")


async def test_a_file_that_is_respelt_on_a_disk_that_ignores_case_is_not_new(tmp_path, work, monkeypatch):
    def lstat(path, **options):
        return real(str(path).replace("readme", "README"), **options)

    repository(work, {"readme": "1"})
    real, turn = os.lstat, await settled_turn(tmp_path)
    async with turn.log.command() as effects:
        shell(work, "mv readme README")
        monkeypatch.setattr(os, "lstat", lstat)
    assert "./README" not in [change.path for change in effects.changes]


async def test_a_file_that_could_not_be_read_is_tried_again(tmp_path, work, monkeypatch):
    def in_use(path):
        raise PermissionError(13, "It is in use")

    write(repository(work, {}), {"a": "1"})
    with monkeypatch.context() as patch:
        patch.setattr(disk, "read", in_use)
        turn = await settled_turn(tmp_path)
    await assert_round_trip(turn, "rm a")


async def test_a_folder_with_a_dead_link_to_git_is_an_ordinary_one(tmp_path, work):
    write(repository(work, {"copied/a": "1"}), {"copied/.git": "gitdir: ../nowhere\n"})
    await assert_round_trip(Turn(tmp_path), "echo 2 > copied/a")


async def test_the_backup_of_a_clean_file_that_was_written_anew_is_removed(tmp_path, work):
    repository(work, {"a": "1\n"})
    assert await assert_round_trip(await settled_turn(tmp_path), "sed -i.bak s/x/y/ a") == ["./a.bak"]


@pytest.mark.parametrize(
    "script", ["chmod +x a.log", "cp -p a.log ../old; echo 2 > a.log; touch -r ../old a.log"]
)
async def test_an_ignored_file_is_named_though_it_keeps_its_size_and_date(tmp_path, work, script):
    write(repository(work, {".gitignore": "*.log"}), {"a.log": "1\n"})
    turn = await settled_turn(tmp_path)
    await turn.run(script)
    assert (await turn.undo()).note.startswith("./a.log was left alone")
