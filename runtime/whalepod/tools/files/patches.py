"""Applying a patch: every hunk, each in one certain place, or none."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from whalepod_actors.ports.tools import ToolError

from ...workspace.lines import Replacement, ending_near, replace, view_of
from .matching import FileLines, line_numbers, reindented
from .patch_format import Hunk, Patch


def patched(stored: str, patch: Patch, *, had_bom: bool = False) -> tuple[str, tuple[range, ...]]:
    """The new text, and the anchors of its `Plan`."""
    view = view_of(stored)
    file = FileLines(view)
    was_unended = bool(view) and not file.ends_with_newline
    unended = was_unended
    replacements: list[Replacement] = []
    anchors: list[range] = []
    drift = done = 0
    for number, hunk in enumerate(patch.hunks, 1):
        lines = _without_bom(hunk) if had_bom else hunk.lines
        old = [text.removesuffix("\r") for mark, text in lines if mark != "+"]
        new = [text for mark, text in lines if mark == "+"]
        try:
            index = _locate(file, hunk, old, drift, done)
            added = reindented(old, file.lines[index : index + len(old)], new)
            if added is None:
                raise ToolError(f"is indented unlike the file. {file.closest(old)}")
        except ToolError as error:
            raise ToolError(f"Nothing was applied: hunk {number} of {len(patch.hunks)} {error}") from None
        replacements += _replacements(file, index, lines, iter(added))
        drift, done = index - (index if hunk.index is None else hunk.index), index + len(old)
        anchors.append(range(index, done))
        if (hunk.old_unended or hunk.new_unended) and done == len(file.lines):
            unended = hunk.new_unended
    replacements.sort(key=lambda each: each[:2])
    if any(one.end > other.start for one, other in pairwise(replacements)):
        raise ToolError("Nothing was applied: two hunks change the same lines.")
    # The last line is treated like any other, and loses its ending again afterwards.
    ending = ending_near(stored, len(stored))
    if was_unended:
        stored += "\r\n" if stored.endswith("\r") else ending
    result = replace(stored, replacements, verbatim=patch.verbatim)
    if unended:
        result = result.removesuffix(ending_near(result, len(result)))
    return result, tuple(anchors)


def _without_bom(hunk: Hunk) -> list[tuple[str, str]]:
    """Git shows a BOM as part of the first line, but it is no part of our text."""
    if hunk.index:
        return hunk.lines
    firsts = {next((i for i, (mark, _) in enumerate(hunk.lines) if mark != other), None) for other in "+-"}
    return [
        (mark, text.removeprefix("\ufeff") if i in firsts else text)
        for i, (mark, text) in enumerate(hunk.lines)
    ]


def _locate(file: FileLines, hunk: Hunk, old: list[str], drift: int, done: int) -> int:
    """`drift` is how far the hunk before was from its stated place, and `done` is where it ended."""
    stated = None if hunk.index is None else hunk.index + drift
    if not old:
        if not file.lines:
            return 0
        if stated is None or not 0 <= stated <= len(file.lines):
            raise ToolError("has no context lines to say where it goes.")
        return stated
    last = len(file.lines) - len(old)
    for index in (stated, last if hunk.old_unended else None):
        if index is not None and index >= 0 and file.lines[index : index + len(old)] == old:
            return index
    for lines in (file.exact, file.loose):
        places = lines.find(old, done) or lines.find(old)
        if len(places) == 1 or stated in places:
            return stated if stated is not None and stated in places else places[0]
        if places:
            raise ToolError(f"fits at each of the lines {line_numbers(places)}. Give it more context.")
    raise ToolError(f"does not match the file. {file.closest(old)}")


def _replacements(
    file: FileLines, index: int, lines: list[tuple[str, str]], added: Iterator[str]
) -> Iterator[Replacement]:
    for is_context, run in groupby((mark for mark, _ in lines), " ".__eq__):
        marks = list(run)
        end = index + len(marks) - marks.count("+")
        if not is_context:
            text = "".join(next(added) + "\n" for _ in range(marks.count("+")))
            yield Replacement(file.exact.offsets[index], file.exact.offsets[end], text)
        index = end
