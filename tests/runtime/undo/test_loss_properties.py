"""Any mix of commands that move, compress and delete files of every kind, then undo and redo."""

import re
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import trio
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.runtime.undo.test_properties import QUICK
from tests.support.repository import Turn, repository, shell, tree, write

SIZES = {"small": 20, "large": 900, "large2": 900, "huge": 1500}
"""Against `small_limits`: not all of the large ones can be copied, and no huge one."""
FOLDERS = ["tracked", "untracked", "ignored"]
FILES = {f"{folder}/{name}": size for folder in FOLDERS for name, size in SIZES.items()} | {".env": 20}

ON_A_FILE = [
    "mv -f {file} {other}",
    "mv {file} new{n}",
    "mv {file} ignored/new{n}",
    "mv {file} swap; mv {other} {file}; mv swap {other}",
    "mv {file} new{n}; echo fresh > {file}",
    "gzip {file}",
    "gzip -c {file} > new{n}",
    "gzip -c {file} > new{n}; : > {file}",
    "gzip -c {file} > new{n}; rm {file}",
    "gzip -c {file} >> {other}; rm {file}",
    "cp {file} {other}",
    "rm {file}",
]
ON_A_FOLDER = ["mv {folder} new{n}", "tar czf new{n} {folder}; rm -r {folder}", "rm -r {folder}"]
STEP = st.tuples(st.sampled_from([*ON_A_FILE, *ON_A_FOLDER, "git clean -qfdx"]), *[st.integers(0, 30)] * 2)
COMMANDS = st.lists(st.lists(STEP, min_size=1, max_size=3), min_size=1, max_size=3)


def originals_in(data):
    """The first files whose content is in `data`, however often it was packed."""
    found = set(re.findall(rb"<([\w/.]+)>", data))
    for start in re.finditer(b"\x1f\x8b\x08", data):
        with suppress(zlib.error):
            found |= originals_in(zlib.decompressobj(31).decompress(data[start.start() :]))
    return found


def recoverable(files):
    return {name for data, _ in files.values() for name in originals_in(data)}


def take(work, template, one, other, number):
    files = sorted(tree(work).keys() - {".gitignore"}) or ["none"]
    names = {"file": files[one % len(files)], "other": files[other % len(files)], "folder": FOLDERS[one % 3]}
    shell(work, f"({template.format(**names, n=number)}) || true")


def test_undo_loses_nothing_and_names_all_that_it_does_not_put_back(small_limits):
    async def check(base, commands):
        contents = {name: f"<{name}>".ljust(size) for name, size in FILES.items()}
        tracked = {name: text for name, text in contents.items() if name.startswith("tracked")}
        work = repository(base / "work", tracked | {".gitignore": "/ignored\n.env"})
        write(work, {name: contents[name] for name in contents.keys() - tracked.keys()})
        before, turn = tree(work), Turn(base)
        for number, steps in enumerate(commands):
            async with turn.log.command():
                for position, step in enumerate(steps):
                    take(work, *step, f"{number}{position}")
        after = tree(work)

        turn.restart()
        preview = await turn.undo(preview=True)
        assert tree(work) == after
        report = await turn.undo()
        undone = tree(work)
        assert report == preview
        assert recoverable(after) <= recoverable(undone)
        differing = {name for name in (*before, *undone) if before.get(name) != undone.get(name)}
        named = {*report.conflicts, *re.findall(r"\./[\w/.]*\w", report.note)}
        assert {f"./{name}" for name in differing} <= named
        changed = {name for name in (*after, *undone) if after.get(name) != undone.get(name)}
        assert {f"./{name}" for name in changed} <= {*report.reverted}

        await turn.undo()
        assert tree(work) == undone
        assert (await turn.undo(redo=True)).conflicts == []
        assert tree(work) == after
        await turn.undo()
        assert tree(work) == undone

    @settings(QUICK, max_examples=50)
    @given(COMMANDS)
    @example([[("gzip {file}", 1, 0)], [("mv {folder} new{n}", 2, 0)]])
    def for_any(commands):
        with tempfile.TemporaryDirectory() as base:
            trio.run(check, Path(base), commands)

    for_any()
