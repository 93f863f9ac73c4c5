"""Undo of what file tools changed."""

import os
import shutil
import stat

import pytest

from tests.support.repository import Turn, tree, write
from whalepod.host import Buffer, Editor
from whalepod.undo import journal, store
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.workspace import UndoReport

LINES = "".join(f"line {n}\n" for n in range(10))


def changed(text, **words):
    for number, word in words.items():
        text = text.replace(f"line {number[1:]}\n", f"{word}\n")
    return text


async def test_undo_reverts_only_that_turn_and_redo_brings_it_back(tmp_path, work):
    write(work, {"edited": "old", "deleted": "#!/bin/sh", "other": "x"})
    (work / "deleted").chmod(0o750)
    (work / "empty").mkdir()
    turn = Turn(tmp_path)
    Turn(tmp_path).put("other", "y")
    before = tree(work)
    turn.put("edited", "new")
    turn.put("edited", "newer")
    turn.put("deleted", None)
    turn.put("empty/made/created", "z")
    after, names = tree(work), ["./deleted", "./edited", "./empty/made/created"]

    for _ in range(2):
        assert await turn.undo() == UndoReport(names, [], [])
        assert tree(work) == before
        assert list((work / "empty").iterdir()) == []
        assert (await turn.undo()).reverted == []
        assert await turn.undo(redo=True) == UndoReport(names, [], [])
        assert tree(work) == after
        assert (await turn.undo(redo=True)).reverted == []


async def test_a_preview_gives_the_same_list_and_changes_nothing(tmp_path, work):
    turn = Turn(tmp_path)
    turn.put("a", "1")
    turn.put("b", "1")
    write(work, {"b": "mine"})
    everything = tree(tmp_path)
    preview = await turn.undo(preview=True)
    assert tree(tmp_path) == everything
    assert (preview.reverted, preview.conflicts) == (["./a"], ["./b"])
    assert await turn.undo() == preview


async def test_a_later_change_elsewhere_in_the_file_is_kept_by_undo_and_by_redo(tmp_path, work):
    write(work, {"a": LINES})
    turn = Turn(tmp_path)
    turn.put("a", changed(LINES, n1="turn"))
    write(work, {"a": changed(LINES, n1="turn", n5="user")})
    assert (await turn.undo()).reverted == ["./a"]
    assert (work / "a").read_text() == changed(LINES, n5="user")
    write(work, {"a": changed(LINES, n5="user", n8="again")})
    await turn.undo(redo=True)
    assert (work / "a").read_text() == changed(LINES, n1="turn", n5="user", n8="again")


async def test_another_conversations_change_between_two_edits_is_kept(tmp_path, work):
    write(work, {"a": LINES})
    turn, other = Turn(tmp_path), Turn(tmp_path)
    turn.put("a", changed(LINES, n1="first"))
    other.put("a", changed(LINES, n1="first", n4="other"))
    turn.put("a", changed(LINES, n1="first", n4="other", n7="second"))
    await turn.undo()
    assert (work / "a").read_text() == changed(LINES, n4="other")
    await other.undo()
    assert (work / "a").read_text() == LINES


async def test_an_overlapping_change_between_two_edits_leaves_the_whole_file_alone(tmp_path, work):
    write(work, {"a": LINES})
    turn = Turn(tmp_path)
    turn.put("a", changed(LINES, n1="first"))
    Turn(tmp_path).put("a", changed(LINES, n1="other"))
    turn.put("a", changed(LINES, n1="other", n7="second"))
    assert (await turn.undo()).conflicts == ["./a"]
    assert (work / "a").read_text() == changed(LINES, n1="other", n7="second")


