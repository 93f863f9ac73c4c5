"""The main job: bugs planted in a real package, toolz, are found, fixed and tested through each front end."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import toolz
import trio

from tests.support.harness import rig, workspace_in, yes
from tests.support.simulation import Reply, call, simulation
from tests.support.wire import connect, environment, serve

pytestmark = pytest.mark.slow

# function: (module, right, wrong)
BUGS = {
    "remove": ("itertoolz", "return filterfalse(predicate, seq)", "return filter(predicate, seq)"),
    "take": ("itertoolz", "return itertools.islice(seq, n)\n", "return itertools.islice(seq, n + 1)\n"),
    "itemfilter": ("dicttoolz", "if predicate(item):", "if not predicate(item):"),
    "take_nth": ("itertoolz", "islice(seq, 0, None, n)", "islice(seq, 1, None, n)"),
    "cons": ("itertoolz", "return itertools.chain([el], seq)", "return itertools.chain(seq, [el])"),
    "frequencies": ("itertoolz", "d[item] += 1", "d[item] += 2"),
    "count": ("itertoolz", "return sum(1 for i in seq)", "return sum(2 for i in seq)"),
    "isdistinct": ("itertoolz", "return len(seq) == len(set(seq))", "return len(seq) != len(set(seq))"),
    "topk": ("itertoolz", "heapq.nlargest(k, seq, key=key)", "heapq.nsmallest(k, seq, key=key)"),
    "valmap": ("dicttoolz", "zip(d.keys(), map(func, d.values()))", "zip(d.keys(), map(str, d.values()))"),
    "keymap": ("dicttoolz", "zip(map(func, d.keys()), d.values())", "zip(map(str, d.keys()), d.values())"),
    "valfilter": ("dicttoolz", "if predicate(v):", "if not predicate(v):"),
    "keyfilter": ("dicttoolz", "if predicate(k):", "if not predicate(k):"),
    "flip": ("functoolz", "return func(b, a)", "return func(b, b)"),
    "complement": ("functoolz", "return compose(not_, func)", "return compose(bool, func)"),
    "partitionby": ("recipes", "groupby(seq, key=func)", "groupby(seq, key=id)"),
}  # fmt: skip
PYTEST = f'"{sys.executable}" -B -m pytest -q -p no:cacheprovider --disable-plugin-autoload'
# Under Wine bash cannot fork.
EXEC = "exec " if sys.platform == "win32" else ""


@pytest.fixture(autouse=True)
def environment_is_active(monkeypatch):
    """A confined command sees only the toolchains that `PATH` and the workspace lead to."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def plant(tmp_path, names):
    work = workspace_in(tmp_path, {"pytest.ini": ""})
    for package in ("toolz", "tlz"):
        shutil.copytree(
            Path(toolz.__file__).parent.parent / package,
            work / package,
            ignore=shutil.ignore_patterns("*.pyc"),
        )
    for name in names:
        module, right, wrong = BUGS[name]
        path = work / "toolz" / f"{module}.py"
        assert path.read_text().count(right) == 1
        path.write_text(path.read_text().replace(right, wrong), newline="\n")
    return work


def run_tests(work):
    return subprocess.run(f"{PYTEST} -rf toolz/tests", shell=True, cwd=work, capture_output=True, text=True)


def last_tool(request):
    calls = [message["tool_calls"][0] for message in request.messages if message.get("tool_calls")]
    return calls[-1]["function"]["name"] if calls else None


def engineer(request):
    """Searches, reads, edits and tests, going by each result; reads again when its edit is stale."""
    name = request.prompt.removeprefix("Fix ")
    module, right, wrong = BUGS[name]
    path = f"toolz/{module}.py"
    if request.round == 0:
        return Reply(reasoning="Find it.", calls=[call("search_content", query=wrong.strip())])
    last, result = last_tool(request), request.results[0]
    if last == "run_terminal_command":
        return Reply("Fixed." if " passed" in result and " failed" not in result else result)
    if last == "read_file":
        return Reply(calls=[call("edit_file", path=path, search=wrong, replace=right)])
    if last == "edit_file" and result.startswith("Edited"):
        only = f"test_{name} and not test_{name}_"
        return Reply(
            calls=[
                call(
                    "run_terminal_command", command=f'{EXEC}{PYTEST} toolz/tests/test_{module}.py -k "{only}"'
                )
            ]
        )
    assert path in result or result.startswith("Stale")
    return Reply(calls=[call("read_file", path=path)])


