"""Random changes on both sides merge as `git merge` merges them. WHALEPOD_MERGES sets how many."""

import os
import random
import shutil

import pytest

from tests.support.isolated import isolated, on_repository
from tests.support.repository import shell, tree

NAMES = ["a", "b.txt", "é c", "d", "d/e", "d/f", "g/h/i", "g/h", "-j"]


def text(dice):
    end = dice.choice(["\n", "\n", "\r\n"])
    return "".join(f"{dice.random()}{end}" for _ in range(12)).encode()


def clear(folder, name):
    """Whatever has that name, or is a file where it needs a folder."""
    for path in [*reversed((folder / name).parents), folder / name]:
        if path.is_relative_to(folder) and (path.is_symlink() or path.is_file()):
            path.unlink()
    shutil.rmtree(folder / name, ignore_errors=True)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def change(folder, dice):
    files = sorted(name for name, entry in tree(folder).items() if not isinstance(entry, str))
    kind = dice.choice(["edit"] * 6 + ["add", "delete", "move", "move", "mode", "binary", "link"])
    path = folder / dice.choice(files or NAMES)
    match kind if files else "add":
        case "edit":
            lines, at = path.read_bytes().splitlines(keepends=True), dice.randrange(12)
            lines[at : at + dice.randint(0, 2)] = [b"%d\n" % dice.randrange(3)] * dice.randint(0, 2)
            path.write_bytes(b"".join(lines))
        case "add":
            clear(folder, dice.choice(NAMES)).write_bytes(text(dice))
        case "delete":
            path.unlink()
        case "move":
            content = path.read_bytes()
            path.unlink()
            clear(folder, dice.choice(NAMES)).write_bytes(content)
        case "mode":
            path.chmod(path.stat().st_mode ^ 0o111)
        case "binary":
            path.write_bytes(b"\0" + dice.randbytes(8))
        case "link":
            clear(folder, dice.choice(NAMES)).symlink_to(dice.choice(["a", "nowhere", "../g"]))


def merged_by_git(folder, workspace, checkout):
    """`folder` is a clone of the base. Gives the files, or the paths that conflict."""
    for branch, side in (("theirs", checkout), ("ours", workspace)):
        shell(folder, f"git checkout -q -b {branch} origin/HEAD; git rm -rq .")
        shutil.copytree(side, folder, symlinks=True, dirs_exist_ok=True, ignore=lambda *_: [".git"])
        shell(folder, f"git add -A; git commit -q --allow-empty -m {branch}")
    if shell(folder, "git merge -q theirs > /dev/null 2>&1 && echo clean || true"):
        return tree(folder)
    unmerged = shell(folder, "git diff --name-only -z --diff-filter=U").split("\0")[:-1]
    return {f"./{name.partition('~')[0]}" for name in unmerged}


@pytest.mark.parametrize("seed", range(int(os.environ.get("WHALEPOD_MERGES", "12"))))
async def test_a_merge_is_gits_own_and_can_be_undone(tmp_path, seed):
    dice = random.Random(seed)
    async with on_repository(tmp_path, {name: text(dice) for name in ("a", "é c", "d/e", "d/f")}) as r:
        shell(tmp_path, "git clone -q work oracle")
        chat, folder = await isolated(r)
        for side in (folder, r.work):
            for _ in range(dice.randint(1, 4)):
                change(side, dice)
                if dice.random() < 0.2:
                    shell(side, "git add -A; git commit -q --allow-empty -m some")
        before, expected = tree(r.work), merged_by_git(tmp_path / "oracle", r.work, folder)
        report = await chat.merge()
        if isinstance(expected, set):
            assert (report.status, set(report.conflicts), tree(r.work)) == ("conflict", expected, before)
            return
        assert (report.status, tree(r.work)) == ("merged", expected)
        if report.paths:
            assert ((await chat.undo_merge()).status, tree(r.work)) == ("undone", before)
