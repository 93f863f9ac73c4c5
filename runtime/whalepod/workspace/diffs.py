"""What differs between two texts, in time that grows no faster than they do, which `difflib`'s does."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, repeat, starmap
from typing import NamedTuple

from whalepod_protocol.diffs import DiffLine, LineDiff, LineKind, hunks_of

from ..text.cutting import LONGEST_WORD, around_token, cut_before
from .lines import GAP, Replacement, split_lines

MAX_DIFF_CHARACTERS = 100_000
MAX_DIFF_LINE = 2000
_AROUND_A_CHANGE = 100
_REACH = 20_000
"""How many lines ahead to look for the end of a change."""
_STRETCH = 2**20
"""How many characters of a text are held as lines at once."""
_RUN_CHARACTERS = 30
"""What it takes to store a run of lines, beside its text."""


class Block(NamedTuple):
    """The old lines from `start` to `end` became the new ones from `new_start` to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


class Stretch(NamedTuple):
    """Lines of two texts, with what changed among them."""

    old: list[str]
    new: list[str]
    blocks: list[Block]
    line: int
    """How many lines come before it in the old text."""
    new_line: int
    offset: int
    """How many characters come before it in the old text."""


def changed_blocks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Block]:
    # Runs of three equal lines mark the coarse changes, so that a stray brace or blank cannot mislead.
    for coarse in _blocks(old, new, Block(0, len(old), 0, len(new)), run=3):
        yield from _blocks(old, new, coarse, run=1)


def stretches(sections: Iterable[tuple[str, str]], context: int = 0) -> Iterator[Stretch]:
    """All that differs, with `context` lines around it. Texts of a usual size have one at most.

    `sections` are the old and the new text side by side, in one part or several, each of whole lines.
    """
    line = new_line = offset = 0
    for was, now in chain.from_iterable(starmap(_between_gaps, sections)):
        for each in _stretches(was, now, context):
            yield Stretch(*each[:3], line + each.line, new_line + each.new_line, offset + each.offset)
        line, new_line, offset = line + was.count("\n"), new_line + now.count("\n"), offset + len(was)


def narrowed(old: str, new: str) -> Iterator[Replacement]:
    """The small replacements that turn `old` into `new`."""
    for stretch in stretches([(old, new)]):
        offsets = list(accumulate(map(len, stretch.old), initial=stretch.offset))
        for block in stretch.blocks:
            start, end = offsets[block.start], offsets[block.end]
            was, now = old[start:end], "".join(stretch.new[block.new_start : block.new_end])
            head = _common_start(was, now)
            tail = _common_end(was, now, head)
            yield Replacement(start + head, end - tail, now[head : len(now) - tail])


def line_diff(
    shown: str, old: str | None, new: str | None, *, context: int = 3, limit: int = MAX_DIFF_CHARACTERS
) -> LineDiff | None:
    """With hunks of about `limit` characters at most, or None if no line differs. A None text is no file."""
    paths = "" if old is None else shown, "" if new is None else shown
    return diff_of_sections([(old or "", new or "")], *paths, context=context, limit=limit)


def diff_of_sections(
    sections: Iterable[tuple[str, str]],
    old_path: str,
    new_path: str,
    *,
    context: int,
    limit: int = MAX_DIFF_CHARACTERS,
) -> LineDiff | None:
    kept: list[DiffLine] = []
    added, removed, new_length, cut = 0, 0, 0, False

    def counted() -> Iterator[tuple[str, str]]:
        nonlocal new_length
        for old, new in sections:
            new_length += new.count("\n") + (not new.endswith("\n")) if new else 0
            yield old, new

    for stretch in stretches(counted(), context):
        added += sum(block.new_end - block.new_start for block in stretch.blocks)
        removed += sum(block.end - block.start for block in stretch.blocks)
        for line in _diff_lines(stretch, context):
            if cut := bool(kept) and limit < 0:
                break
            limit -= len(line.text) + (1 if kept and kept[-1].kind == line.kind else _RUN_CHARACTERS)
            kept.append(line)
    return LineDiff(hunks_of(kept), added, removed, old_path, new_path, cut, new_length) if kept else None