@pytest.mark.timeout(400)
async def test_sixteen_conversations_fix_sixteen_bugs_at_once_through_serve(tmp_path):
    work = plant(tmp_path, BUGS)
    failures = run_tests(work).stdout
    assert [name for name in BUGS if f"::test_{name}" not in failures] == []
    together = trio.Event()

    async def script(request):
        if sim.active == 16:
            together.set()
        await together.wait()
        return engineer(request)

    async with (
        simulation(script) as sim,
        serve(sim, tmp_path, "--mode", "auto-approve", "--max-concurrent", 16) as served,
        connect(served) as client,
    ):
        turns = [await client.prompt(f"Fix {name}") for name in BUGS]
        for turn in turns:
            assert (await client.ending(turn, seconds=150)).get("status") == "completed"
            stored = (await client.ask("loadConversation", id=turn["conversationId"]))["conversation"]
            assert stored["messages"][1]["content"] == "Fixed."

    assert sim.peak_concurrency == 16
    for module in {module for module, _, _ in BUGS.values()}:
        assert (work / "toolz" / f"{module}.py").read_bytes() == Path(toolz.__file__).with_name(
            f"{module}.py"
        ).read_bytes()
    assert run_tests(work).returncode == 0


async def test_one_bug_through_the_python_api(tmp_path):
    plant(tmp_path, ["flip"])
    async with rig(tmp_path, engineer, approve=yes) as r:
        assert (await r.run("Fix flip")).text == "Fixed."


async def test_one_bug_through_the_command_line(tmp_path):
    work = plant(tmp_path, ["cons"])
    async with simulation(engineer) as sim:
        command = [
            sys.executable,
            "-m",
            "whalepod_bridge",
            "run",
            "--json",
            "--mode",
            "auto-approve",
            "Fix cons",
        ]
        pipes = {"capture_stdout": True, "capture_stderr": True}
        done = await trio.run_process(command, cwd=work, env=environment(sim, tmp_path), **pipes)
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    assert "".join(frame["content"] for frame in frames if frame.get("eventType") == "content") == "Fixed."
    assert frames[-1]["status"] == "completed"


@pytest.mark.timeout(900)
async def test_sixteen_conversations_in_two_processes_add_lines_to_one_file_and_lose_none(tmp_path):
    each = int(os.environ.get("WHALEPOD_LINES", "2"))
    work = workspace_in(tmp_path, {"shared.txt": ""})
    added = {}

    def script(request):
        """The hardest way: each conversation overwrites the file with what it last read, plus its line."""
        who = request.prompt
        last = last_tool(request)
        added[who] = added.get(who, 0) + (
            last == "create_file" and request.results[0].startswith("Overwrote")
        )
        if added[who] == each:
            return Reply("Done.")
        if last != "read_file":
            return Reply(calls=[call("read_file", path="shared.txt")])
        lines = [word for word in request.results[0].split() if word.startswith("w") and "." in word]
        return Reply(
            calls=[
                call("create_file", path="shared.txt", content="\n".join([*lines, f"{who}.{added[who]}", ""]))
            ]
        )

    async with simulation(script, keep_requests=False) as sim, trio.open_nursery() as nursery:

        async def window(first):
            async with serve(sim, tmp_path, "--mode", "full-access") as served, connect(served) as client:
                turns = [await client.prompt(f"w{n}") for n in range(first, first + 8)]
                for turn in turns:
                    assert (await client.ending(turn, seconds=800)).get("status") == "completed"

        nursery.start_soon(window, 0)
        nursery.start_soon(window, 8)
    assert sorted((work / "shared.txt").read_text().split()) == sorted(
        f"w{n}.{i}" for n in range(16) for i in range(each)
    )
