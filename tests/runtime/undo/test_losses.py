"""Undo takes away nothing that may be the last of a file, and names what it cannot bring back."""

import json
import os
import time

import pytest

from tests.runtime.undo.test_commands import assert_round_trip
from tests.support.repository import Turn, repository, shell, tree, write
from whalepod.undo import journal

pytestmark = pytest.mark.usefixtures("small_limits")

HUGE = "a,b\n" * 500
PHOTOS = {f"photos/{number}.jpg": f"{number:4}" * 100 for number in range(10)}


def let_the_clock_tick():
    """Files are dated by a clock that moves in steps of some milliseconds."""
    time.sleep(0.05)


@pytest.mark.parametrize("kind", ["tracked", "untracked", "ignored"])
@pytest.mark.parametrize(
    "script",
    ["mv photos images", "mv big.csv photos/", "mv big.csv old.csv; echo new > big.csv", "mv -f big.csv a"],
)
async def test_files_are_moved_back_though_there_is_no_copy(tmp_path, work, kind, script):
    files = {**PHOTOS, "big.csv": HUGE}
    repository(work, {"a": "1"} | (files if kind == "tracked" else {}))
    write(work, {} if kind == "tracked" else files)
    write(work, {".gitignore": "photos\nbig.csv"} if kind == "ignored" else {})
    await assert_round_trip(Turn(tmp_path), script)


async def test_a_huge_files_mode_is_undone(tmp_path, work):
    write(repository(work, {}), {"big": HUGE})
    await assert_round_trip(Turn(tmp_path), "chmod +x big")


@pytest.mark.parametrize("kind", ["tracked", "untracked", "ignored"])
@pytest.mark.parametrize(
    ("commands", "left"),
    [
        (["gzip d/big"], "./d/big.gz"),
        (["gzip -c d/big > big.gz", "rm d/big"], "./big.gz"),
        (["gzip -c d/big > big.gz; rm -r d", "mv big.gz other"], "./other"),
        (["gzip -c d/big >> a; rm d/big"], "./a"),
        (["gzip -c d/big > big.gz; : > d/big"], "./big.gz"),
    ],
)
async def test_what_commands_made_stays_while_what_they_removed_cannot_return(
    tmp_path, work, kind, commands, left
):
    repository(work, {"a": "1", ".gitignore": "d/" * (kind == "ignored"), "deleted": "1"})
    write(work, {"d/big": HUGE})
    shell(work, "git add -A" if kind == "tracked" else ":")
    turn = Turn(tmp_path)
    turn.put("edited", "1")
    for command in (*commands, "rm deleted"):
        await turn.run(command)
    archive = (work / left).read_bytes()
    turn.restart()
    for _ in range(2):
        report = await turn.undo()
        assert (work / left).read_bytes() == archive
        assert "./d/big" in report.note
        assert left in report.note
        assert (work / "deleted").exists()
        assert not (work / "edited").exists()


async def test_an_archive_stays_when_a_file_tool_has_moved_it(tmp_path, work):
    write(repository(work, {}), {"big": HUGE})
    turn = Turn(tmp_path)
    await turn.run("gzip big")
    turn.put("kept.gz", (work / "big.gz").read_bytes())
    turn.put("big.gz", None)
    assert (await turn.undo()).conflicts == ["./big", "./kept.gz"]


@pytest.mark.parametrize("script", ["mv a b", "gzip -c a > b; rm a", "gzip -c a > b; echo 2 > a", None])
async def test_a_file_stays_while_something_else_has_taken_its_old_place(tmp_path, work, script):
    write(repository(work, {}), {"a": "only copy"})
    turn = Turn(tmp_path)
    if script:
        await turn.run(script)
    else:
        turn.put("b", "only copy")
        turn.put("a", None)
    after = tree(work)
    write(work, {"a": "the user's"})
    report = await turn.undo()
    assert report.conflicts == ["./a", "./b"]
    assert "./b was left alone: that may be all that is left of ./a." in report.note
    (work / "a").unlink()
    write(work, {"a": after["a"][0]} if "a" in after else {})
    await turn.undo()
    assert {name: data for name, (data, _) in tree(work).items()} == {"a": b"only copy"}


