"""The net change that one turn or several made to a file, and how much of it has been undone. It blocks."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from whalepod_protocol.review import ChangeState

from . import disk
from .disk import LINK, Content
from .hunks import Hunks
from .journal import Journal, Step
from .rewind import CHANGED_SINCE, Conflict, same, step_back
from .shown import MAX_DIFFED_FILE_BYTES, diff_of


class _Span(NamedTuple):
    """Steps with no one else's change between them."""

    before: Content | None
    after: Content | None


class NetFile:
    def __init__(self, path: Path, name: str, journals: Sequence[Journal]) -> None:
        """The `journals` are those that have steps for it, oldest first."""
        self.path, self.name = path, name
        standing = [journal for journal in journals if not self._is_withdrawn(journal)]
        self.journals = standing or journals
        """A turn that was undone by itself is left out, unless all were."""
        self._stands = bool(standing)
        self.is_split = any(path in journal.split for journal in self.journals)
        """Hunks have been undone, so only the file itself can tell which are in it."""

    @property
    def steps(self) -> list[Step]:
        return [step for journal in self.journals for step in journal.own_steps(self.path)]

    @property
    def before(self) -> Content | None:
        return self._unwound.before if self._unwound else self._spans[0].before

    @property
    def after(self) -> Content | None:
        return self._spans[-1].after

    @property
    def is_mixed(self) -> bool:
        """Whether others' changes, made between two steps, cannot be told apart from these."""
        return self._unwound is None

    @cached_property
    def hunks(self) -> Hunks | None:
        if self._is_large or self.is_mixed:
            return None
        return _hunks_of(self.name, _Span(self.before, self.after))

    @cached_property
    def hunk_states(self) -> dict[str, ChangeState]:
        if self.hunks is None:
            return {}
        if self.is_split and (now := self._now) and now.data is not None:
            return self.hunks.states(now.data)
        return {hunk.id: "superseded" if self.is_split else self.state for hunk in self.hunks.each}

    @property
    def state(self) -> ChangeState:
        if self.is_split and self.hunks:
            states = set(self.hunk_states.values())
            return states.pop() if len(states) == 1 else "partly" if "reverted" in states else "applied"
        # An undo records no step for a file that was as it should be already.
        was_undone = self.is_split or any(journal.was_undone for journal in self.journals)
        if not self._stands or (was_undone and same(self._now, self.before)):
            return "reverted"
        return "applied"

    def switched(self, now: Content | None, ids: Collection[str] | None, *, redo: bool) -> Content | None:
        """`now` with those hunks undone or redone. None stands for all of them, and the file's mode."""
        assert self.hunks
        span = _Span(self.after, self.before) if redo else _Span(self.before, self.after)
        return _switched(self.hunks, span, now, ids, "applied" if redo else "reverted")

    @property
    def _is_large(self) -> bool:
        """Too large for a diff, which is told without reading it."""
        last = self.journals[-1]
        steps = last.own_steps(self.path)
        return bool(steps) and last.size_of(steps[-1].after) > 2 * MAX_DIFFED_FILE_BYTES

    def _is_withdrawn(self, journal: Journal) -> bool:
        if self.path in journal.split:
            return journal.split[self.path]
        last = journal.steps[self.path][-1]
        if last.author not in ("undo", "redo"):
            return False
        # A step is written down before it is made, so it may never have happened.
        return (last.author == "undo") != same(self._now, last.before)

    @cached_property
    def _now(self) -> Content | None:
        with suppress(OSError):
            if not disk.behind_link(self.path):
                return disk.read(self.path)
        return Content(None)

    @cached_property
    def _spans(self) -> list[_Span]:
        runs: list[list[tuple[Journal, Step]]] = []
        for journal in self.journals:
            for step in journal.own_steps(self.path):
                if not (runs and same(runs[-1][-1][1].after, step.before)):
                    runs.append([])
                runs[-1].append((journal, step))
        ends = ((run[0], run[-1]) for run in runs)
        return [
            _Span(one.content(first.before), other.content(last.after))
            for (one, first), (other, last) in ends
        ]

    @cached_property
    def _unwound(self) -> _Span | None:
        """From the file as it would be with only the others' changes."""
        content = self.after
        for span in reversed(self._spans):
            try:
                content = _without(self.name, span, content)
            except Conflict:
                return None
        return _Span(content, self.after)


def net_files(journals: Iterable[Journal], names: Mapping[Path, str]) -> Iterator[NetFile]:
    """For each of these paths that the journals have."""
    having: dict[Path, list[Journal]] = {}
    for journal in journals:
        for path in journal.steps.keys() & names.keys():
            having.setdefault(path, []).append(journal)
    return (NetFile(path, names[path], each) for path, each in having.items())


def _without(name: str, span: _Span, content: Content | None) -> Content | None:
    try:
        return step_back(content, *span)
    except Conflict:
        # Some of its hunks may be out already.
        if hunks := _hunks_of(name, span):
            return _switched(hunks, span, content, None, "reverted")
        raise


def _hunks_of(name: str, span: _Span) -> Hunks | None:
    before, after = span
    if not (before and after) or before.data is None or after.data is None:
        return None
    diff = None if LINK in (before.mode, after.mode) else diff_of(name, before, after, sys.maxsize)
    return Hunks.of(name, before.data, after.data, diff) if diff else None


def _switched(
    hunks: Hunks, span: _Span, now: Content | None, ids: Collection[str] | None, to: ChangeState
) -> Content:
    if now is None or now.data is None or now.mode == LINK:
        raise Conflict(CHANGED_SINCE)
    data = hunks.switched(now.data, [hunk.id for hunk in hunks.each] if ids is None else ids, to)
    if data is None:
        raise Conflict(CHANGED_SINCE)
    before, after = span
    mode = before.mode if ids is None and before and after and now.mode == after.mode else now.mode
    return Content(data, mode)
