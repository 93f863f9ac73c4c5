"""A file tool runs what has one meaning, and otherwise says what differs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.rounds import results_of
from tests.support.simulation import call
from whalepod.tools.files.edits import edit


def edit_call(search, replace, path="a"):
    return call("edit_file", path=path, search=search, replace=replace)


async def test_an_absolute_path_inside_the_workspace_works_by_any_route(tmp_path):
    work = tmp_path / "work"
    (tmp_path / "route").symlink_to(work)
    read, linked, found, ran, _ = await results_of(
        tmp_path,
        {"src/a.py": "one\n"},
        call("read_file", path=f"{work}/src/a.py"),
        call("read_file", path=f"{tmp_path}/route/src/a.py"),
        call("find_files", pattern=f"{work}/src/*.py"),
        call("run_terminal_command", command="ls", cwd=f"{work}/src"),
        edit_call("one", "two", f"{work}/src/a.py"),
    )
    assert (read, linked, found, ran) == ("one\n", "one\n", "./src/a.py", "Exit code 0.\na.py")
    assert (work / "src/a.py").read_text() == "two\n"


async def test_an_absolute_path_meets_every_guard_and_one_outside_points_to_a_command(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    (work / "out").symlink_to(tmp_path / "work2")
    *outside, git, secret = await results_of(
        tmp_path,
        {"../work2/lib.py": "theirs", ".env": "A=hidden-value"},
        *(call("read_file", path=f"{work}{rest}/lib.py") for rest in ("2", "/out", "/../work2")),
        call("create_file", path=f"{work}/.git/config", content=""),
        call("read_file", path=f"{work}/.env"),
        approve=lambda request: False,
    )
    assert all("run a read-only command" in each for each in outside)
    assert "inside .git" in git
    assert "rejected" in secret


@pytest.mark.parametrize(
    ("before", "search", "replace", "after"),
    [
        ("x = '10\u00a0€' + a\r\n", "'10 €' + a", "'10 €' + b", "x = '10\u00a0€' + b\r\n"),
        ("to\u200btal = 1\nend\n", "total = 1\nend", "total = 2\nend", "to\u200btal = 2\nend\n"),
        ("cafe\u0301 = 1\n", "café = 1", "café = 2", "cafe\u0301 = 2\n"),
        ("ab = 1\n", "a\u00adb = 1", "a\u00adb = 2", "ab = 2\n"),
        ("\ta\u200e()\n\tb()\n", "  a()\n  b()", "  a()\n  c()", "\ta\u200e()\n\tc()\n"),
    ],
)
async def test_an_edit_finds_its_place_despite_what_cannot_be_seen(tmp_path, before, search, replace, after):
    await results_of(tmp_path, {"a": before}, edit_call(search, replace))
    assert (tmp_path / "work/a").read_bytes() == after.encode()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["", "\u200b", "\u00ad\ufeff"]), min_size=8, max_size=8))
def test_invisible_characters_outside_the_change_all_stay(unseen):
    head = "".join(map(str.__add__, "one\ntwo ", unseen))
    assert edit(f"{head}= 1\n", "ne\ntwo = 1", "ne\ntwo = 2", everywhere=False).text == f"{head}= 2\n"


async def test_a_failed_edit_names_the_character_that_differs_and_never_picks_among_several(tmp_path):
    quote, letter, twice = await results_of(
        tmp_path,
        {"a": "say(it’s done)\nvalue = d\u0430ta\nx\u00a0= 1\nx\u202f= 1\n"},
        edit_call("say(it's done)", "x"),
        edit_call("value = data", "x"),
        edit_call("x = 1", "x = 2"),
    )
    assert "U+2019 RIGHT SINGLE QUOTATION MARK at column 7" in quote
    assert "U+0430 CYRILLIC SMALL LETTER A at column 10" in letter
    assert "more than once, at lines 3, 4" in twice


async def test_brackets_in_a_pattern_may_be_a_folders_name(tmp_path):
    patterns = ("app/[locale]/**", "app/[locale]/*.[jt]s", "**/[[...slug]]/*")
    files = dict.fromkeys(["app/[locale]/page.ts", "app/[[...slug]]/a.ts"], "")
    found = await results_of(tmp_path, files, *(call("find_files", pattern=each) for each in patterns))
    assert found == ["./app/[locale]/page.ts", "./app/[locale]/page.ts", "./app/[[...slug]]/a.ts"]


async def test_an_empty_result_gives_its_real_cause(tmp_path, monkeypatch):
    monkeypatch.setattr("whalepod.tools.files.scope._PROBE_SECONDS", 60, raising=False)
    absent, ignored, no_file, secret, no_name, ignored_name = await results_of(
        tmp_path,
        {".gitignore": "*.log\n.env", "a.py": "hay", "b.log": "needle", ".env": "pin"},
        call("search_content", query="nowhere"),
        call("search_content", query="needle"),
        call("search_content", query="hay", filePattern="*.rs"),
        call("search_content", query="pin"),
        call("find_files", pattern="*.rs"),
        call("find_files", pattern="*.log"),
    )
    assert (absent, secret, no_name) == ("[No matches.]", "[No matches.]", "[No files match.]")
    assert no_file == "[No matches. filePattern matches no file, so nothing was searched.]"
    assert all("Git ignores do match" in each for each in (ignored, ignored_name))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_query_with_a_line_break_matches_across_lines(tmp_path, ending):
    found = await results_of(
        tmp_path,
        {"a": ending.join(["top", "def f():", "    pass", ""])},
        call("search_content", query=r"def [^\n]*:\n\s+pass", regex=True),
        call("search_content", query=r"f\(\):[\r\n ]+pass", regex=True),
        call("search_content", query="f():\n    pass"),
    )
    assert found == ["./a\n2:def f():\n3:    pass"] * 3


async def test_utf8_with_a_stray_byte_stays_utf8_and_keeps_that_byte(tmp_path):
    before = "# Año — señal\n".encode() + b"a = 'caf\xe9' + b\n"
    read, _, _, unclear = await results_of(
        tmp_path,
        {"a": before},
        call("read_file", path="a"),
        edit_call("señal", "señal única"),
        edit_call("a = 'caf\ufffd' + b", "c = 'caf\ufffd' + d"),
        edit_call("Año", "Año \ufffd"),
    )
    assert read.startswith("# Año — señal\na = 'caf\ufffd' + b\n")
    assert "not UTF-8" in read
    assert "not clear which" in unclear
    assert (tmp_path / "work/a").read_bytes() == "# Año — señal única\n".encode() + b"c = 'caf\xe9' + d\n"


async def test_only_ascii_is_written_on_an_unsure_guess(tmp_path):
    sure = "# 计算所有订单的总金额，并返回结果\n"
    refused, *_ = await results_of(
        tmp_path,
        {"a": b"# caf\xe9\nx = 1\n", "b": sure.encode("gbk")},
        edit_call("x = 1", "x = 'é'"),
        edit_call("x = 1", "x = 2"),
        edit_call("结果", "数值", "b"),
    )
    assert "only a guess" in refused
    assert (tmp_path / "work/a").read_bytes() == b"# caf\xe9\nx = 2\n"
    assert (tmp_path / "work/b").read_bytes() == sure.replace("结果", "数值").encode("gbk")