async def test_nothing_is_removed_if_the_disk_refuses_to_bring_a_file_back(tmp_path, work, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    write(repository(work, {}), {"a": "only copy"})
    before, turn = tree(work), Turn(tmp_path)
    await turn.run("gzip a")
    with monkeypatch.context() as patch:
        patch.setattr("os.replace", full)
        for _ in range(2):
            assert (await turn.undo()).conflicts == ["./a", "./a.gz"]
    assert list(tree(work)) == ["a.gz"]
    await turn.undo()
    assert tree(work) == before


async def test_a_move_past_the_turns_limit_is_undone(tmp_path, work, monkeypatch):
    monkeypatch.setattr(journal, "MAX_TURN_BYTES", 100)
    write(repository(work, {}), PHOTOS)
    before, turn = tree(work), Turn(tmp_path)
    await turn.run("mv photos images")
    assert (await turn.undo()).conflicts == []
    assert tree(work) == before


async def test_git_clean_is_undone_for_secrets_and_names_the_rest(tmp_path, work):
    secrets = {".env": "KEY=1", "keys/deep/id_rsa": "private"}
    others = {"notes.log": "1", "build/out": "1", "node_modules/a/index.js": "1"}
    repository(work, {".gitignore": ".env\nkeys\n*.log\nbuild\nnode_modules"} | secrets | others)
    (work / ".env").chmod(0o600)
    before, turn = tree(work), Turn(tmp_path)
    effects = await turn.run("git clean -qfdx")
    assert [each.diff for each in effects.changes] == ["", ""]
    report = await turn.undo()
    assert report.reverted == ["./.env", "./keys/deep/id_rsa"]
    assert report.conflicts == ["./build/out", "./notes.log"]
    assert "./node_modules cannot be restored" in report.note
    assert tree(work) == {name: each for name, each in before.items() if name not in others}


@pytest.mark.parametrize("commands", [["rm -r __pycache__; touch new"], ["rm old.log", "touch new"]])
async def test_a_cache_or_an_earlier_loss_holds_nothing_back(tmp_path, work, commands):
    repository(work, {".gitignore": "__pycache__\n*.log", "__pycache__/a.pyc": "1", "old.log": "1"})
    turn = Turn(tmp_path)
    for command in (*commands, "echo 1 > scratch.log; seq 1000 > huge", "rm scratch.log huge"):
        await turn.run(command)
    report = await turn.undo()
    assert report.reverted == ["./new"]
    assert "scratch" not in report.note


@pytest.mark.parametrize("script", ["tar czf all.tgz data; rm -r data", "tar czf all.tgz data; rm data/*"])
async def test_an_ignored_folder_that_is_too_large_to_list_counts_as_lost(
    tmp_path, work, monkeypatch, script
):
    monkeypatch.setattr("whalepod.undo.tree.MAX_LISTED", 1)
    repository(work, {".gitignore": "data", "data/a": "1", "data/b": "2"})
    let_the_clock_tick()
    turn = Turn(tmp_path)
    await turn.run(script)
    report = await turn.undo()
    assert report.conflicts == ["./all.tgz"]
    assert "./data " in report.note


@pytest.mark.parametrize("target", ["new", "a"])
async def test_a_file_that_was_moved_in_from_outside_stays(tmp_path, work, target):
    repository(work, {"a": "1"})
    write(tmp_path, {"download": "only copy"})
    let_the_clock_tick()
    turn = Turn(tmp_path)
    await turn.run(f"mv ../download {target}; touch made")
    report = await turn.undo()
    assert (report.reverted, report.conflicts) == (["./made"], [f"./{target}"])
    assert (work / target).read_text() == "only copy"


async def test_repositories_inside_a_plain_folder_are_undone(tmp_path, work):
    repository(work / "api", {"a": "1", ".gitignore": ".env", ".env": "KEY=1"})
    repository(work / "clients/web", {"a": "1"})
    write(work, {"notes": "1"})
    before, turn = tree(work), Turn(tmp_path)
    effects = await turn.run("git -C api clean -qfdx; echo 2 | tee api/a clients/web/a; mv notes api")
    assert "outside its repositories" in effects.notice.text
    assert (await turn.undo()).conflicts == []
    assert tree(work) == before


@pytest.mark.parametrize(
    ("script", "left"), [("rm -rf inner/.git", "inner/a"), ("tar czf i.tgz inner/a; rm -rf inner", "i.tgz")]
)
async def test_the_end_of_a_nested_repository_is_not_the_end_of_its_files(tmp_path, work, script, left):
    repository(repository(work, {}) / "inner", {"a": "1"})
    turn = Turn(tmp_path)
    await turn.run(script)
    assert "./inner " in (await turn.undo()).note
    assert (work / left).exists()


async def test_a_deleted_file_returns_with_its_permissions(tmp_path, work):
    repository(work, {"private": "1"}, "chmod 600 private")
    await assert_round_trip(Turn(tmp_path), "rm private")


async def test_undo_data_of_the_first_release_is_undone_without_loss(tmp_path, work):
    def step(name, before, after, obstacle=""):
        return ["step", str(work / name), "command", before, after, 0, obstacle]

    digests = {
        "1": "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b",
        "2": "d4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35",
    }
    records = [
        step("deleted", [digests["1"], 0o644], None),
        step("big.gz", None, [digests["2"], None]),
        step("big", None, None, "an exact copy of it could not be kept"),
        ["note", "running", ""],
    ]
    turn = Turn(tmp_path)
    turn.put("edited", "3")
    (file,) = (tmp_path / "home/undo").iterdir()
    with file.open("a") as stream:
        stream.writelines(f'["blob", "{digest}", 1]\n{data}' for data, digest in digests.items())
        stream.writelines(json.dumps(record) + "\n" for record in records)
    write(work, {"big.gz": "2"})
    report = await turn.undo()
    assert (report.reverted, report.conflicts) == (["./deleted", "./edited"], ["./big", "./big.gz"])
    assert sorted(os.listdir(work)) == ["big.gz", "deleted"]
