"""What every change must keep, and what must stop it."""

import errno
import os
import stat

import pytest
import trio

from tests.support.tools import file_caller, plant
from whalepod.host import Buffer, Editor
from whalepod.tools.files.versions import Versions
from whalepod.undo import UndoStore
from whalepod_actors.ports.tools import ToolError
from whalepod_actors.ports.workspace import UndoRequest
from whalepod_protocol.workspace import FileChange

CHANGES = {
    "create_file": {"content": "X\ny\n"},
    "edit_file": {"search": "x", "replace": "X"},
    "apply_patch": {"diff": "@@\n-x\n+X\n"},
    "move_file": {"to": "moved"},
    "delete_file": {},
}
REWRITES = ["create_file", "edit_file", "apply_patch"]


class Typist(Editor):
    unsaved = None

    async def buffer(self, path):
        return Buffer(self.unsaved)

    async def diagnostics(self, path):
        return [f"{path.name}:1: undefined name X"]


@pytest.fixture
async def f(chat, work):
    plant(work, {"f": "x\ny\n"})
    await chat.call("read_file", path="f")
    return work / "f"


@pytest.fixture
def pair(tmp_path, work):
    plant(work, {"f": "x\ny\n"})
    versions = Versions()
    return file_caller(tmp_path, versions=versions), file_caller(tmp_path, versions=versions)


@pytest.mark.parametrize("tool", REWRITES)
async def test_a_change_previews_and_records_its_diff_and_keeps_the_mode(chat, f, tool):
    f.chmod(0o755)
    action = await chat.prepare(tool, path="f", **CHANGES[tool])
    diff = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n-x\n+X\n y\n"
    assert (action.effect, action.rule, action.sensitive, action.preview.diff) == (
        "change",
        tool,
        False,
        diff,
    )
    assert f.read_text() == "x\ny\n"
    assert (await chat.run(action)).changes == (FileChange("./f", "modified", action.preview.lines),)
    assert (f.read_text(), stat.S_IMODE(f.stat().st_mode)) == ("X\ny\n", 0o755)


@pytest.mark.parametrize("tool", REWRITES)
async def test_a_write_through_a_link_changes_its_target(chat, work, f, tool):
    (work / "link").symlink_to("f")
    assert "./f" in (await chat.call(tool, path="link", **CHANGES[tool])).text
    assert (work / "link").is_symlink()
    assert f.read_text() == "X\ny\n"


async def test_a_split_hard_link_is_reported(chat, work, f):
    os.link(f, work / "twin")
    assert "split from its other hard links" in (await chat.call("create_file", path="f", content="z")).text
    assert (work / "twin").read_text() == "x\ny\n"


@pytest.mark.parametrize("tool", CHANGES)
async def test_a_read_only_file_is_refused(chat, f, tool):
    f.chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        await chat.call(tool, path="f", **CHANGES[tool])


@pytest.mark.parametrize("tool", CHANGES)
async def test_a_file_that_changed_after_the_preview_is_left_alone(chat, f, tool):
    action = await chat.prepare(tool, path="f", **CHANGES[tool])
    evidence = await action.evidence()
    assert evidence == await action.evidence()
    f.write_text("x\ny\ntheirs\n")
    assert evidence != await action.evidence()
    way_on = "Read it again" if tool == "create_file" else "send it again"
    with pytest.raises(ToolError, match=rf"(?s)Stale.*{way_on}.*\+theirs"):
        await chat.run(action)
    assert f.read_text() == "x\ny\ntheirs\n"


async def test_a_file_that_appeared_after_the_preview_is_left_alone(chat, work):
    action = await chat.prepare("create_file", path="new", content="mine")
    plant(work, {"new": "theirs"})
    with pytest.raises(ToolError, match="Stale"):
        await chat.run(action)
    assert (work / "new").read_text() == "theirs"


@pytest.mark.parametrize("target", ["work/other", "work/.git", "outside"])
async def test_a_folder_swapped_for_a_link_after_the_preview_is_not_followed(chat, tmp_path, work, target):
    action = await chat.prepare("create_file", path="src/new", content="mine")
    (tmp_path / target).mkdir()
    (work / "src").symlink_to(tmp_path / target)
    with pytest.raises(ToolError):
        await chat.run(action)
    assert os.listdir(tmp_path / target) == []


async def test_an_overwrite_after_anothers_edit_is_stale_and_says_what_changed(pair, work):
    for chat in pair:
        await chat.call("read_file", path="f")
    one, other = pair
    await one.call("edit_file", path="f", search="x", replace="one's")
    with pytest.raises(ToolError, match=r"(?s)Stale.*-x\n\+one's"):
        await other.call("create_file", path="f", content="z\n")
    await other.call("edit_file", path="f", search="y", replace="other's")
    with pytest.raises(ToolError, match="Stale"):
        await other.call("create_file", path="f", content="z\n")
    assert (work / "f").read_text() == "one's\nother's\n"


