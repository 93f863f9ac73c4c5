"""Undo of what commands changed."""

import os
import shutil
import tempfile

import pytest
import trio

from tests.support.repository import Turn, repository, shell, tree, write
from whalepod.host import Editor
from whalepod.undo import comparison, disk, tracked
from whalepod_protocol.workspace import UndoReport


async def assert_round_trip(turn, script, folder=None):
    folder = folder or turn.folder
    before = tree(folder)
    effects = await turn.run(script)
    after = tree(folder)
    assert effects.notice is None
    assert after != before
    names = sorted(change.path for change in effects.changes)
    assert await turn.undo(preview=True) == UndoReport(names, [], names)
    assert await turn.undo() == UndoReport(names, [], names)
    assert tree(folder) == before
    assert await turn.undo(redo=True) == UndoReport(names, [], names)
    assert tree(folder) == after
    return names


@pytest.mark.parametrize(
    "script",
    [
        "for f in clean dirty staged untracked missing new; do echo x >> $f; done",
        "rm -r clean dirty staged untracked run.sh link d",
        "chmod +x clean dirty untracked; chmod -x run.sh",
        "ln -sf dirty link; rm clean; ln -s nowhere clean; ln -s d new",
        "rm link; echo file > link",
        "rm clean; mkdir -p clean/deep; echo x > clean/deep/f",
        "rm -r d; echo x > d",
        "mv d e; ln -s e d",
        "rm -r d clean; ln -s d d",
        "echo x >> clean; echo x > new; git add -A",
        "git mv clean moved; git rm -qf dirty",
        "git stash -qu",
        "git reset -q --hard; git clean -qfd",
        "printf CLEAN > clean; printf DIRTY > dirty",
        "echo x > ':(odd) *name\n'; echo x >> 'é [1].txt'; echo x > \"$(printf 'bad\\377')\"",
    ],
)
async def test_a_commands_changes_are_undone_and_redone(tmp_path, work, script):
    names = ["clean", "dirty", "staged", "missing", "run.sh", "d/e/f", "é [1].txt"]
    repository(work, {name: name for name in names}, "chmod +x run.sh; ln -s clean link")
    shell(work, "echo 1 > staged; git add staged; printf dirtY > dirty; rm missing; echo mine > untracked")
    (work / "untracked").chmod(0o600)
    await assert_round_trip(Turn(tmp_path), script)


async def test_command_changes_are_listed_apart(tmp_path, work):
    repository(work, {"a": "1", "b": "1", "same": "1", ".gitignore": "*.log"})
    turn = Turn(tmp_path)
    turn.put("edited", "1")
    effects = await turn.run(
        "echo 2 > a; rm b; echo 1 > c; echo 1 > out.log; touch -t 200101010000 same edited"
    )
    kinds = {"./a": "modified", "./b": "deleted", "./c": "created"}
    assert {each.path: each.kind for each in effects.changes if each.by_command} == kinds
    report = await turn.undo()
    assert report == UndoReport([*kinds, "./edited"], [], [*kinds], report.note)
    assert report.note.startswith("./out.log was left alone")
    assert (work / "out.log").exists()


async def test_edits_and_commands_on_one_file_unwind_in_order(tmp_path, work):
    repository(work, {"a": "0\n"})
    turn = Turn(tmp_path)
    turn.put("a", "1\n")
    turn.put("new", "1\n")
    await turn.run("echo 2 >> a; chmod +x new")
    turn.put("a", "3\n")
    await turn.undo()
    assert shell(work, "git status --porcelain") == ""


async def test_only_folders_that_the_command_made_are_removed(tmp_path, work):
    repository(work, {"src/a": "1"})
    shell(work, "mkdir out src/old; touch -t 200101010000 src")
    turn = Turn(tmp_path)
    await turn.run("mkdir -p new/deep out/new; touch new/deep/f out/new/f src/old/f")
    await turn.undo()
    assert shell(work, "find * -type d | sort").split() == ["out", "src", "src/old"]


async def test_a_file_that_only_stopped_being_ignored_is_not_deleted(tmp_path, work):
    repository(work, {".gitignore": ".env\ndata/\n", ".env": "KEY=1", "data/deep/f": "1"})
    assert await assert_round_trip(Turn(tmp_path), "echo > .gitignore") == ["./.gitignore"]


@pytest.mark.parametrize(
    "setup",
    [
        "git config core.autocrlf true",
        "git config core.autocrlf input",
        "echo '* text=auto' > .gitattributes",
        "echo '* text eol=crlf' > .gitattributes",
        "echo '* ident' > .gitattributes",
        "echo '* filter=r' > .gitattributes; git config filter.r.clean 'tr a-z n-za-m'",
    ],
)
async def test_exact_bytes_return_where_git_converts_them(tmp_path, work, setup):
    files = {"lf": "a\nb\n", "crlf": "a\r\nb\r\n", "mixed": "a\r\nb\n", "id": "$Id: 1 $\n", "bin": "\0\r\n\n"}
    repository(work, files, f"{setup}; touch -t 200101010000 *")
    await assert_round_trip(Turn(tmp_path), "printf 'a\\nb\\n' > crlf; rm lf mixed id bin")


