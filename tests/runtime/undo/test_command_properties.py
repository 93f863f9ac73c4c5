"""Random commands, with the user's own changes between them, against plain copies of the whole tree.

WHALEPOD_UNDO_SEEDS="0 500" tries more.
"""

import os
import random
import re
from itertools import count
from typing import NamedTuple

import pytest

from tests.runtime.undo.test_losses import let_the_clock_tick
from tests.support.repository import Turn, repository, shell, tree, write

SEEDS = range(*map(int, os.environ.get("WHALEPOD_UNDO_SEEDS", "0 4").split()))
FILES = ["a", "b", "d/a", "d/b", "d/e/a", "inner/a", "inner/d/a", "loose/a", "loose/d/a"]
FOLDERS = ["d", "d/e", "inner/d", "loose", "new/d"]
# A date to come, since Git itself takes a file for clean that has an old date and changes twice in a second.
SAME_STAMP = "printf %6d {n} > {file}; touch -t 203701010000 {file}"
STEPS = [
    *[SAME_STAMP] * 3,
    "mkdir -p $(dirname {file}); printf %6d {n} > {file}",
    "printf {n} >> {file}",
    "rm -r {path}",
    "rm -rf {path}; mkdir -p {path}; printf %6d {n} > {path}/a",
    "rm -rf {path}; printf %6d {n} > {path}",
    "rm -rf {path}; ln -s {link} {path}",
    "mv {path} {other}",
    "mv {path} swap{n}; mv {other} {path}; mv swap{n} {other}",
    "cp -Rp {path} {other}",
    "chmod u+x {file}",
    "chmod go-r {file}",
    "touch {file}",
    "echo '{pattern}' > {place}/.gitignore",
    "rm {place}/.gitignore",
    "git -C {place} add -A",
    "git add -f {file}",
    "git rm -rq --cached {path}",
    "git -C {place} checkout -q .",
    "git -C {place} stash -q",
    "git -C {place} stash -qu",
    "git -C {place} stash pop -q",
    "git -C {place} clean -qfd",
    "git -C {place} reset -q",
]
ON_REPOSITORIES = [
    "git init -q --template= {folder}",
    "rm -rf {folder}/.git",
    "git -C {place} commit -qam {n}",
]


class Snapshot(NamedTuple):
    files: dict
    ignored: set
    repositories: set

    @classmethod
    def of(cls, work):
        tops = {os.path.relpath(top, work) for top, folders, _ in os.walk(work) if ".git" in folders}
        ignored = {
            os.path.normpath(f"{top}/{name}")
            for top in tops
            for name in shell(work / top, "git ls-files -oi --exclude-standard").splitlines()
        }
        return cls(tree(work), ignored, tops - {"."})


def differing(one, other):
    return {name for name in (*one, *other) if one.get(name) != other.get(name)}


def inside(names, folders):
    return {name for name in names if any(name.startswith(f"{folder}/") for folder in folders)}


def scripts(chance, steps):
    numbers = count(1000)

    def step():
        path, other = chance.choices(FILES + FOLDERS, k=2)
        return chance.choice(steps).format(
            n=next(numbers),
            path=path,
            other=other,
            file=chance.choice(FILES),
            folder=chance.choice(FOLDERS),
            link=chance.choice(["a", "d", "nowhere"]),
            place=chance.choice([".", ".", "inner", "d"]),
            pattern=chance.choice(["a", "/b", "e/", "loose", "d/*", "!a"]),
        )

    while True:
        yield "\n".join(f"({step()}) || true" for _ in range(chance.randint(0, 3)))


async def run_and_check(turn, script):
    """The files before and after it, and whether undo has to cover all that it changed."""
    before = Snapshot.of(turn.folder)
    effects = await turn.run(script)
    after = Snapshot.of(turn.folder)
    changed = differing(before.files, after.files)
    excused = before.ignored | after.ignored | inside(changed, before.repositories ^ after.repositories)
    assert changed - excused <= {change.path[2:] for change in effects.changes} <= changed
    return (
        before.files,
        after.files,
        changed.isdisjoint(excused) and before.repositories == after.repositories,
    )


def walked_back(name, now, commands):
    """What undo may make of a file, or `now` if the user's change is in the way. Then whether it is."""
    wanted = now
    for before, after in ((one.get(name), other.get(name)) for one, other, _ in reversed(commands)):
        if wanted == after:
            wanted = before
        elif before not in (after, wanted):
            if not all(isinstance(each, tuple) for each in (before, after, wanted)):
                return now, True
            if after[0] != before[0] and wanted[0] not in (after[0], before[0]):
                return now, True
            wanted = tuple(b if w == a else w for b, a, w in zip(before, after, wanted, strict=True))
    return wanted, False


@pytest.mark.parametrize("seed", SEEDS)
async def test_undo_takes_back_what_commands_did_and_nothing_that_the_user_did(tmp_path, work, seed):
    chance, contents = random.Random(seed), {name: f"{n:6}" for n, name in enumerate(FILES)}
    repository(work, {name: contents[name] for name in FILES[:5]})
    repository(work / "inner", {name.removeprefix("inner/"): contents[name] for name in FILES[5:7]})
    write(work, {name: contents[name] for name in FILES[7:]})
    shell(work, f"touch -t 203701010000 {' '.join(FILES)}")
    commands = scripts(chance, STEPS + ON_REPOSITORIES[:2])
    edits = scripts(chance, STEPS + ON_REPOSITORIES)
    store = Turn(tmp_path).store
    for _ in range(5):
        turn, ran = Turn(tmp_path, store=store), []
        for _ in range(chance.randint(1, 3)):
            shell(work, edit := next(edits))
            # Stamps are trusted only once they are older than a tick.
            if chance.random() < 0.7:
                let_the_clock_tick()
            print("user:", edit, "command:", script := next(commands), sep="\n")
            ran.append(await run_and_check(turn, script))

        left = tree(work)
        report = await turn.undo()
        print(report)
        undone = tree(work)
        names = {name for before, after, _ in ran for name in (*before, *after)}
        ways = {name: walked_back(name, left.get(name), ran) for name in names}
        missed = {name for name, (wanted, _) in ways.items() if undone.get(name) != wanted}
        assert differing(left, undone) == {name[2:] for name in report.reverted}
        if all(is_covered for *_, is_covered in ran):
            assert missed.isdisjoint(differing(left, undone))
            if not any(is_blocked for _, is_blocked in ways.values()):
                # The user may have put a file in a folder's place, or the reverse.
                assert missed == set() or " stands " in report.note
        named = {name[2:] for name in (*report.conflicts, *re.findall(r"\./[\w/.]*\w", report.note))}
        assert missed <= named | inside(missed, named)
        if chance.random() < 0.5:
            await turn.undo(redo=True)
            assert tree(work) == left
