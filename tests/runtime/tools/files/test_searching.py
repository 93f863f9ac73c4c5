import os

import pytest
import trio

from tests.support.tools import file_caller, plant
from whalepod.system import ripgrep
from whalepod.workspace.globs import Glob
from whalepod_actors.ports.tools import ToolError

TREE = {
    ".gitignore": "build/\n*.log\n/src/made.py\n",
    ".github/ci.yml": "needle\n",
    "build/out.py": "needle\n",
    "run.log": "needle\n",
    "src/a.py": "one\nneedle = 1\nthree\n",
    "src/made.py": "needle\n",
    "src/deep/b.ts": "Needle(x)\r\n",
}


@pytest.fixture(params=["in Git", "outside Git"])
def tree(request, work):
    plant(work, TREE | ({".git/config": "needle\n"} if request.param == "in Git" else {}))
    (work / "empty").mkdir()


async def search(chat, query, **options):
    return (await chat.call("search_content", query=query, **options)).text


async def test_a_listing_leaves_out_what_git_ignores(chat, tree):
    listing = await chat.call("list_directory")
    assert listing.text == ".github/\nempty/\nsrc/\n.gitignore\n[2 ignored by Git, not shown.]"
    assert (await chat.call("list_directory", path="src")).text.startswith("deep/\na.py\n[1 ignored")
    assert (await chat.call("list_directory", path="build")).text == "out.py"


async def test_a_search_respects_gitignore_whatever_its_pattern_or_path(chat, tree):
    assert await search(chat, "needle") == "./.github/ci.yml\n1:needle\n./src/a.py\n2:needle = 1"
    for options in (
        {"filePattern": "*.py"},
        {"filePattern": "src/**"},
        {"path": "src"},
        {"path": "src/a.py"},
    ):
        assert await search(chat, "needle", **options) == "./src/a.py\n2:needle = 1"
    assert await search(chat, "needle", filePattern="*.log", includeIgnored=True) == "./run.log\n1:needle"


async def test_files_are_found_by_glob(chat, tree):
    assert (await chat.call("find_files", pattern="*.{py,ts}")).text == "./src/a.py\n./src/deep/b.ts"
    assert (await chat.call("find_files", pattern="deep/*", path="src")).text == "./src/deep/b.ts"
    assert "No files match" in (await chat.call("find_files", pattern="*.log")).text


async def test_an_ignore_file_above_a_repository_does_not_reach_into_it(chat, tmp_path, work):
    plant(tmp_path, {".gitignore": "*\n", "work/.git/HEAD": "", "work/a": "needle"})
    assert await search(chat, "needle") == "./a\n1:needle"


async def test_a_broken_ignore_file_or_an_odd_name_does_not_fail_a_search(chat, work):
    assert "No matches" in await search(chat, "needle")
    plant(
        work,
        {".gitignore": "{a\r\n[z-a]\r\n*.log\r\n", "a.log": "needle", "-b: 1": "needle", "c\nd": "needle"},
    )
    assert await search(chat, "needle") == "./-b: 1\n1:needle"


async def test_queries_are_literal_unless_told_otherwise(chat, work):
    plant(work, TREE | {"flags": "--help\n"})
    assert await search(chat, "Needle(") == "./src/deep/b.ts\n1:Needle(x)"
    assert await search(chat, "--help") == "./flags\n1:--help"
    assert "taken literally" in await search(chat, "one || three")
    assert await search(chat, r"^NEEDLE.*\)$", regex=True, ignoreCase=True) == "./src/deep/b.ts\n1:Needle(x)"
    assert await search(chat, "= 1", context=1) == "./src/a.py\n1-one\n2:needle = 1\n3-three"
    with pytest.raises(ToolError, match="unclosed group"):
        await search(chat, "Needle(", regex=True)


async def test_secrets_home_links_and_binaries_are_not_searched(tmp_path, work):
    chat = file_caller(tmp_path, home=work / "store")
    hidden = [".env", "a/.ENV.local", "a/id_rsa", ".aws/credentials", "store/history.json", "../outside/a"]
    plant(work, dict.fromkeys([*hidden, "token.py"], "needle\n") | {"binary": b"needle\0"})
    (work / "out").symlink_to(tmp_path / "outside")
    (work / "alias").symlink_to(".env")
    assert await search(chat, "needle", includeIgnored=True) == "./token.py\n1:needle"
    for options in ({"filePattern": ".env"}, {"path": "alias"}, {"path": ".aws"}, {"path": "binary"}):
        assert "No matches" in await search(chat, "needle", **options)
    assert "store" not in (await chat.call("list_directory")).text
    assert "store" not in (await chat.call("find_files", pattern="*")).text


async def test_the_users_ripgrep_config_is_not_read(chat, tmp_path, work, monkeypatch):
    plant(tmp_path, {"rgrc": "--invert-match\n", "work/a": "needle\nhay\n"})
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(tmp_path / "rgrc"))
    assert await search(chat, "needle") == "./a\n1:needle"


async def test_a_hit_in_a_huge_line_comes_in_a_short_window(chat, work):
    plant(work, {"min.js": "é" * 10**6 + "a needle b" + "é" * 10**6 + "\nneedle\n"})
    _, window, after = (await search(chat, "needle")).split("\n")
    assert window.startswith("1:...éé")
    assert "éa needle bé" in window
    assert len(window) < 320
    assert after == "2:needle"


