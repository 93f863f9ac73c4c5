import tempfile
from pathlib import Path

import trio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.repository import Turn, repository, tree, write
from whalepod.workspace.merge import take_back

QUICK = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
NAMES = st.sampled_from(["a", "b c", "d/é", "d/e/f"])
BYTES = st.lists(st.sampled_from([b"x", b"y", b"\n", b"\r\n", b"\r", b"\0", b"\xff"]), max_size=8).map(
    b"".join
)
FILES = st.dictionaries(NAMES, BYTES)
STEPS = st.lists(st.tuples(st.booleans(), NAMES, st.none() | BYTES, st.booleans()), min_size=1, max_size=5)


@settings(QUICK, max_examples=30)
@given(FILES, FILES, STEPS, st.sampled_from(["false", "true", "input"]))
def test_undo_and_redo_restore_the_exact_bytes(committed, dirty, steps, autocrlf):
    async def check(base):
        work = repository(base / "work", committed, f"git config core.autocrlf {autocrlf}")
        write(work, dirty)
        before, turn = tree(work), Turn(base)
        for by_command, name, content, executable in steps:
            if not by_command:
                turn.put(name, content if (work / name).exists() else content or b"")
                continue
            async with turn.log.command():
                (work / name).unlink(missing_ok=True)
                if content is not None:
                    write(work, {name: content})
                    (work / name).chmod(0o755 if executable else 0o644)
        after = tree(work)
        for redo, expected in ((False, before), (True, after), (False, before)):
            turn.restart()
            assert (await turn.undo(redo=redo)).conflicts == []
            assert tree(work) == expected

    with tempfile.TemporaryDirectory() as base:
        trio.run(check, Path(base))


EDITS = st.dictionaries(st.integers(0, 11), st.tuples(st.booleans(), st.integers(0, 2)), max_size=3)


def edited(edits_by_author, ending):
    """Twelve distinct lines. An edit keeps or drops its line, and adds some after it."""
    lines = []
    for number in range(12):
        edits = [(author, *edits[number]) for author, edits in edits_by_author.items() if number in edits]
        lines += [f"line {number}"] * all(keep for _, keep, _ in edits)
        lines += [f"{author} {number}.{n}" for author, _, added in edits for n in range(added)]
    return "".join(line + ending for line in lines).encode()


@settings(QUICK, max_examples=400)
@given(EDITS, EDITS, st.sampled_from(["\n", "\r\n"]))
def test_a_merge_leaves_exactly_the_other_change_and_never_fails_when_they_are_apart(ours, theirs, ending):
    theirs = {number: edit for number, edit in theirs.items() if number not in ours}
    versions = ({}, {"we": ours}, {"we": ours, "they": theirs})
    merged = take_back(*(edited(each, ending) for each in versions))
    apart = all(abs(one - other) > 1 for one in ours for other in theirs)
    assert merged == edited({"they": theirs}, ending) or (merged is None and not apart)


REPEATS = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"a"]), max_size=7).map(b"".join)


@settings(QUICK, max_examples=400)
@given(REPEATS, REPEATS, REPEATS, REPEATS)
def test_among_repeated_lines_a_merge_is_right_or_refused(before, after, rest, later):
    versions = ((before, rest), (after, rest), (after, later))
    merged = take_back(*(top + b"\nmiddle\n" + bottom for top, bottom in versions))
    assert merged in (None, before + b"\nmiddle\n" + later)
