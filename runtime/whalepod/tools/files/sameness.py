"""Whether an edit that was planned again, on a file that others have edited, is still the approved one."""

from collections import Counter
from collections.abc import Sequence

from ...workspace.diffs import Block
from ...workspace.lines import split_lines
from .matching import FileLines
from .plans import Plan


def is_same_edit(approved: Plan, again: Plan, edits_between: Sequence[Sequence[Block]]) -> bool:
    """Both are plans of one call. They must remove and add the same lines, at the same unique anchors."""
    return (
        len(approved.anchors) == len(again.anchors) > 0
        and approved.note == again.note
        and all(
            _is_same_place(then, now, edits_between)
            for then, now in zip(approved.anchors, again.anchors, strict=True)
        )
        and _has_unique_anchors(again)
        and _lines_gained(approved) == _lines_gained(again)
    )


def _has_unique_anchors(plan: Plan) -> bool:
    """A patch may also go by line numbers."""
    file = FileLines(plan.steps[0].before.view or "")
    return all(len(file.exact.find(file.lines[at.start : at.stop])) == 1 for at in plan.anchors)


def _is_same_place(then: range, now: range, edits: Sequence[Sequence[Block]]) -> bool:
    """A copy of the anchor that someone wrote elsewhere has none of its lines."""
    return any(_followed(old, edits) == new for old, new in zip(then, now, strict=False))


def _followed(line: int, edits: Sequence[Sequence[Block]]) -> int | None:
    """Where a line stands after these edits, or None if one replaced it."""
    for blocks in edits:
        if any(block.start <= line < block.end for block in blocks):
            return None
        line += next((block.new_end - block.end for block in reversed(blocks) if block.end <= line), 0)
    return line


def _lines_gained(plan: Plan) -> Counter[str]:
    """Negative for those removed. Unlike a diff, this does not shift when like lines appear next to it."""
    (step,) = plan.steps
    lines = Counter(split_lines(step.view or ""))
    lines.subtract(split_lines(step.before.view or ""))
    return lines
