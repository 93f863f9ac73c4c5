import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.support.replay import replay
from tests.support.tools import plant
from whalepod.tools.files.patch_format import Patch
from whalepod.tools.files.patches import patched
from whalepod.workspace.diffs import MAX_DIFF_CHARACTERS, line_diff
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.diffs import unified

NO_NEWLINE = "\\ No newline at end of file\n"
PROJECT = Path(__file__).parents[4]


@pytest.mark.parametrize(
    ("before", "diff", "after"),
    [
        ("a\nb\nc\nd\n", "@@ -1,4 +1,9 @@\n a\n-b\n+B\n", "a\nB\nc\nd\n"),
        ("a\nb\nc\nd\n", "@@\n a\n-b\n+B\n", "a\nB\nc\nd\n"),
        ("a\nb\nc\nd\n", "@@ -70,2 +70,2 @@\n a\n-b\n+B", "a\nB\nc\nd\n"),
        ("a\nb\nc\nd\n", "```diff\n@@\n-d\n+D\n@@\n-a\n+A\n```\n", "A\nb\nc\nD\n"),
        ("a\nb\n", "*** Begin Patch\n*** Update File: f\n@@\n-a\n+A\n*** End Patch", "A\nb\n"),
        ("a\n\nb\n", "@@\n a\n\n-b\n+B\n", "a\n\nB\n"),
        ("x\nx\nx\n", "@@ -2 +2 @@\n-x\n+y\n", "x\ny\nx\n"),
        ("a\nb\n", "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"),
        ("a\r\nb\r\n", "@@\n a\n+z\n b\n", "a\r\nz\r\nb\r\n"),
        ("a\nb\n", "@@\r\n a\r\n+z\r\n", "a\nz\nb\n"),
        ("a\nb", "@@\n b\n+c\n", "a\nb\nc"),
        ("a\nb", f"@@\n-b\n{NO_NEWLINE}+b\n", "a\nb\n"),
        ("a\r\nb\r\n", f"@@\n-b\n+b\n{NO_NEWLINE}", "a\r\nb"),
        ("t:\n\techo 1\n", "@@\n t:\n-    echo 1\n+    echo 2\n", "t:\n\techo 2\n"),
        ("-- a\nb\nc\n", "@@ -1 +1 @@\n--- a\n+++ a\n@@ -3 +3 @@\n-c\n+C\n", "++ a\nb\nC\n"),
    ],
)
async def test_a_diff_as_models_write_them_applies(chat, work, before, diff, after):
    plant(work, {"f": before})
    await chat.call("apply_patch", path="f", diff=diff)
    assert (work / "f").read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        ("", "changes no lines"),
        ("-a\n+A\n", "changes no lines"),
        ("@@\n a\n", "changes no lines"),
        ("@@\n-x\n+y\n", "fits at each of the lines 2, 4"),
        ("@@ -3 +3 @@\n-x\n+y\n", "fits at each of the lines 2, 4"),
        ("@@\n+y\n", "no context"),
        ("@@\n-a\n+A\n@@\n-banana split\n+b\n", "hunk 2 of 2 does not match(?s:.*)banana splat"),
        ("@@\n-a\n+A\n@@\n-a\n+B\n", "same lines"),
        ("@@\n-a\nA\n", "Line 3 of the diff"),
        ("@@\n-a\n+A\n--- a/g\n+++ b/g\n@@\n-a\n", "several files"),
        ("--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n", "which exists"),
        ("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "has lines that the diff does not"),
        ("diff --git a/f b/g\nrename from f\nrename to g\n", "move_file"),
    ],
)
async def test_a_doubtful_diff_is_refused_whole(chat, work, diff, reason):
    plant(work, {"f": "a\nx\nbanana splat\nx\n"})
    with pytest.raises(ToolError, match=reason):
        await chat.call("apply_patch", path="f", diff=diff)
    assert (work / "f").read_text() == "a\nx\nbanana splat\nx\n"