def _between_gaps(old: str, new: str) -> Iterable[tuple[str, str]]:
    """So that no gap is taken for a change, or shown as its context."""
    if "\0" in old and len(olds := GAP.split(old)) == len(news := GAP.split(new)):
        return zip(olds, news, strict=True)
    return [(old, new)]


def _stretches(old: str, new: str, context: int) -> Iterator[Stretch]:
    if old == new:
        return
    end = len(old) - _common_end(old, new, _common_start(old, new))
    for _ in range(context + 1):
        end = old.find("\n", end) + 1 or len(old)
    new_end = len(new) - (len(old) - end)
    at = new_at = line = new_line = 0
    while at < end or new_at < new_end:
        head = at + min(_common_start(old, new, at, new_at), end - at, new_end - new_at)
        for _ in range(context + 1):
            head = max(old.rfind("\n", at, head), at)
        head += head > at
        skipped = old.count("\n", at, head)
        at, new_at, line, new_line = head, new_at + head - at, line + skipped, new_line + skipped
        stop = old.find("\n", at + _STRETCH, end) + 1 or end
        new_stop = new.find("\n", new_at + _STRETCH, new_end) + 1 or new_end
        was, now = split_lines(old[at:stop]), split_lines(new[new_at:new_stop])
        blocks = list(changed_blocks(was, now))
        if len(blocks) > 1 and (stop, new_stop) != (end, new_end):
            # The last may differ only because the two were cut off at different lines.
            last = blocks.pop()
            spare = max(last.start - blocks[-1].end - context, 0)
            del was[last.start - spare :], now[last.new_start - spare :]
            stop, new_stop = at + sum(map(len, was)), new_at + sum(map(len, now))
        if blocks:
            yield Stretch(was, now, blocks, line, new_line, at)
        at, new_at, line, new_line = stop, new_stop, line + len(was), new_line + len(now)


def _diff_lines(stretch: Stretch, context: int) -> Iterator[DiffLine]:
    def shown(kind: LineKind, lines: list[str], others: Sequence[str] = ()) -> Iterator[DiffLine]:
        for line, other in zip(lines, chain(others, repeat("")), strict=False):
            yield DiffLine(hunk, kind, _clipped(line, other))

    old, new, done = stretch.old, stretch.new, None
    for start, end, new_start, new_end in stretch.blocks:
        if done is None or start - done > 2 * context:
            yield from () if done is None else shown("same", old[done : done + context])
            done = max(start - context, 0)
            hunk = stretch.line + 1 + done, stretch.new_line + 1 + new_start - (start - done)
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
    differs = _common_start(line, counterpart)
    lead = max(differs - _AROUND_A_CHANGE, 0)
    # A token that has itself changed is shown whole, to be masked whole.
    start = cut_before(line, lead, max(lead - LONGEST_WORD, 0))
    if start is None:
        start = 0 if lead <= LONGEST_WORD else cut_before(line, differs, lead) or around_token(line, lead)[0]
    if (end := max(start + MAX_DIFF_LINE, differs + _AROUND_A_CHANGE)) < len(line):
        end = cut_before(line, end, differs + 1) or around_token(line, end)[1]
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


def _common_start(one: str, other: str, at: int = 0, other_at: int = 0) -> int:
    """Its length, found by halving so that the comparing is done in C."""
    low, high = 0, min(len(one) - at, len(other) - other_at)
    while low < high:
        middle = min((low + high + 1) // 2, low + _STRETCH)
        if one.startswith(other[other_at + low : other_at + middle], at + low):
            low = middle
        else:
            high = middle - 1
    return low


def _common_end(one: str, other: str, head: int) -> int:
    """The same, of what follows the first `head` characters."""
    low, high = 0, min(len(one), len(other)) - head
    while low < high:
        middle = min((low + high + 1) // 2, low + _STRETCH)
        if one.endswith(other[len(other) - middle : len(other) - low], 0, len(one) - low):
            low = middle
        else:
            high = middle - 1
    return low
