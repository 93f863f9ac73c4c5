"""Files that other programs have open, names that differ in case, and locks."""

import os
import time

import pytest

from tests.support.api import calling
from tests.support.harness import rig, yes
from tests.support.processes import python, until
from tests.support.simulation import call
from tests.support.tools import file_caller, plant
from whalepod.system.claims import claims_in, claims_of_the_dead
from whalepod.system.file_lock import FileLock
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import Busy

EDIT = {"path": "a.txt", "search": "old", "replace": "new"}


@pytest.fixture
def files(tmp_path):
    plant(tmp_path / "work", {"a.txt": "old\r\n"})
    return file_caller(tmp_path)


@pytest.fixture
def held(tmp_path, files):
    with open(tmp_path / "work/a.txt", "r+b") as file:
        yield file


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("tool", "arguments", "after"),
    [
        ("edit_file", EDIT, {"a.txt": b"new\r\n"}),
        ("move_file", {"path": "a.txt", "to": "b.txt"}, {"b.txt": b"old\r\n"}),
        ("delete_file", {"path": "a.txt"}, {}),
    ],
)
async def test_a_change_waits_for_a_scanner(tmp_path, monkeypatch, files, held, tool, arguments, after):
    monkeypatch.setattr(time, "sleep", lambda _: held.close())
    await files.call(tool, **arguments)
    assert held.closed
    assert contents(tmp_path / "work") == after


async def test_a_file_that_stays_open_is_left_whole_and_the_cause_is_named(tmp_path, files, held):
    with pytest.raises(ToolError, match=r"a\.txt: another program has it open"):
        await files.call("edit_file", **EDIT)
    assert contents(tmp_path / "work") == {"a.txt": b"old\r\n"}


async def test_what_the_other_program_writes_meanwhile_is_kept(tmp_path, monkeypatch, files, held):
    def save(_):
        with held:
            held.write(b"the user's")

    monkeypatch.setattr(time, "sleep", save)
    with pytest.raises(ToolError, match="just written"):
        await files.call("edit_file", **EDIT)
    assert contents(tmp_path / "work") == {"a.txt": b"the user's"}


async def test_a_name_can_change_its_case_and_undo_keeps_the_file(tmp_path):
    script = calling(call("edit_file", **EDIT), call("move_file", path="a.txt", to="A.txt"))
    async with rig(tmp_path, script, {"a.txt": "old"}, approve=yes) as r:
        turn = await r.start()
        await turn.wait()
        assert contents(r.work) == {"A.txt": b"new"}
        await turn.undo()
        assert list(contents(r.work).values()) == [b"old"]


async def test_secrets_are_masked_and_guarded_under_every_spelling(tmp_path):
    secret = "q8Zr4-Lm2xV9-pT7wK3nB"
    planted = {".env": f"DB_PASSWORD={secret}\n", "log.txt": f"tried {secret}\n", ".git/config": ""}
    reads = [call("read_file", path=path) for path in ("log.txt", ".ENV", ".env.", ".env::$DATA")]
    script = calling(*reads, call("create_file", path=".GIT./hooks/x", content=""))
    async with rig(tmp_path, script, planted) as r:
        await r.run()
    assert [each.status == "completed" for each in r.results] == [True, False, False, False, False]
    assert secret.encode() not in r.sim.requests[-1].raw


async def test_a_lock_parts_processes_and_is_free_after_a_kill(tmp_path):
    source = """
        import pathlib, sys
        from whalepod.system.claims import claim
        from whalepod.system.file_lock import FileLock
        folder = pathlib.Path(sys.argv[1])
        held = FileLock.take(folder / "lock", ""), claim(folder, "lock", 1)
        sys.stdin.read()
    """
    with python(source, tmp_path):
        claims = await until(lambda: claims_in(tmp_path))
        assert claims_of_the_dead(tmp_path) == []
        with pytest.raises(Busy):
            FileLock.take(tmp_path / "lock", "In use.")
    assert await until(lambda: claims_of_the_dead(tmp_path)) == claims
    FileLock.take(tmp_path / "lock", "In use.", 60).release()
    assert "lock" not in os.listdir(tmp_path)