@pytest.mark.parametrize(
    ("before", "after", "later"),
    [
        ("a\nb\nc\n", "a\nB\nc\n", "a\nB!\nc\n"),
        ("a\nb\nc\n", "a\nB\nc\n", "a\nB\nnext to it\nc\n"),
        ("a\nb\nc\n", "a\nB\nc\n", "a\nB\nc\na\nB\nc\n"),
        ("a\nb\nc\n", "a\nB\nc\n", None),
        (None, "made\n", "made\n\nadded to\n"),
        ("deleted\n", None, "made again\n"),
        (b"\0\na\nb\nc\n", b"\0\nA\nb\nc\n", b"\0\nA\nb\nC\n"),
        (b"\xe9\nb\nc\n\xe9\n", b"e\nb\nc\n\xe9\n", "e\nb\nc\né\n".encode()),
    ],
)
async def test_a_conflict_is_reported_and_not_overwritten(tmp_path, work, before, after, later):
    write(work, {"a": before} if before else {})
    turn = Turn(tmp_path)
    turn.put("a", after)
    Turn(tmp_path).put("a", later)
    theirs = tree(work)
    assert await turn.undo() == UndoReport([], ["./a"], [], "./a was left alone: it has changed since.")
    assert tree(work) == theirs


async def test_a_conflict_can_be_undone_once_it_is_out_of_the_way(tmp_path, work):
    turn, other = Turn(tmp_path), Turn(tmp_path)
    turn.put("a", "1")
    turn.put("b", "1")
    other.put("b", "2")
    await turn.undo()
    await other.undo()
    assert await turn.undo() == UndoReport(["./b"], [], [])
    assert (await turn.undo(redo=True)).reverted == ["./a", "./b"]


async def test_a_scratch_file_of_the_turn_gives_no_claim_on_a_later_one(tmp_path, work):
    turn = Turn(tmp_path)
    turn.put("a", "same")
    turn.put("a", None)
    write(work, {"a": "same"})
    assert await turn.undo() == UndoReport([], [], [])


async def test_a_later_change_of_mode_is_kept(tmp_path, work):
    write(work, {"a": "old"})
    turn = Turn(tmp_path)
    turn.put("a", "new")
    (work / "a").chmod(0o700)
    await turn.undo()
    assert tree(work) == {"a": (b"old", 0o700)}


async def test_unsaved_editor_text_is_a_conflict(tmp_path, work):
    class Typing(Editor):
        async def buffer(self, path):
            return Buffer("typed" if path.name == "a" else None)

    turn = Turn(tmp_path, editor=Typing())
    turn.put("a", "1")
    turn.put("b", "1")
    report = await turn.undo()
    assert (report.reverted, report.conflicts, list(tree(work))) == (["./b"], ["./a"], ["a"])


async def test_undo_and_redo_work_after_restarts(tmp_path, work):
    write(work, {"a": "old"})
    turn = Turn(tmp_path)
    turn.put("a", "new")
    for redo, text in ((False, "old"), (True, "new")):
        turn.restart()
        await turn.undo(redo=redo)
        assert (work / "a").read_text() == text


async def test_a_crash_at_any_byte_of_a_record_leaves_the_earlier_edits_undoable(tmp_path, work):
    write(work, {"a": "0"})
    turn = Turn(tmp_path)
    turn.put("a", "1")
    (file,) = (tmp_path / "home/undo").iterdir()
    start = file.stat().st_size
    turn.log.record(work / "a", b"1", b"never written")
    whole = file.read_bytes()
    for size in (*range(start, len(whole), 9), len(whole)):
        file.write_bytes(whole[:size])
        turn.restart()
        await turn.undo()
        assert (work / "a").read_text() == "0"
        await turn.undo(redo=True)
        assert (work / "a").read_text() == "1"


