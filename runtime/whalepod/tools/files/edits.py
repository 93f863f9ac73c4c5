"""Search and replace. Matching loosens only to find the place; text that stays is never rewritten."""

from itertools import islice
from typing import NamedTuple

from whalepod_actors.ports.tools import ToolError

from ...masking.needles import places_of
from ...workspace.diffs import changed_blocks, narrowed
from ...workspace.lines import Replacement, replace, view_of
from .disk import MAX_FILE_BYTES
from .matching import MAX_PLACES, FileLines, line_numbers, reindented
from .unseen import alike_edits

MAX_REPLACEMENTS = 1_000_000


class Edited(NamedTuple):
    text: str
    where: str
    anchors: tuple[range, ...]
    """As in a `Plan`."""


def edit(stored: str, search: str, replacement: str, *, everywhere: bool) -> Edited:
    view = view_of(stored)
    search, replacement = search.replace("\r\n", "\n"), replacement.replace("\r\n", "\n")
    if not search and view:
        raise ToolError("`search` is empty. To add text, search for a line beside it and repeat that line.")
    if search in view:
        count = view.count(search)
        if not everywhere:
            _require_one([view.count("\n", 0, at) for at in islice(places_of(search, view), MAX_PLACES)])
        refuse_too_many(count, search, replacement)
        starts = places_of(search, view, stride=len(search) or 1)
        index = view.count("\n", 0, view.find(search))
        where = f"at line {index + 1}" if count == 1 else f"in {count} places"
    elif alike := list(alike_edits(view, search, replacement)):
        _require_one([index for index, _ in alike])
        index, edits = alike[0]
        where = f"at line {index + 1}, where invisible characters differed from yours"
        return Edited(replace(stored, edits), where, () if everywhere else (_lines_of(search, index),))
    else:
        file = FileLines(view)
        index, search, replacement = _loosely(file, search, replacement)
        starts = iter([file.exact.offsets[index]])
        where = f"at line {index + 1}, where the white space differed from yours and was kept"
    steps = list(narrowed(search, replacement))
    spans = (Replacement(at + start, at + end, text) for at in starts for start, end, text in steps)
    return Edited(replace(stored, spans), where, () if everywhere else (_lines_of(search, index),))


def refuse_too_many(count: int, search: str, replacement: str) -> None:
    if count > MAX_REPLACEMENTS:
        raise ToolError(f"`search` matches over {MAX_REPLACEMENTS:,} times. Use a command.")
    if count * (len(replacement) - len(search)) > MAX_FILE_BYTES:
        raise ToolError(f"The edit would add more than {MAX_FILE_BYTES >> 20} MiB.")


def _lines_of(search: str, index: int) -> range:
    return range(index, index + search.removesuffix("\n").count("\n") + 1)


def _require_one(indexes: list[int]) -> None:
    if len(indexes) > 1:
        raise ToolError(
            f"`search` matches more than once, at lines {line_numbers(indexes)}. "
            "Include neighbouring lines to pick one, or set replaceAll for exact matches."
        )


def _loosely(file: FileLines, search: str, replacement: str) -> tuple[int, str, str]:
    """The index of the first line, with `search` and `replacement` as the file would have them."""
    written = search.removesuffix("\n").split("\n")
    places = file.loose.find(written) if search.strip() else []
    _require_one(places)
    if places:
        index, after = places[0], places[0] + len(written)
        real = file.lines[index:after]
        given = replacement.split("\n")
        if (new := reindented(written, real, given)) is not None:
            lines: list[str] = []
            done = 0
            for block in changed_blocks(written, given):
                lines += real[done : block.start] + new[block.new_start : block.new_end]
                done = block.end
            replacement = "\n".join(lines + real[done:])
            if not search.endswith("\n"):
                return index, "\n".join(real), replacement
            if after < len(file.lines) or file.ends_with_newline:
                return index, "\n".join([*real, ""]), replacement
            return index, "\n".join(real), replacement.removesuffix("\n")
    raise ToolError(f"`search` was not found. {file.closest(written)}")
