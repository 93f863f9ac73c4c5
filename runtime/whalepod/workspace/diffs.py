"""What differs between two texts, in time that grows no faster than they do, which `difflib`'s does."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from .lines import Replacement, split_lines

MAX_DIFF_CHARACTERS = 100_000
MAX_DIFF_LINE = 2000
_REACH = 20_000
"""How many lines ahead to look for the end of a change."""
_CUT = "\\ The diff is cut short here\n"


class Block(NamedTuple):
    """The old lines from `start` to `end` became the new ones from `new_start` to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def changed_blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[Block]:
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


def unified_diff(
    shown: str, old: str | None, new: str | None, *, context: int = 3, limit: int = MAX_DIFF_CHARACTERS
) -> str:
    """Of about `limit` characters at most. None stands for no file."""
    old_lines, new_lines, skipped = _middles(old or "", new or "", context)
    hunks: list[_Hunk] = []
    size = 0
    for hunk, mark, line in _diff_lines(old_lines, new_lines, context, skipped):
        if not hunks or hunks[-1] is not hunk:
            hunks.append(hunk)
            size += len(hunk.header())
        hunk.lines.append(
            mark + line if line.endswith("\n") else f"{mark}{line}\n\\ No newline at end of file\n"
        )
        if (size := size + len(hunk.lines[-1])) > limit:
            break
    names = [
        "/dev/null" if text is None else f"{side}/{shown[2:]}" for side, text in (("a", old), ("b", new))
    ]
    body = "".join(hunk.header() + "".join(hunk.lines) for hunk in hunks)
    return body and f"--- {names[0]}\n+++ {names[1]}\n{body}{_CUT if size > limit else ''}"


class _Hunk:
    def __init__(self, start: int, new_start: int) -> None:
        self._starts = start, new_start
        self.lines: list[str] = []

    def header(self) -> str:
        counts = [sum(line[0] != other for line in self.lines) for other in "+-"]
        old, new = (f"{start + bool(n)},{n}" for start, n in zip(self._starts, counts, strict=True))
        return f"@@ -{old} +{new} @@\n"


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
    old: list[str], new: list[str], context: int, skipped: int
) -> Iterator[tuple[_Hunk, str, str]]:
    hunk, done = None, 0
    for start, end, new_start, new_end in changed_blocks(old, new):
        if hunk is None or start - done > 2 * context:
            if hunk:
                yield from ((hunk, " ", _clipped(line)) for line in old[done : done + context])
            done = max(start - context, 0)
            hunk = _Hunk(skipped + done, skipped + new_start - (start - done))
        yield from ((hunk, " ", _clipped(line)) for line in old[done:start])
        removed, added = old[start:end], new[new_start:new_end]
        for mark, lines, others in (("-", removed, added), ("+", added, removed)):
            for index, line in enumerate(lines):
                yield hunk, mark, _clipped(line, others[index] if index < len(others) else "")
        done = end
    if hunk:
        yield from ((hunk, " ", _clipped(line)) for line in old[done : done + context])


def _clipped(line: str, counterpart: str = "") -> str:
    """Of a huge line, the part where it begins to differ from its counterpart."""
    if len(line) <= MAX_DIFF_LINE:
        return line
    start = max(_common_start(line, counterpart) - 100, 0)
    end = start + MAX_DIFF_LINE
    return ("…" if start else "") + line[start:end] + ("…\n" if end < len(line) else "")


def _blocks(old: Sequence[str], new: Sequence[str], within: Block, run: int) -> Iterator[Block]:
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


def _until_equal(old: Sequence[str], new: Sequence[str], within: Block, run: int) -> Block:
    """The start of `within`, up to the nearest `run` lines that both sides have."""
    start, new_start = within.start, within.new_start
    end, new_end = min(within.end, start + _REACH), min(within.new_end, new_start + _REACH)
    old_runs: dict[tuple[str, ...], int] = {}
    new_runs: dict[tuple[str, ...], int] = {}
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