async def test_an_undo_that_failed_to_write_can_be_tried_again(tmp_path, work, monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    write(work, {"a": "old"})
    turn = Turn(tmp_path)
    turn.put("a", "new")
    with monkeypatch.context() as patch:
        patch.setattr("os.replace", full)
        assert (await turn.undo()).note == "./a was left alone: No space left on device."
    assert (await turn.undo()).reverted == ["./a"]
    assert (work / "a").read_text() == "old"


async def test_damaged_undo_data_is_never_written_to_a_file(tmp_path, work):
    write(work, {"a": "precious"})
    turn = Turn(tmp_path)
    turn.put("a", "new")
    (file,) = (tmp_path / "home/undo").iterdir()
    file.write_bytes(file.read_bytes().replace(b"precious", b"PRECIOUS"))
    assert "damaged" in (await turn.undo()).note
    assert (work / "a").read_text() == "new"


async def test_no_link_that_appeared_since_leads_a_write_outside(tmp_path, work):
    write(work, {"d/edited": "old", "d/deleted": "old", "f": "old"})
    turn = Turn(tmp_path)
    for name, content in {"d/edited": "new", "d/deleted": None, "d/created": "new", "f": "new"}.items():
        turn.put(name, content)
    shutil.move(work / "d", tmp_path / "outside")
    shutil.move(work / "f", tmp_path / "outside")
    (work / "d").symlink_to(tmp_path / "outside")
    (work / "f").symlink_to(tmp_path / "outside/f")
    outside = tree(tmp_path / "outside")
    assert (await turn.undo()).conflicts == ["./d/created", "./d/deleted", "./d/edited", "./f"]
    assert tree(tmp_path / "outside") == outside


async def test_a_folder_that_is_no_longer_a_root_is_left_alone(tmp_path, work):
    turn = Turn(tmp_path)
    turn.put("a", "1")
    elsewhere = Turn(tmp_path, folders=[tmp_path / "elsewhere"]).context.roots
    report = await turn.undo(elsewhere)
    assert report.conflicts == [str(work / "a")]
    assert (work / "a").exists()


def test_only_the_user_can_read_undo_data(tmp_path):
    turn = Turn(tmp_path)
    turn.put("a", "1")
    folder = tmp_path / "home/undo"
    assert [stat.S_IMODE(each.stat().st_mode) for each in (folder, *folder.iterdir())] == [0o700, 0o600]


async def test_a_private_chat_keeps_undo_in_memory_only(tmp_path, work):
    turn = Turn(tmp_path, private=True)
    turn.put("a", "1")
    assert (await turn.undo()).reverted == ["./a"]
    assert (await turn.undo(redo=True)).reverted == ["./a"]
    assert list((tmp_path / "home").iterdir()) == []
    turn.restart()
    assert "no undo data" in (await turn.undo()).note


@pytest.mark.parametrize("private", [False, True])
async def test_the_oldest_turns_make_way(tmp_path, work, monkeypatch, private):
    monkeypatch.setattr(store, "MAX_STORE_BYTES", store.MAX_TURN_BYTES + 25_000)
    monkeypatch.setattr(store, "MAX_MEMORY_BYTES", 25_000)
    shared = store.UndoStore(tmp_path / "home")
    turns = [Turn(tmp_path, private=private, store=shared) for _ in range(5)]
    for number, turn in enumerate(turns):
        turn.put(f"f{number}", b"x" * 10_000)
        for file in (tmp_path / "home").glob("undo/*"):
            os.utime(file, (0, file.stat().st_mtime - 1))
    assert [bool((await turn.undo()).reverted) for turn in turns] == [False, False, True, True, True]


async def test_an_edit_past_the_turns_limit_is_a_conflict_that_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_TURN_BYTES", 2**20)
    turn = Turn(tmp_path)
    turn.put("large", b"x" * 2**21)
    turn.put("small", b"x")
    report = await turn.undo()
    assert report == UndoReport(["./small"], ["./large"], [], report.note)
    assert "more than 1 MiB" in report.note


def test_an_edit_that_cannot_be_recorded_does_not_start(tmp_path, work):
    turn = Turn(tmp_path)
    write(tmp_path, {"home/undo": "in the way"})
    with pytest.raises(ToolError, match="undo data cannot be saved"):
        turn.put("a", "1")
    assert tree(work) == {}


async def test_a_deleted_link_comes_back_as_a_link(tmp_path, work):
    write(work, {"target": "1"})
    (work / "link").symlink_to("target")
    before, turn = tree(work), Turn(tmp_path)
    turn.put("link", None)
    await turn.undo()
    assert tree(work) == before


@pytest.mark.parametrize("private", [False, True])
async def test_erasing_removes_the_data_of_those_turns_alone(tmp_path, private):
    shared = store.UndoStore(tmp_path / "home")
    erased, kept = (Turn(tmp_path, private=private, store=shared) for _ in range(2))
    erased.put("a", "to be forgotten")
    kept.put("b", "1")
    shared.erase([erased.context.turn.generation_id, "a turn that changed nothing"])
    assert "to be forgotten" not in repr(tree(tmp_path / "home"))
    assert "no undo data" in (await erased.undo()).note
    assert (await kept.undo()).reverted == ["./b"]
