"""An undo or redo of one turn or several: of all their files, of some, or of single hunks. It blocks."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path

from whalepod_actors.ports.workspace import TurnUndone, UndoOutcome, UndoRequest
from whalepod_protocol.errors import NotFound
from whalepod_protocol.text import first_of
from whalepod_protocol.workspace import UndoReport

from ..workspace.roots import Roots
from .disk import Content
from .journal import Journal
from .net import NetFile, net_files
from .report import names_in
from .rewind import Rewind, Switch, same


class Selection:
    def __init__(self, request: UndoRequest, journals: Mapping[str, Journal], roots: Roots) -> None:
        """The `journals` are by turn, oldest first. Raises `NotFound` for a path or hunk that none has."""
        self._request, self._journals, self._roots = request, journals, roots
        self._names = names = names_in(journals.values(), roots)
        if request.paths is not None:
            asked = set(request.paths)
            names = {path: name for path, name in names.items() if name in asked}
            _require(asked, names.values(), "No change to {} was recorded, so nothing was changed.")
        self._asked = names.keys()
        self._files = {file.path: file for file in net_files(journals.values(), names)}
        self._hunks: dict[Path, dict[str, int]] = {}
        """For each file, the chosen ids with their first lines."""
        if request.hunks is not None:
            self._choose_hunks(set(request.hunks))
        self._is_whole = request.paths is None and request.hunks is None
        # A hunk may be the work of several turns, and no single journal could take that back.
        self._switches = {
            path: self._switch(file, is_one_turn=len(journals) == 1)
            for path, file in self._files.items()
            if (path in self._hunks or file.is_split or len(file.journals) > 1) and _has_hunks(file)
        }

    @property
    def paths(self) -> list[Path]:
        """All that may be written. A file of which there is no copy takes its other name along."""
        return [*(self._files if self._hunks else self._names)]

    def run(self, unsaved: Collection[Path]) -> UndoOutcome:
        refused: list[UndoReport] = []
        skipped: set[Path] = set()
        if self._request.preview or len(self._journals) > 1:
            rehearsal = self._walk(unsaved, skipped, preview=True)
            if self._request.preview:
                return UndoOutcome(_merged(rehearsal.values()), [])
            # A file goes back through all its turns, or through none.
            if conflicts := {name for report in rehearsal.values() for name in report.conflicts}:
                skipped = {path for path, name in self._names.items() if name in conflicts}
                refused = [UndoReport([], each.conflicts, [], each.note) for each in rehearsal.values()]
        reports = self._walk(unsaved, skipped, preview=False)
        report = _merged([*refused, *reports.values()])
        return UndoOutcome(report, [each for turn in reports if (each := self._what_happened(turn, report))])

    def _choose_hunks(self, ids: set[str]) -> None:
        for path, file in self._files.items():
            hunks = file.hunks.each if _has_hunks(file) and file.hunks else []
            if chosen := {hunk.id: hunk.lines.new_start + 1 for hunk in hunks if hunk.id in ids}:
                self._hunks[path] = chosen
        found = (each for chosen in self._hunks.values() for each in chosen)
        _require(ids, found, "There is no hunk {}, so nothing was changed. List the changes again.")
        self._files = {path: self._files[path] for path in self._hunks}

    def _switch(self, file: NetFile, *, is_one_turn: bool) -> Switch:
        ids, redo = self._hunks.get(file.path), self._request.redo
        return Switch(partial(file.switched, ids=ids, redo=redo), is_one_turn and not (redo or ids))

    def _walk(self, unsaved: Collection[Path], skipped: set[Path], *, preview: bool) -> dict[str, UndoReport]:
        reports, redo = {}, self._request.redo
        assumed: dict[Path, Content | None] = {}
        for turn, journal in [*self._journals.items()][:: 1 if redo else -1]:
            chosen = {path for path in journal.steps if self._is_chosen(path, journal)} - skipped
            split = net_files([journal], {path: self._names[path] for path in journal.split})
            own = {file.path: self._switch(file, is_one_turn=True) for file in split if _has_hunks(file)}
            rewind = Rewind(journal, self._roots, unsaved, own | self._switches, assumed, redo=redo)
            is_whole = self._is_whole and len(chosen) == len(journal.steps)
            chosen |= journal.uncovered.keys() & self._asked
            reports[turn] = rewind.run(None if is_whole else chosen, preview=preview)
            if preview:
                # Every turn must agree to a switch, so each is shown it as still to be made.
                assumed |= {path: c.after for path, c in rewind.changes.items() if path not in self._switches}
        return reports

    def _is_chosen(self, path: Path, journal: Journal) -> bool:
        if path in self._switches:
            return journal in self._files[path].journals
        return path in self._files

    def _what_happened(self, turn: str, report: UndoReport) -> TurnUndone | None:
        journal, reverted = self._journals[turn], set(report.reverted)
        paths = [
            path
            for path in journal.steps
            if self._names[path] in reverted
            and (path not in self._switches or self._is_chosen(path, journal))
        ]
        if not paths:
            return None
        wanted = "applied" if self._request.redo else "reverted"
        conflicts = set(report.conflicts)
        is_complete = not any(self._names[path] in conflicts for path in (*journal.steps, *journal.uncovered))
        if is_complete and not self._is_whole:
            is_complete = all(_is_at(file, wanted) for file in net_files([journal], self._names))
        places = [f"{self._names[path]}:{n}" for path in paths for n in self._hunks.get(path, {}).values()]
        return TurnUndone(turn, sorted(self._names[path] for path in paths), not is_complete, tuple(places))


def _has_hunks(file: NetFile) -> bool:
    try:
        return file.hunks is not None
    except OSError:
        # The walk meets the same damage, and reports it.
        return False


def _is_at(file: NetFile, state: str) -> bool:
    try:
        return file.state == state or same(file.before, file.after)
    except OSError:
        return False


def _require(asked: set[str], found: Iterable[str], complaint: str) -> None:
    if missing := asked.difference(found):
        raise NotFound(complaint.format(first_of(sorted(missing), 5)))


def _merged(reports: Iterable[UndoReport]) -> UndoReport:
    reports = list(reports)
    conflicts = {name for each in reports for name in each.conflicts}
    # Within one turn a file can be both: put back, though what a command did to it before cannot be.
    reverted = {name for each in reports for name in each.reverted} - (conflicts if reports[1:] else set())
    by_command = {name for each in reports for name in each.by_command} & reverted
    notes = dict.fromkeys(line for each in reports for line in each.note.splitlines())
    return UndoReport(sorted(reverted), sorted(conflicts), sorted(by_command), "\n".join(notes))
