import json
import subprocess
import sys

import pytest
from attrs import evolve

from tests.support.history import BINDING
from whalepod.storage.rules import WorkspaceRules
from whalepod.storage.settings import SettingsFile
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import Settings


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path)


async def test_no_file_or_an_empty_one_means_the_defaults(file):
    assert await file.load() == Settings()
    assert not file.path.exists()
    file.path.write_text("\n")
    assert await file.load() == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_file_saved_on_windows_works(file, encoding):
    file.path.write_bytes('{\r\n  "mode": "plan",\r\n  "model": "鲸"\r\n}\r\n'.encode(encoding))
    assert await file.update({"effort": "low"}) == Settings(mode="plan", model="鲸", effort="low")


async def test_broken_json_names_its_line_and_is_not_overwritten(file):
    file.path.write_bytes(broken := b'\xef\xbb\xbf{\r\n  "mode": "plan"\r\n  "effort": "low"\r\n}')
    for attempt in (file.load, lambda: file.update({"mode": "default"})):
        with pytest.raises(InvalidInput, match=r"settings\.json.*line 3"):
            await attempt()
    assert file.path.read_bytes() == broken


async def test_an_update_keeps_unknown_keys_and_null_restores_a_default(file):
    file.path.write_text('{"future": {"a": [1]}, "mode": "plan"}')
    assert await file.update({"mode": None, "maxConcurrent": 2}) == Settings(max_concurrent=2)
    assert json.loads(file.path.read_text()) == {"future": {"a": [1]}, "maxConcurrent": 2}
    assert list(file.path.parent.iterdir()) == [file.path]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("maxConcurrent", 17),
        ("maxConcurrent", True),
        ("spendingLimitUsd", 0),
        ("autoContext", "false"),
        ("mode", "yolo"),
        ("model", " "),
        ("models", {"mine": {"contextWindow": 0}}),
        ("mcpServers", {"mine": {"args": "--flag"}}),
        ("baseUrl", "https://me:hunter2@example.com"),
        ("searxngUrl", "https://me:hunter2@example.com"),
        ("searxngUrl", "http://example.com"),
        ("max_concurrent", 2),
    ],
)
async def test_a_bad_value_is_refused_by_name_and_nothing_is_saved(file, name, value):
    with pytest.raises(InvalidInput, match=name) as refusal:
        await file.update({"effort": "low", name: value})
    assert "hunter2" not in str(refusal.value)
    assert not file.path.exists()


async def test_a_bad_value_in_the_file_is_named_and_an_update_can_mend_it(file):
    file.path.write_text('{"maxConcurrent": 99}')
    with pytest.raises(InvalidInput, match=r"settings\.json: maxConcurrent"):
        await file.load()
    assert await file.update({"maxConcurrent": 3}) == Settings(max_concurrent=3)


async def test_a_linked_file_stays_a_link(file, tmp_path):
    (real := tmp_path / "dotfiles.json").write_text("{}")
    file.path.symlink_to(real)
    await file.update({"mode": "plan"})
    assert (file.path.is_symlink(), json.loads(real.read_text())) == (True, {"mode": "plan"})


_UPDATER = """
import pathlib, sys, trio
from whalepod.storage.settings import SettingsFile
async def main(file, name):
    input()
    for value in range(1, 41):
        assert getattr(await file.load(), sys.argv[3]) == (value - 1 or None)
        await file.update({name: value})
print(flush=True)
trio.run(main, SettingsFile(pathlib.Path(sys.argv[1])), sys.argv[2])
"""


async def test_two_processes_do_not_lose_each_others_changes(file, tmp_path):
    one, two = (
        subprocess.Popen([sys.executable, "-c", _UPDATER, tmp_path, *names], stdin=-1, stdout=-1)
        for names in [("outputReserve", "output_reserve"), ("spendingLimitUsd", "spending_limit_usd")]
    )
    with one, two:
        assert [one.stdout.readline().strip(), two.stdout.readline().strip()] == [b"", b""]
        for updater in one, two:
            updater.stdin.write(b"\n")
            updater.stdin.flush()
    assert (one.returncode, two.returncode) == (0, 0)
    assert await file.load() == Settings(output_reserve=40, spending_limit_usd=40)


async def test_a_rule_holds_in_its_workspace_alone(tmp_path):
    await WorkspaceRules(tmp_path).allow(BINDING, "ls")
    rules = WorkspaceRules(tmp_path)
    assert await rules.in_force(BINDING) == ["ls"]
    assert not await rules.in_force(evolve(BINDING, uri="file:///other"))


@pytest.mark.parametrize("broken", ["{", json.dumps({BINDING.uri: "ls -l"})])
async def test_a_broken_rules_file_allows_nothing_and_is_not_overwritten(tmp_path, broken):
    rules = WorkspaceRules(tmp_path)
    rules.path.write_text(broken)
    assert not await rules.in_force(BINDING)
    with pytest.raises(InvalidInput, match=r"rules\.json"):
        await rules.allow(BINDING, "ls")
    assert rules.path.read_text() == broken