async def test_only_a_whole_read_and_ones_own_changes_license_an_overwrite(pair):
    chat, _ = pair
    await chat.call("read_file", path="f", limit=1)
    await chat.call("edit_file", path="f", search="x", replace="X")
    with pytest.raises(ToolError, match="not read all of it"):
        await chat.call("create_file", path="f", content="z\n")
    await chat.call("read_file", path="f")
    await chat.call("edit_file", path="f", search="y", replace="Y")
    await chat.call("move_file", path="f", to="g")
    assert (await chat.call("create_file", path="g", content="z\n")).text == "Overwrote ./g."


async def test_sixteen_conversations_that_resend_when_stale_lose_no_line(tmp_path, work):
    plant(work, {"f": "END\n"})
    lock = trio.Lock()

    async def add(name):
        chat = file_caller(tmp_path)
        while True:
            action = await chat.prepare("edit_file", path="f", search="END", replace=f"{name}\nEND")
            try:
                async with lock:
                    return await chat.run(action)
            except ToolError as error:
                if "send it again" not in str(error):
                    raise

    async with trio.open_nursery() as nursery:
        for name in range(16):
            nursery.start_soon(add, name)
    assert sorted((work / "f").read_text().split()) == sorted([*map(str, range(16)), "END"])


@pytest.mark.skipif(os.name == "nt", reason="no limit on file size to set")
@pytest.mark.parametrize("path", ["f", "new/folder/f"])
async def test_a_disk_that_fills_halfway_leaves_everything_as_it_was(tmp_path, work, path):
    import resource

    plant(work, {"f": "old\n"})
    chat = file_caller(tmp_path, private=True)
    await chat.call("read_file", path="f")
    action = await chat.prepare("create_file", path=path, content="new\n" * 2**20)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, limits[1]))
    try:
        with pytest.raises(ToolError, match=f"Cannot change ./{path}: {os.strerror(errno.EFBIG)}"):
            await chat.run(action)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(work) == ["f"]
    assert (work / "f").read_text() == "old\n"


@pytest.mark.parametrize("tool", CHANGES)
async def test_unsaved_text_stops_a_change_even_after_its_preview(tmp_path, f, tool):
    chat = file_caller(tmp_path, editor=(editor := Typist()))
    await chat.call("read_file", path="f")
    action = await chat.prepare(tool, path="f", **CHANGES[tool])
    editor.unsaved = "typed"
    with pytest.raises(ToolError, match="unsaved changes"):
        await chat.run(action)
    assert f.read_text() == "x\ny\n"


async def test_the_editors_errors_follow_a_write(tmp_path, f):
    result = await file_caller(tmp_path, editor=Typist()).call("edit_file", path="f", **CHANGES["edit_file"])
    assert result.text.endswith("1 error(s):\nf:1: undefined name X")


async def test_a_change_that_is_cancelled_once_written_is_still_reported(tmp_path, f):
    class Stopper(Editor):
        async def diagnostics(self, path):
            scope.cancel()
            await trio.sleep_forever()

    chat = file_caller(tmp_path, editor=Stopper())
    with trio.CancelScope() as scope:
        await chat.call("edit_file", path="f", **CHANGES["edit_file"])
    assert [change.path for change in chat.progress.partial.changes] == ["./f"]


@pytest.mark.parametrize("tool", CHANGES)
async def test_a_secret_file_is_sensitive_and_hidden_from_the_reviewer(chat, work, tool):
    plant(work, {".env": "x\ny\nKEY=hunter2\n"})
    await chat.call("read_file", path=".env")
    arguments = CHANGES[tool] | ({"content": "X\ny\nKEY=hunter2\n"} if tool == "create_file" else {})
    action = await chat.prepare(tool, path=".env", **arguments)
    assert action.sensitive
    assert "hunter2" not in await action.evidence() + repr(await chat.run(action))


async def test_a_failed_edit_of_a_secret_file_tells_nothing_before_approval(chat, work):
    plant(work, {".env": "KEY=hunter2\n"})
    action = await chat.prepare("edit_file", path=".env", search="KEY=hunter1", replace="")
    assert action.sensitive
    with pytest.raises(ToolError, match="not found"):
        await chat.run(action)


async def test_a_move_makes_folders_keeps_the_file_and_never_overwrites(chat, work, f):
    f.chmod(0o750)
    plant(work, {"taken": "theirs"})
    with pytest.raises(ToolError, match="never overwrites"):
        await chat.call("move_file", path="f", to="taken")
    result = await chat.call("move_file", path="f", to="a/b/g")
    assert [(each.path, each.kind) for each in result.changes] == [("./a/b/g", "created"), ("./f", "deleted")]
    assert not f.exists()
    assert stat.S_IMODE((work / "a/b/g").stat().st_mode) == 0o750


async def test_deleting_a_link_leaves_its_target_even_outside(chat, tmp_path, work):
    plant(tmp_path, {"outside": "x"})
    (work / "link").symlink_to(tmp_path / "outside")
    await chat.call("delete_file", path="link")
    assert os.listdir(work) == []
    assert (tmp_path / "outside").read_text() == "x"


@pytest.mark.parametrize("tool", CHANGES)
async def test_every_change_can_be_undone(chat, work, f, tool):
    await chat.call(tool, path="f", **CHANGES[tool])
    context = chat.context
    await UndoStore(context.roots.home).undo(context.roots, UndoRequest([context.turn.generation_id]))
    assert os.listdir(work) == ["f"]
    assert f.read_text() == "x\ny\n"
