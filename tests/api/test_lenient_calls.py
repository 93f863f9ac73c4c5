"""A call that can mean only one thing runs, under our own name for it."""

import json

import pytest

import whalepod
from tests.support.harness import rig, yes
from tests.support.rounds import results_of
from tests.support.simulation import Call, Reply, call

FILES = {"a.md": "one\nTwo\n"}
MEANT = {"path": "a.md", "offset": 2}


async def test_every_way_of_writing_the_same_arguments_runs(tmp_path):
    spellings = [
        json.dumps({"path": "a.md", "offset": "2"}),
        json.dumps(json.dumps(MEANT)),
        json.dumps([MEANT]),
        json.dumps({"arguments": MEANT}),
        json.dumps({"name": "read_file", "input": json.dumps(MEANT)}),
        json.dumps({"filePath": "a.md", "Offset": 2, "explanation": "To see it"}),
        json.dumps({"path": "[a.md](http://a.md)", "offset": 2}),
        f"```json\n{json.dumps(MEANT)}\n```",
        json.dumps(MEANT) + "}",
    ]
    script = {f"<{n}>": [Reply(calls=[Call("read_file", each)])] for n, each in enumerate(spellings)}
    async with rig(tmp_path, script, FILES) as r:
        for prompt in script:
            await r.run(prompt)
            assert r.results[-1].result == "Two\n\n[Lines 2-2 of 2.]", script[prompt]


async def test_a_text_is_never_taken_for_anything_else(tmp_path):
    found, *_ = await results_of(
        tmp_path,
        FILES,
        call("search_content", query="two", ignore_case="true", regex="False"),
        call("create_file", path="b", content='{"arguments": "2"}'),
        Call("create_file", '{"path": "c", "content": "raw\nbreak"}'),
    )
    assert found == "./a.md\n2:Two"
    assert [(tmp_path / "work" / name).read_text() for name in "bc"] == ['{"arguments": "2"}', "raw\nbreak"]


@pytest.mark.parametrize(
    ("asked", "error"),
    [
        (call("read_file", path="a.md", offset="two"), "expected an integer"),
        (call("read", file_path="a.md", path="b.md"), "Unknown argument 'file_path'"),
        (call("bash", command="touch b", timeout="5m"), "The arguments are: command, cwd, timeoutMs"),
        (Call("write", '{"file_path": "b", "content": "cut'), "not JSON"),
        (Call("create_file", '{"path": "b", "content": ""}{"path": "c"}'), "not JSON"),
    ],
)
async def test_what_could_mean_two_things_is_refused(tmp_path, asked, error):
    assert error in (await results_of(tmp_path, FILES, asked))[0]
    assert not (tmp_path / "work/b").exists()


async def test_other_names_run_as_ours_and_are_asked_about_and_stored_as_ours(tmp_path):
    calls = [
        call("write", file_path="src/b.py", content="x = x\n"),
        call("edit", file_path="src/b.py", old_string="x", new_string="y", replace_all=True),
        call("read", file_path="src/b.py"),
        call("glob", pattern="*.py"),
        call("grep", pattern="y . y|one", include="*.py"),
        call("bash", command="ls", workdir="src", description="List", run_in_background=False),
        call("bash", command="echo up", run_in_background=True),
    ]
    asked = []

    def approve(request):
        asked.append((request.tool, request.arguments))
        return True

    async with rig(tmp_path, [Reply(calls=calls)], FILES, approve=approve, sandbox="off") as r:
        await r.run()
        results = r.sim.chats[-1].results
        first = json.loads(r.sim.chats[0].raw)
    assert results[2:6] == ["y = y\n", "./src/b.py", "./src/b.py\n1:y = y", "Exit code 0.\nb.py"]
    assert asked == [
        ("create_file", {"path": "src/b.py", "content": "x = x\n"}),
        ("edit_file", {"path": "src/b.py", "search": "x", "replace": "y", "replaceAll": True}),
        ("run_terminal_command", {"command": "ls", "cwd": "src"}),
        ("start_job", {"command": "echo up"}),
    ]
    assert {each.tool_name for each in r.results} <= {each["function"]["name"] for each in first["tools"]}
    assert "file_path" not in json.dumps(first)


async def test_another_name_has_no_more_rights(tmp_path):
    (result,) = await results_of(tmp_path, {}, call("write", file_path="b", content=""), mode="plan")
    assert "plan mode" in result


async def test_an_alias_revives_no_excluded_tool_and_shadows_none_of_the_hosts(tmp_path):
    def grep(pattern: str, limits: list[int]) -> str:
        return f"the host's {pattern} {limits}"

    def read_file(path: str) -> str:
        return "the host's"

    shell, own, replaced, remark = await results_of(
        tmp_path,
        FILES,
        call("bash", command="ls"),
        call("grep", pattern="one", limits='["1", 2]'),
        call("read", file_path="a.md"),
        call("read_file", path="a.md", description="It may be data here"),
        builtin_tools=["search_content"],
        tools=[whalepod.tool(grep), whalepod.tool(read_file)],
    )
    assert "no tool 'bash'" in shell
    assert own == "the host's one [1, 2]"
    assert "no tool 'read'" in replaced
    assert "Unknown argument 'description'" in remark


async def test_a_call_that_is_right_is_sent_back_byte_for_byte(tmp_path):
    written = '{ "path":   "a.md" }'
    async with rig(tmp_path, [Reply(calls=[Call("read_file", written)])], FILES, approve=yes) as r:
        await r.run()
        assert json.dumps(written).encode() in r.sim.chats[-1].raw
