"""Sixteen tasks in, sixteen green commits out: toolz, with its environment and an editable install."""

import shutil
import sys
from pathlib import Path

import pytest
import toolz
import trio

from tests.bridge.test_main_job import BUGS, plant
from tests.support.harness import rig
from tests.support.isolated import IDENTITY
from tests.support.prerequisites import need
from tests.support.project import install
from tests.support.repository import own_home, repository, shell
from tests.support.simulation import Reply, call

__all__ = ["own_home"]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="folders are lent on Linux"),
]

PYTEST = ".venv/bin/python -m pytest -q --assert=plain"
EDIT = "# A note of the user's, not yet committed.\n"


def command_for(name):
    return f"{PYTEST} tests/test_{BUGS[name][0]}.py -k 'test_{name} and not test_{name}_'"


def engineer(request):
    name = request.prompt.removeprefix("Fix ")
    module, right, wrong = BUGS[name]
    path = f"src/toolz/{module}.py"
    steps = [
        call("read_file", path=path),
        call("edit_file", path=path, search=wrong, replace=right),
        call("run_terminal_command", command=command_for(name), readOnly=len(name) % 2 == 0),
    ]
    if request.round < len(steps):
        return Reply(calls=[steps[request.round]])
    return Reply("Fixed." if request.results[0].startswith("Exit code 0") else request.results[0])


@pytest.mark.timeout(400)
async def test_sixteen_isolated_chats_land_sixteen_checked_commits(tmp_path):
    need(shutil.which("bwrap"), "bubblewrap")
    work = plant(tmp_path, BUGS)
    # Under `src`, only the editable install leads to the package.
    shell(work, "mkdir src; mv toolz/tests .; rm -f tests/__init__.py; mv toolz tlz src")
    install(work, "toolz", with_pytest=True)
    repository(work, {".gitignore": "__pycache__/\n"}, IDENTITY)
    tests = " ".join(sorted({f"tests/test_{module}.py" for module, _, _ in BUGS.values()}))
    failures = shell(work, f"{PYTEST} -rf --tb=no {tests} || true")
    assert [name for name in BUGS if f"::test_{name}" not in failures] == []
    edited = work / "src/toolz/itertoolz.py"
    edited.write_text(EDIT + edited.read_text())
    commits = {}

    async def fix(name):
        chat = await r.runtime.new_conversation(isolated=True)
        assert (await chat.run(f"Fix {name}")).text == "Fixed."
        check = f"{command_for(name)} && cat src/toolz/*.py > {tmp_path}/checked-{name}"
        report = await chat.merge(commit=True, check=check)
        assert (report.status, report.note) == ("merged", ""), report
        commits[name] = report.commit

    async with (
        rig(tmp_path, engineer, mode="auto-approve", max_concurrent=16) as r,
        trio.open_nursery() as nursery,
    ):
        for name in BUGS:
            nursery.start_soon(fix, name)

    assert sorted(shell(work, "git rev-list HEAD").split()[:-1]) == sorted(commits.values())
    modules = sorted(path.name for path in work.glob("src/toolz/*.py"))
    for name, commit in commits.items():
        assert shell(work, f"git show --numstat --format=%s {commit}").split() == [
            *("Fix", name, "1", "1", f"src/toolz/{BUGS[name][0]}.py")
        ]
        committed = shell(work, "git show " + " ".join(f"{commit}:src/toolz/{each}" for each in modules))
        checked = (tmp_path / f"checked-{name}").read_text().replace(EDIT, "")
        assert sorted(checked.splitlines()) == sorted(committed.splitlines())
    assert shell(work, "git status --porcelain") == " M src/toolz/itertoolz.py\n"
    assert edited.read_text() == EDIT + Path(toolz.itertoolz.__file__).read_text()
    assert " passed" in shell(work, f"{PYTEST} {tests}")