async def test_bytes_that_are_not_known_for_certain_are_not_guessed(tmp_path, work, monkeypatch):
    monkeypatch.setattr(tracked, "_MAX_INDEX_TO_READ_FILES", 0)
    files = {"mixed": "a\r\nb\n", "crlf": "a\r\n"}
    repository(work, files, "git config core.autocrlf true; touch -t 200101010000 *")
    turn = Turn(tmp_path)
    assert "./mixed cannot be undone" in (await turn.run("rm mixed crlf")).notice.text
    assert (await turn.undo()).conflicts == ["./mixed"]
    assert (work / "crlf").read_bytes() == b"a\r\n"


async def test_files_that_git_was_told_not_to_check_are_undone_too(tmp_path, work):
    repository(work, {"a": "1", "b": "1"})
    shell(
        work, "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo mine | tee a b"
    )
    await assert_round_trip(Turn(tmp_path), "echo x | tee a b")


async def test_files_in_a_merge_conflict_return_with_their_markers(tmp_path, work):
    repository(work, {"a": "0\n"})
    shell(work, "echo 1 > a; git stash -q; echo 2 > a; git commit -qam two; git stash pop || true")
    await assert_round_trip(Turn(tmp_path), "echo 3 > a; git add a")


async def test_a_repository_without_commits_works(tmp_path, work):
    shell(work, "git init -q; echo 1 > a")
    await assert_round_trip(Turn(tmp_path), "echo 2 | tee a b; git add a")


async def test_many_changed_files_are_undone(tmp_path, work):
    repository(work, {f"f{n}": str(n) for n in range(60)})
    await assert_round_trip(Turn(tmp_path, private=True), "rm f*")
    assert list((tmp_path / "home").iterdir()) == []


async def test_the_users_index_objects_and_history_are_never_touched(tmp_path, work, monkeypatch):
    repository(work, {"a": "1", "stale": "1"}, "git config core.splitIndex true")
    shell(work, "touch -t 200101010000 stale; echo 1 > untracked")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = tree(work / ".git")
    await assert_round_trip(Turn(tmp_path), "echo 2 | tee a stale untracked new")
    assert tree(work / ".git") == before
    assert list(scratch.iterdir()) == []


async def test_a_file_that_the_editor_saved_meanwhile_is_a_conflict(tmp_path, work):
    class Saving(Editor):
        async def saved_since(self, epoch_seconds):
            return [work / "typed"]

    repository(work, {"typed": "1", "built": "1"})
    turn = Turn(tmp_path, editor=Saving())
    await turn.run("printf 2 | tee typed built")
    report = await turn.undo()
    assert (report.reverted, report.conflicts) == (["./built"], ["./typed"])
    assert (work / "typed").read_text() == "2"


async def test_everything_is_a_conflict_if_head_moved(tmp_path, work):
    repository(work, {"a": "1"})
    turn = Turn(tmp_path)
    turn.put("edited", "1")
    await turn.run("echo 2 | tee a b; git add -A; git commit -qm second")
    report = await turn.undo()
    assert (report.reverted, report.conflicts) == ([], ["./a", "./b", "./edited"])
    assert "HEAD moved" in report.note
    assert shell(work, "git status --porcelain") == ""


async def test_outside_git_the_turn_is_told_once_and_no_process_starts(tmp_path, work, monkeypatch):
    monkeypatch.delattr(trio.lowlevel, "open_process")
    turn = Turn(tmp_path)
    turn.put("edited", "1")
    notice = (await turn.run("touch a")).notice
    assert notice.code == "undo_unavailable"
    assert (await turn.run("touch b")).notice is None
    report = await turn.undo()
    assert report == UndoReport(["./edited"], [], [], report.note)
    assert report.note.startswith(f"{notice.text}\n./a, ./b were left alone")


async def test_without_git_the_command_still_runs(tmp_path, work, monkeypatch):
    repository(work, {})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Git is not installed" in (await Turn(tmp_path).run("touch a")).notice.text