async def test_hits_in_other_encodings_are_readable(chat, work):
    comment = "needle  # すべての注文の合計金額を計算して返します"
    plant(work, {"a": comment.encode("shift_jis"), "b": comment.encode("utf-16")})
    assert await search(chat, "needle") == f"./a\n1:{comment}\n./b\n1:{comment}"


async def test_results_are_bounded_and_say_so(chat, work):
    plant(work, {f"f{n}": "needle\n" * 100 for n in range(510)})
    text = await search(chat, "needle")
    assert (text.count(":needle"), text.endswith("Narrow the search.]")) == (200, True)
    assert "more than these 500" in (await chat.call("find_files", pattern="f*")).text
    assert (await chat.call("list_directory")).text.endswith("[10 more. Use find_files with a pattern.]")


async def test_without_the_wheel_a_ripgrep_on_path_is_used_but_never_the_workspaces(chat, work, monkeypatch):
    real = os.path.dirname(ripgrep.from_wheel())
    plant(work, {"src/a": "needle\n", "bin/rg": "#!/bin/sh\nprintf './wrong\\0001:1:needle\\n'\n"})
    (work / "bin/rg").chmod(0o755)
    monkeypatch.setattr(ripgrep, "from_wheel", lambda: None)
    monkeypatch.chdir(work)
    monkeypatch.setenv("PATH", os.pathsep.join(["bin", str(work / "bin"), real]))
    assert await search(chat, "needle", path="src") == "./src/a\n1:needle"
    monkeypatch.setenv("PATH", str(work / "bin"))
    with pytest.raises(ToolError, match="apk add ripgrep"):
        await search(chat, "needle", path="src")


@pytest.fixture
def endless_ripgrep(tmp_path, monkeypatch):
    plant(tmp_path, {"rg": "#!/bin/sh\nprintf './a\\0001:1:needle\\n'\nexec sleep 600\n"})
    (tmp_path / "rg").chmod(0o755)
    monkeypatch.setattr(ripgrep, "from_wheel", lambda: str(tmp_path / "rg"))


async def test_a_search_that_runs_out_of_time_says_so(chat, endless_ripgrep, monkeypatch):
    monkeypatch.setattr(ripgrep, "TIME_LIMIT_SECONDS", 0.1)
    assert "ran out of time" in await search(chat, "needle")


async def test_a_search_can_be_cancelled(chat, endless_ripgrep):
    with trio.move_on_after(0.1) as scope:
        await search(chat, "needle")
    assert scope.cancelled_caught


async def test_several_roots_are_listed_by_alias_and_searched_together(tmp_path):
    chat = file_caller(tmp_path, folders=[tmp_path / "api", tmp_path / "web"])
    plant(tmp_path, {"api/a": "needle", "web/b": "needle"})
    assert (await chat.call("list_directory", path="./")).text == "./api/\n./web/"
    assert await search(chat, "needle") == "./api/a\n1:needle\n./web/b\n1:needle"
    assert await search(chat, "needle", filePattern="./web/**") == "./web/b\n1:needle"


async def test_a_root_that_an_outer_root_ignores_is_still_searched_and_nothing_comes_twice(tmp_path):
    chat = file_caller(tmp_path, folders=[tmp_path / "app", tmp_path / "app/lib", tmp_path / "app/vendor"])
    plant(tmp_path / "app", {".gitignore": "vendor/", "lib/a": "needle", "vendor/b": "needle"})
    assert await search(chat, "needle") == "./lib/a\n1:needle\n./vendor/b\n1:needle"


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("*.py", "a/b/c.py", "a.py/c"),
        ("./*.py", "c.py", "a/c.py"),
        ("src/*.py", "src/a.py", "src/b/a.py"),
        ("src/**/*.py", "src/a.py", "lib/src/a.py"),
        ("**/test/**/a?.[ch]", "x/test/y/test/ab.c", "x/test/ab.o"),
        ("src", "lib/src/a/b", "srcs/a"),
        ("src/", "src/a", "src"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("{a,b/{c,d}}/*", "b/d/e", "b/e"),
        ("!*.md", "a.py", "docs/a.md"),
        ("*a" * 40 + "b", "a" * 40 + "b", "a" * 200),
    ],
)
def test_globs(pattern, matching, other):
    assert Glob(pattern).matches(matching)
    assert not Glob(pattern).matches(other)


@pytest.mark.parametrize(
    ("encoding", "line", "query"),
    [
        ("gbk", "# 这个函数计算所有订单的总金额并且返回结果", "订单的总金额"),
        ("shift_jis", "# この関数はすべての注文の合計金額を計算して返します", "合計金額"),
        ("cp1252", "# Le café était déjà fermé à cette heure-là, désolé", "CAFÉ ÉTAIT"),
        ("cp1251", "# Эта функция считает общую сумму всех заказов", "Сумму"),
    ],
)
async def test_a_query_is_found_in_a_legacy_encoding_too(chat, work, encoding, line, query):
    legacy = f"a\r\n{line}\r\nb\r\nc\r\n".encode(encoding)
    plant(work, {"old.py": legacy, "new.py": line, ".env": legacy})
    result = await chat.call("search_content", query=query, ignoreCase=True, context=1)
    assert result.text == f"./new.py\n1:{line}\n./old.py\n1-a\n2:{line}\n3-b"


async def test_bytes_that_only_look_like_a_legacy_spelling_are_no_match(chat, work):
    assert "é".encode("cp1252") in "鲸".encode()
    plant(work, {"a.py": "鲸\n"})
    assert "No matches" in (await chat.call("search_content", query="é")).text
    assert "No matches" in (await chat.call("search_content", query="鲸" * 4000, ignoreCase=True)).text
