"""Walking a turn's steps back. A file is put back whole, or left alone as a conflict."""

import os
from collections.abc import Callable, Collection, Mapping, Set
from itertools import chain, pairwise
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from whalepod_protocol.workspace import UndoReport

from ..workspace.merge import take_back
from ..workspace.roots import Roots, is_git_folder
from . import disk
from .disk import LINK, Content
from .journal import Author, Change, Journal, Kept, Step
from .losses import Losses
from .plan import UndoPlan
from .report import NO_COPY, report
from .stamps import MODE, SIZE, file_stamps, identity_of, uncopied

CHANGED_SINCE = "it has changed since"


class Switch(NamedTuple):
    """Hunks that go into a file or out of it, in place of a walk through its steps."""

    apply: Callable[[Content | None], Content | None]
    """It may raise `Conflict`."""
    withdraws: bool
    """Whether it takes out the whole of one turn's change, and no other's."""


class Conflict(Exception):
    """Its text says why."""


class Rewind:
    """One turn's undo or redo. It blocks."""

    def __init__(
        self,
        journal: Journal,
        roots: Roots,
        unsaved: Collection[Path],
        switches: Mapping[Path, Switch],
        assumed: Mapping[Path, Content | None],
        *,
        redo: bool,
    ) -> None:
        """A preview takes files to hold what is `assumed`, as they will once other turns have been undone."""
        self._journal, self._roots, self._unsaved, self._redo = journal, roots, unsaved, redo
        self._switches, self._assumed = switches, assumed
        self._author: Author = "redo" if redo else "undo"
        self._conflicts: dict[Path, str] = {}
        self.changes: dict[Path, Change] = {}
        """Those that were made, or would be."""

    def run(self, only: Set[Path] | None, *, preview: bool) -> UndoReport:
        plan = self._plan(only)
        if not preview:
            self._carry_out(plan, only)
        self.changes = plan.changes
        return report(self._journal, self._roots, plan.changes, self._conflicts, redo=self._redo, only=only)

    def _plan(self, only: Set[Path] | None) -> UndoPlan:
        changes = []
        for path, steps in self._journal.steps.items():
            try:
                matters = only is None or path in only or self._may_be_lost(steps)
                if matters and (change := self._way_back(path, steps)):
                    changes.append(change)
            except (Conflict, OSError) as error:
                self._refuse(path, error)
        losses = Losses(self._journal, redo=self._redo)
        plan = UndoPlan(changes, self._conflicts, losses, self._roots)
        if only is None:
            return plan
        moves = [move for move in plan.sources.items() if not only.isdisjoint(move)]
        chosen = {*only, *chain(*moves)}
        changes = [change for path, change in plan.changes.items() if path in chosen]
        return UndoPlan(changes, self._conflicts, losses, self._roots)

    def _may_be_lost(self, steps: list[Step]) -> bool:
        """Such a file bears on the others, even if it is not to be put back itself."""
        return any(step.obstacle or not step.after for step in steps) or bool(self._lacking(steps))

    def _lacking(self, steps: list[Step]) -> set[str]:
        sides = (side for step in steps for side in (step.before, step.after) if side)
        return {side.digest for side in sides if self._journal.lacks(side.digest)}

    def _refuse(self, path: Path, error: Exception) -> None:
        self._conflicts[path] = getattr(error, "strerror", None) or str(error)

    def _way_back(self, path: Path, steps: list[Step]) -> Change | None:
        last, switch = steps[-1], self._switches.get(path)
        if last.author in ("undo", "redo"):
            steps = [last]
        elif not switch and (self._redo or self._comes_to_nothing(steps)):
            return None
        if not self._roots.shown(path) or self._roots.in_home(path) or any(map(is_git_folder, path.parts)):
            raise Conflict("it is outside the workspace")
        if disk.behind_link(path) and not self._is_under_our_link(path):
            raise Conflict("one of its folders is now a link")
        if obstacle := next((step.obstacle for step in steps if step.obstacle), ""):
            raise Conflict(obstacle)
        now = wanted = self._present(path, steps)
        if switch:
            wanted = switch.apply(now)
        elif last.author == self._author:
            # Done already, unless a crash came between writing it down and doing it.
            before = self._journal.content(last.before, now)
            if same(now, before) or (before and before.data is None and now is None):
                wanted = self._journal.content(last.after, now)
        else:
            for step in reversed(steps):
                before, after = (self._journal.content(side, wanted) for side in (step.before, step.after))
                wanted = step_back(wanted, before, after)
                del before, after  # Either may be large.
        if same(now, wanted):
            return None
        if path in self._unsaved:
            raise Conflict("the editor has unsaved changes to it")
        if any(map(path.is_relative_to, self._journal.moved)):
            raise Conflict("Git's HEAD moved while a command ran")
        return Change(path, now, wanted, disk.missing_folders(path))

    def _carry_out(self, plan: UndoPlan, only: Set[Path] | None) -> None:
        switched = self._switches.keys() & (self._journal.steps if only is None else only)
        try:
            # A switch needs no copy: both forms of each hunk are in the journals already.
            if split := switched - self._conflicts.keys():
                self._journal.note_split({path: self._switches[path].withdraws for path in split})
            if steps := [change for path, change in plan.changes.items() if path not in self._switches]:
                self._journal.add(self._author, steps)
        except OSError as error:
            for path in plan.order:
                self._refuse(path, error)
            plan.changes.clear()
            return
        moved_away, staying, failed = set[Path](), dict[Path, str](), False
        for position, path in enumerate(plan.order):
            if failed and plan.changes[path].before:
                staying, failed = plan.must_stay(plan.order[position:]), False
            try:
                if path in staying:
                    raise Conflict(staying[path])
                if any(other in self._conflicts for other in plan.waits_for.get(path, ())):
                    raise Conflict("it depends on a file that could not be put back")
                self._make(plan, path, moved_away)
            except (Conflict, OSError) as error:
                self._refuse(path, error)
                del plan.changes[path]
                failed |= path not in staying

    def _make(self, plan: UndoPlan, path: Path, moved_away: set[Path]) -> None:
        source, wanted = plan.sources.get(path), plan.changes[path].after
        # The write lock does not keep the user out, and the journal's sync took a while.
        for each in filter(None, {path, source}):
            expected = None if each in moved_away else plan.changes[each].before
            if disk.behind_link(each) or not same(self._present(each, self._journal.steps[each]), expected):
                raise Conflict("it has just changed")
        if wanted:
            disk.restore(path, wanted, source)
            moved_away.update(filter(None, [source]))
        else:
            disk.remove(path, made=max(step.made for step in self._journal.steps[path]))

    def _present(self, path: Path, steps: list[Step]) -> Content | None:
        """What is there, without its bytes if it is a file of which the turn kept none."""
        if path in self._assumed:
            return self._assumed[path]
        stamp = file_stamps([os.fspath(path)])[os.fspath(path)]
        if stamp is None:
            return None
        lacking = self._lacking(steps)
        if identity_of(stamp) in lacking or (S_ISREG(stamp[MODE]) and stamp[SIZE] > disk.MAX_FILE_BYTES):
            return uncopied(stamp)
        content = disk.read(path)
        if lacking and content and content.digest in lacking:
            return Content(None, content.mode, content.digest)
        return content

    def _is_under_our_link(self, path: Path) -> bool:
        """Whether the turn made the link in its way. The plan sees to it that the link goes first."""
        link = next((folder for folder in reversed(path.parents) if disk.look(folder)), None)
        return link in self._journal.steps

    def _comes_to_nothing(self, steps: list[Step]) -> bool:
        """Whether the turn left the file as it found it, with no one else in between."""

        def follows(left: Kept | None, found: Kept | None) -> bool:
            # Without their bytes, two commands may know one scratch file by different marks.
            if left and found and steps[0].before is None and steps[-1].after is None:
                return same(left, found) or any(map(self._journal.lacks, (left.digest, found.digest)))
            return same(left, found)

        links = pairwise([steps[-1], *steps])
        return all(not step.obstacle and follows(earlier.after, step.before) for earlier, step in links)


