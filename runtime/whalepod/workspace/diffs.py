"""What differs between two texts, in time that grows no faster than they do, which `difflib`'s does."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, chain, repeat
from typing import NamedTuple

from whalepod_protocol.diffs import DiffLine, LineDiff, LineKind, hunks_of

from .lines import Replacement, split_lines

MAX_DIFF_CHARACTERS = 100_000
MAX_DIFF_LINE = 2000
_REACH = 20_000
"""How many lines ahead to look for the end of a change."""
_RUN_CHARACTERS = 30
"""What it takes to store a run of lines, beside its text."""


class Block(NamedTuple):
    """The old lines from `start` to `end` became the new ones from `new_start` to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def changed_blocks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Block]:
    # Runs of three equal lines mark the coarse changes, so that a stray brace or blank cannot mislead.
    for coarse in _blocks(old, new, Block(0, len(old), 0, len(new)), run=3):
        yield from _blocks(old, new, coarse, run=1)


def narrowed(old: str, new: str) -> list[Replacement]:
    """The small replacements that turn `old` into `new`."""
    old_lines, new_lines = split_lines(old), split_lines(new)
    offsets = list(accumulate(map(len, old_lines), initial=0))
    replacements = []
    for block in changed_blocks(old_lines, new_lines):
        start, end = offsets[block.start], offsets[block.end]
        was, now = old[start:end], "".join(new_lines[block.new_start : block.new_end])
        head = _common_start(was, now)
        tail = _common_start(was[head:][::-1], now[head:][::-1])
        replacements.append(Replacement(start + head, end - tail, now[head : len(now) - tail]))
    return replacements


def line_diff(
    shown: str, old: str | None, new: str | None, *, context: int = 3, limit: int = MAX_DIFF_CHARACTERS
) -> LineDiff | None:
    """With hunks of about `limit` characters at most, or None if no line differs. A None text is no file."""
    old_lines, new_lines, skipped = _middles(old or "", new or "", context)
    if not (blocks := list(changed_blocks(old_lines, new_lines))):
        return None
    lines, kept = _diff_lines(old_lines, new_lines, blocks, context, skipped + 1), list[DiffLine]()
    for line in lines:
        limit -= len(line.text) + (1 if kept and kept[-1].kind == line.kind else _RUN_CHARACTERS)
        kept.append(line)
        if limit < 0:
            break
    return LineDiff(
        hunks_of(kept),
        added=sum(block.new_end - block.new_start for block in blocks),
        removed=sum(block.end - block.start for block in blocks),
        old_path="" if old is None else shown,
        new_path="" if new is None else shown,
        cut=next(lines, None) is not None,
        new_length=new.count("\n") + (not new.endswith("\n")) if new else 0,
    )


def _middles(old: str, new: str, context: int) -> tuple[list[str], list[str], int]:
    """Both as lines, less most of what they share at either end, and the count of lines left off in front."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    end = len(old) - tail
    for _ in range(context + 1):
        head = max(old.rfind("\n", 0, head), 0)
        end = old.find("\n", end) + 1 or len(old)
    head += head > 0
    new_end = len(new) - (len(old) - end)
    return split_lines(old[head:end]), split_lines(new[head:new_end]), old.count("\n", 0, head)


def _diff_lines(
    old: list[str], new: list[str], blocks: list[Block], context: int, first_number: int
) -> Iterator[DiffLine]:
    def shown(kind: LineKind, lines: list[str], others: Sequence[str] = ()) -> Iterator[DiffLine]:
        for line, other in zip(lines, chain(others, repeat("")), strict=False):
            yield DiffLine(hunk, kind, _clipped(line, other))

    done = None
    for start, end, new_start, new_end in blocks:
        if done is None or start - done > 2 * context:
            yield from () if done is None else shown("same", old[done : done + context])
            done = max(start - context, 0)
            hunk = first_number + done, first_number + new_start - (start - done)
        removed, added = old[start:end], new[new_start:new_end]
        yield from shown("same", old[done:start])
        yield from shown("removed", removed, added)
        yield from shown("added", added, removed)
        done = end
    yield from shown("same", old[end : end + context])


def _clipped(line: str, counterpart: str) -> str:
    """Of a huge line, the part where it begins to differ from its counterpart."""
    if len(line) <= MAX_DIFF_LINE:
        return line
    start = max(_common_start(line, counterpart) - 100, 0)
    end = start + MAX_DIFF_LINE
    return ("…" if start else "") + line[start:end] + ("…\n" if end < len(line) else "")


def _blocks(old: Sequence[Hashable], new: Sequence[Hashable], within: Block, run: int) -> Iterator[Block]:
    at, end, new_at, new_end = within
    while True:
        while at < end and new_at < new_end and old[at] == new[new_at]:
            at, new_at = at + 1, new_at + 1
        while at < end and new_at < new_end and old[end - 1] == new[new_end - 1]:
            end, new_end = end - 1, new_end - 1
        if at == end or new_at == new_end:
            break
        block = _until_equal(old, new, Block(at, end, new_at, new_end), run)
        yield block
        at, new_at = block.end, block.new_end
    if at < end or new_at < new_end:
        yield Block(at, end, new_at, new_end)


def _until_equal(old: Sequence[Hashable], new: Sequence[Hashable], within: Block, run: int) -> Block:
    """The start of `within`, up to the nearest `run` lines that both sides have."""
    start, new_start = within.start, within.new_start
    end, new_end = min(within.end, start + _REACH), min(within.new_end, new_start + _REACH)
    old_runs: dict[tuple[Hashable, ...], int] = {}
    new_runs: dict[tuple[Hashable, ...], int] = {}
    for step in range(max(end - start, new_end - new_start)):
        if (at := start + step) + run <= end:
            old_runs.setdefault(lines := tuple(old[at : at + run]), at)
            if lines in new_runs:
                return Block(start, at, new_start, new_runs[lines])
        if (at := new_start + step) + run <= new_end:
            new_runs.setdefault(lines := tuple(new[at : at + run]), at)
            if lines in old_runs:
                return Block(start, old_runs[lines], new_start, at)
    return Block(start, end, new_start, new_end)


def _common_start(one: str, other: str) -> int:
    """Its length, found by halving so that the comparing is done in C."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one.startswith(other[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low
