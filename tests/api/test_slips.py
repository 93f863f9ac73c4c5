"""Slips that cost a round in tasks on real repositories."""

import pytest

from tests.support.harness import rig
from tests.support.rounds import results_of
from tests.support.simulation import call
from tests.support.tools import plant

FILES = {"a.py": "one\ndef two():\nthree\nfour\n"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a.py", "start_line": 2, "end_line": "3"},
        {"path": "a.py", "startLine": 2, "endLine": 3},
        {"path": "a.py:2", "limit": 2},
        {"path": "a.py:2:7", "limit": 2},
        {"path": "a.py:4", "offset": 2, "limit": 2},
    ],
)
async def test_lines_are_read_however_they_are_named(tmp_path, arguments):
    [read] = await results_of(tmp_path, FILES, call("read_file", **arguments))
    assert read.startswith("def two():\nthree\n\n[Lines 2-3 of 4.")


async def test_a_secret_file_named_with_a_line_is_still_asked_about(tmp_path):
    asked = call("read_file", path=".env:1")
    [read] = await results_of(tmp_path, {".env": "A=hidden-value"}, asked, approve=lambda request: False)
    assert "rejected" in read


async def test_greps_flags_are_understood(tmp_path):
    flags = {"-A": 1, "-i": True, "-n": True, "output_mode": "content", "glob": "*.py"}
    found, counted = await results_of(
        tmp_path,
        FILES | {"b.md": "four"},
        call("grep", pattern="FOUR", **flags),
        call("grep", pattern="four", output_mode="count"),
    )
    assert found == "./a.py\n3-three\n4:four"
    assert "Unknown argument 'output_mode'" in counted


async def test_a_timeout_is_never_taken_for_less_than_was_meant(tmp_path):
    asked = []
    calls = [call("bash", command=f"echo {each}", timeout=each) for each in (120, "1800", 60_000)]
    await results_of(tmp_path, {}, *calls, approve=lambda request: asked.append(request.arguments) or True)
    assert [each["timeoutMs"] for each in asked] == [120_000, 1_800_000, 60_000]


async def test_a_regex_without_its_flag_is_tried_when_the_text_is_not_there(tmp_path):
    queries = (r"def two\(", "x|y", "one || two", "$(")
    regex, literal, *neither = await results_of(
        tmp_path, FILES | {"b": "x|y\nx\n"}, *(call("search_content", query=each) for each in queries)
    )
    assert regex == "[No literal matches. These match it as a regex.]\n./a.py\n2:def two():"
    assert literal == "./b\n1:x|y"
    assert all(each.startswith("[No matches.") for each in neither)


@pytest.mark.parametrize(("git", "is_told"), [(".git/HEAD", True), ("work/.git/HEAD", False)])
async def test_a_subfolder_is_told_what_it_cannot_see(tmp_path, git, is_told):
    plant(tmp_path, {git: ""})
    async with rig(tmp_path) as r:
        await r.run()
    opening = r.sim.chats[0].messages[-1]["content"]
    assert ('only a part of the repository at ".."' in opening) == is_told


async def test_a_move_takes_the_usual_names(tmp_path):
    await results_of(tmp_path, FILES, call("move_file", source="a.py", destination="b.py"))
    assert [each.name for each in (tmp_path / "work").iterdir()] == ["b.py"]


async def test_a_path_from_above_the_workspace_gets_its_right_name(tmp_path):
    calls = [call("read_file", path=each) for each in (f"{tmp_path.name}/work/a.py", "other/a.py")]
    repeated, other = await results_of(tmp_path, FILES, *calls)
    assert ("but ./a.py does" in repeated, "but" in other) == (True, False)
