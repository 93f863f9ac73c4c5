"""The words of an undo: what it did, and every file that it left or could not bring back."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from whalepod_protocol.text import first_of
from whalepod_protocol.workspace import UndoReport

from ..workspace.roots import Roots, printable
from .journal import Change, Journal

NO_COPY = "no exact copy of what it held could be kept"
NOT_FOR_REDO = "no copy of it could be kept, so removing it could not be taken back"
NOT_TRACKED = "undo keeps no copy of what Git ignores or cannot see"


def listed(roots: Roots, paths: Iterable[Path], most: int = 20) -> str:
    return first_of(sorted(_name(roots, path) for path in paths), most)


def names_in(journals: Iterable[Journal], roots: Roots) -> dict[Path, str]:
    return {path: _name(roots, path) for each in journals for path in (*each.steps, *each.uncovered)}


def report(
    journal: Journal,
    roots: Roots,
    reverted: Mapping[Path, Change],
    conflicts: Mapping[Path, str],
    *,
    redo: bool,
    only: Collection[Path] | None,
) -> UndoReport:
    """With `only`, it speaks of those files and not of the rest of the turn."""
    notes = [] if redo or only is not None else [*dict.fromkeys(filter(None, journal.notes.values()))]
    conflicts, left = {path: why for path, why in conflicts.items() if only is None or path in only}, []
    for path, (change, _) in () if redo else journal.uncovered.items():
        if only is not None and path not in only:
            continue
        stays = reverted[path].after if path in reverted else os.path.lexists(path)
        if change.size_before is not None and change.size_after is None:
            conflicts.setdefault(path, NOT_TRACKED)
        elif stays and change.size_after is not None and path not in conflicts:
            left.append(path)
    groups = defaultdict(list)
    for path, reason in sorted(conflicts.items()):
        groups[reason, reason in (NO_COPY, NOT_TRACKED)].append(path)
    for (reason, is_lost), paths in sorted(groups.items(), key=lambda group: not group[0][1]):
        notes.append(f"{listed(roots, paths)} {'cannot be restored' if is_lost else _left(paths)}: {reason}.")
    if left:
        # Unlike the conflicts, these are named nowhere else.
        notes.append(f"{listed(roots, left, 200)} {_left(left)}: {NOT_TRACKED}.")
    by_command = [path for path in reverted if any(step.author == "command" for step in journal.steps[path])]
    names = [sorted(_name(roots, path) for path in paths) for paths in (reverted, conflicts, by_command)]
    return UndoReport(names[0], names[1], names[2], "\n".join(notes))


def _left(paths: Collection[Path]) -> str:
    return "was left alone" if len(paths) == 1 else "were left alone"


def _name(roots: Roots, path: Path) -> str:
    return roots.shown(path) or printable(str(path))