async def test_gits_diffs_of_awkward_files_give_gits_result(tmp_path):
    repository = tmp_path / "repository"
    versions = [
        {
            "crlf": "a\r\nb\r\n",
            "mixed": "a\nb\r\nc",
            "bom": "\ufeffa\nb\n",
            "empty": "",
            "é f": "x",
            "gone": "x\n",
        },
        {
            "crlf": "a\r\nz\r\nb",
            "mixed": "a\r\nb\nc\n",
            "bom": "\ufeffA\nb\n",
            "empty": "x\n",
            "é f": "",
            "sh": "",
        },
        {"crlf": "a\nz\nb\n", "mixed": "n\na\r\n", "bom": "\ufeffz\nA\nb\n"},
    ]
    repository.mkdir()
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@t", "-c", "core.autocrlf=false"]
    isolated = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run([*git, "init", "-q"], check=True, env=isolated)
    for files in versions:
        for old in repository.glob("[!.]*"):
            old.unlink()
        plant(repository, files)
        subprocess.run([*git, "add", "."], check=True, env=isolated)
        subprocess.run([*git, "commit", "-qm", "Next"], check=True, env=isolated)
    assert await replay(repository, tmp_path) == 19


async def test_this_projects_commits_replay_to_gits_result(tmp_path):
    if not (PROJECT / ".git").exists():
        pytest.skip("not a Git checkout")
    assert await replay(PROJECT, tmp_path, most_files=60) > 0


async def test_a_new_script_is_executable(chat, work):
    await chat.call("apply_patch", path="run", diff="new file mode 100755\n@@ -0,0 +1 @@\n+true\n")
    assert os.access(work / "run", os.X_OK)


line_lists = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@\n", " a\n"]), max_size=25)
views = st.builds(lambda lines, last: "".join(lines) + last, line_lists, st.sampled_from(["", "a", "z"]))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(views, views, views, views, st.sampled_from([0, 1, 3]))
def test_a_recorded_diff_rebuilds_the_new_text(head, old, new, tail, context):
    assume(old != new)
    old, new = head + old + tail, head + new + tail
    assert patched(old, Patch(unified(line_diff("./f", old, new, context=context))))[0] == new


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(["\n", "\r\n"]), min_size=1, max_size=10), st.booleans(), st.data())
def test_a_patch_changes_only_its_own_lines(endings, ended, data):
    lines = [f"line {n}{ending}" for n, ending in enumerate(endings)] + ["end" + "\n" * ended]
    start = data.draw(st.integers(0, len(endings)))
    end = data.draw(st.integers(start, len(endings)))
    marks = [" "] * start + ["-"] * (end - start) + [" "] * (len(lines) - end)
    body = [f"{mark}{line.rstrip()}\n" for mark, line in zip(marks, lines, strict=True)]
    result, _ = patched("".join(lines), Patch("".join(["@@\n", *body[:end], "+new\n", *body[end:]])))
    assert result in ["".join([*lines[:start], new, *lines[end:]]) for new in ("new\n", "new\r\n")]


def test_a_diff_of_a_huge_change_is_bounded_and_one_of_far_apart_changes_is_whole():
    old = "".join(f"line {n}\n" for n in range(100_000))
    assert len(unified(line_diff("./f", old, old.replace("line", "row")))) < MAX_DIFF_CHARACTERS + 200
    assert unified(line_diff("./f", old, f"first\n{old}last\n", context=1)) == (
        "--- a/f\n+++ b/f\n@@ -1,1 +1,2 @@\n+first\n line 0\n@@ -100000,1 +100001,2 @@\n line 99999\n+last\n"
    )


def test_a_diff_of_a_huge_line_shows_where_it_changed():
    diff = unified(line_diff("./f", "a" * 10**6 + "OLD" + "b" * 10**6, "a" * 10**6 + "NEW" + "b" * 10**6))
    assert "aOLDb" in diff
    assert "aNEWb" in diff
    assert len(diff) < 5000
