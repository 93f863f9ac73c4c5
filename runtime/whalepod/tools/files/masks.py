"""Changing a file in which the model has seen masks: they find their lines, and are never written."""

from whalepod_actors.ports.tools import ToolError

from ...masking.masker import Masker
from ...masking.tool import MASK_IS_NO_VALUE
from ...text.redaction import REDACTED
from ..context import ToolContext
from .plans import FileStep
from .snapshot import Snapshot


def refuse_new_masks(context: ToolContext, step: FileStep) -> None:
    if step.moved_from or step.after is None:
        return
    # Where the word was there before, and stands for nothing, it is the project's own.
    if sum(new.count(REDACTED) - old.count(REDACTED) for old, new in step.views()) > 0 and (
        any(context.mask(view) != view for view in step.before.views())
        or (context.turn.was_shown(REDACTED) and not any(REDACTED in view for view in step.before.views()))
    ):
        raise ToolError(f"{step.before.place.shown} is unchanged: {MASK_IS_NO_VALUE}")


def unmasked_edit(mask: Masker, file: Snapshot, search: str, replacement: str) -> tuple[str, str]:
    """With the real text in each masked line that is searched for, and in its copy if that is unchanged."""
    if REDACTED not in search or search in (file.view or ""):
        return search, replacement
    searched = {line.strip() for line in search.split("\n")}
    real = {masked: line for masked, line in _real_lines(mask, file).items() if masked in searched}
    old, new = (
        "\n".join(_restored(line, real) for line in text.split("\n")) for text in (search, replacement)
    )
    return old, new


def unmasked_patch(mask: Masker, file: Snapshot, diff: str) -> str:
    """With the real text in each masked line that it keeps or removes."""
    if REDACTED not in diff:
        return diff
    real = _real_lines(mask, file)
    return "\n".join(
        line[0] + _restored(line[1:], real) if line.startswith((" ", "-")) else line
        for line in diff.split("\n")
    )


def _real_lines(mask: Masker, file: Snapshot) -> dict[str, str]:
    """By how the model saw them, for those that it saw like no other line. Both are stripped."""
    view = file.view or ""
    meanings: dict[str, set[str]] = {}
    for shown in (mask(view), mask.with_assignments(view)):
        if shown.count("\n") == view.count("\n"):
            for masked, line in zip(shown.split("\n"), view.split("\n"), strict=True):
                if REDACTED in masked:
                    meanings.setdefault(masked.strip(), set()).add(line.strip())
    return {masked: lines.pop() for masked, lines in meanings.items() if len(lines) == 1}


def _restored(line: str, real: dict[str, str]) -> str:
    return line.replace(line.strip(), real[line.strip()]) if line.strip() in real else line