def same(one: Content | Kept | None, other: Content | Kept | None) -> bool:
    if one is None or other is None:
        return one is other
    modes = {one.mode, other.mode}
    return _same_bytes(one, other) and (len(modes) == 1 or (None in modes and LINK not in modes))


def _same_bytes(one: Content | Kept, other: Content | Kept) -> bool:
    return one.digest == other.digest if None in (one[0], other[0]) else one[0] == other[0]


def step_back(now: Content | None, before: Content | None, after: Content | None) -> Content | None:
    # A step is written down before it is made, so it may never have happened.
    if same(now, before):
        return now
    if same(now, after):
        return before
    if not (now and before and after) or LINK in (now.mode, before.mode, after.mode):
        raise Conflict(CHANGED_SINCE)
    mode = before.mode if now.mode == after.mode else now.mode
    if _same_bytes(before, after) or _same_bytes(now, before):
        return now._replace(mode=mode)
    if _same_bytes(now, after):
        return before._replace(mode=mode)
    if before.data is None:
        raise Conflict(NO_COPY)
    if after.data is None or now.data is None:
        raise Conflict(CHANGED_SINCE)
    if (data := take_back(before.data, after.data, now.data)) is None:
        raise Conflict(CHANGED_SINCE)
    return Content(data, mode)