@pytest.mark.parametrize(
    ("before", "script", "reason"),
    [
        ("touch 1 2 3", "touch a", "more than 2 files there"),
        (":", "touch 1 2 3", "changed more than 2 files"),
        (":", "seq 100 > a", "./a cannot be undone"),
        ("seq 100 > a", "echo 1 > a", "./a cannot be undone"),
        (":", "git init -q inner; touch inner/a", "new repository"),
        (":", "rm -rf .git", ".git is gone"),
    ],
)
async def test_what_cannot_be_undone_is_said_and_left_alone(
    tmp_path, work, monkeypatch, before, script, reason
):
    monkeypatch.setattr(comparison, "MAX_FILES", 2)
    monkeypatch.setattr(disk, "MAX_FILE_BYTES", 100)
    shell(repository(work, {}), before)
    turn = Turn(tmp_path)
    notice = (await turn.run(script)).notice
    assert notice.code == "undo_unavailable"
    assert reason in notice.text
    after = tree(work)
    assert notice.text.partition("undone: ")[2] in (await turn.undo()).note
    assert tree(work) == after


async def test_a_large_file_that_the_command_leaves_alone_is_no_obstacle(tmp_path, work, monkeypatch):
    monkeypatch.setattr(disk, "MAX_FILE_BYTES", 100)
    shell(repository(work, {}), "seq 100 > large; mkfifo pipe")
    await assert_round_trip(Turn(tmp_path), "touch a")


async def test_a_cancelled_command_is_undone_too(tmp_path, work):
    repository(work, {})
    turn = Turn(tmp_path)
    with trio.CancelScope() as scope:
        async with turn.log.command() as effects:
            write(work, {"a": "1"})
            scope.cancel()
            await trio.sleep_forever()
    assert [change.path for change in effects.changes] == (await turn.undo()).reverted == ["./a"]


async def test_after_a_crash_in_a_command_the_rest_is_undone_and_the_gap_is_named(tmp_path, work):
    repository(work, {})
    turn = Turn(tmp_path)
    await turn.run("touch earlier")
    async with turn.log.command():
        write(work, {"a": "1"})
        shutil.copytree(tmp_path / "home", tmp_path / "at the crash")
    shutil.rmtree(tmp_path / "home")
    os.rename(tmp_path / "at the crash", tmp_path / "home")
    turn.restart()
    report = await turn.undo()
    assert report.reverted == ["./earlier"]
    assert "A command was running" in report.note


async def test_each_of_several_roots_is_undone_as_far_as_it_can_be(tmp_path):
    folders = [repository(tmp_path / name, {"f": "1"}) for name in "ab"] + [tmp_path / "plain"]
    turn = Turn(tmp_path, folders=folders)
    effects = await turn.run("cd ..; echo 2 | tee a/f b/f plain/f")
    assert "./plain " in effects.notice.text
    assert (await turn.undo()).reverted == ["./a/f", "./b/f"]


async def test_a_root_inside_a_repository_undoes_only_its_own_files(tmp_path):
    top = repository(tmp_path / "top", {"sub/clean": "1", "sub/dirty": "1", "beside": "1"})
    write(top, {"sub/dirty": "2"})
    turn = Turn(tmp_path, folders=[top / "sub"])
    names = await assert_round_trip(turn, "echo 3 | tee clean dirty new ../beside ../other")
    assert names == ["./clean", "./dirty", "./new"]


@pytest.mark.parametrize("root", ["ignored", "ignored/deep"])
async def test_a_root_that_its_repository_ignores_is_like_one_outside_git(tmp_path, root):
    top = repository(tmp_path / "top", {".gitignore": "ignored", "ignored/deep/a": "1"})
    assert "Git ignores" in (await Turn(tmp_path, folders=[top / root]).run("touch b")).notice.text


async def test_submodules_and_nested_repositories_are_undone(tmp_path, work):
    repository(work / "module", {"a": "1"})
    repository(work, {})
    repository(work / "nested", {"a": "1"})
    names = await assert_round_trip(Turn(tmp_path), "echo 2 | tee module/a nested/a")
    assert names == ["./module/a", "./nested/a"]


async def test_a_linked_worktree_is_undone(tmp_path, work):
    shell(repository(work, {"a": "1"}), "git worktree add -q ../linked")
    await assert_round_trip(Turn(tmp_path, folders=[tmp_path / "linked"]), "echo 2 > a")


async def test_our_own_folder_inside_the_workspace_is_not_a_change(tmp_path, work):
    repository(work, {})
    assert [each.path for each in (await Turn(tmp_path, home=work / "h").run("touch a h/b")).changes] == [
        "./a"
    ]


@pytest.mark.parametrize("move", [".env env.old", "data old", "data/f f", "data/deep/f f", "a data/a"])
async def test_an_ignored_file_that_was_renamed_is_moved_back(tmp_path, work, move):
    files = {".gitignore": ".env\ndata/\n", ".env": "1", "data/f": "22", "data/deep/f": "333", "a": "4444"}
    repository(work, files)
    await assert_round_trip(Turn(tmp_path), f"mv {move}; touch new")


async def test_unpacked_files_are_undone_though_their_dates_are_old(tmp_path, work):
    repository(work, {".gitignore": ".env", ".env": "1"})
    await assert_round_trip(Turn(tmp_path), "echo 1 > a; touch -t 200101010000 a")
