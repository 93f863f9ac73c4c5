"""What an undo will do, and in which order, so that it loses no file. It blocks, and only reads."""

from collections import defaultdict
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ..workspace.roots import Roots
from . import disk
from .journal import Change
from .losses import Losses
from .report import NO_COPY, NOT_FOR_REDO, listed


class UndoPlan:
    def __init__(
        self, changes: list[Change], conflicts: dict[Path, str], losses: Losses, roots: Roots
    ) -> None:
        """Each change is from what is there to what is wanted. What cannot be done goes into `conflicts`."""
        self.changes = {change.path: change for change in changes}
        self.conflicts, self._losses, self._roots = conflicts, losses, roots
        self.sources: dict[Path, Path] = {}
        """For each file of which there is no copy, where it is to be moved from."""
        self.waits_for: dict[Path, list[Path]] = {}
        self.order: list[Path] = []
        # Leaving one file alone may rule out another.
        while refused := self._pair() or self._make_room() or self.must_stay(self.changes) or self._sort():
            for path, reason in refused.items():
                del self.changes[path]
                conflicts[path] = reason

    def must_stay(self, paths: Collection[Path]) -> dict[Path, str]:
        """Those whose present content may be the last of a file that is not put back, with reasons."""
        if not paths:
            return {}
        restored = {each.after.digest for each in self.changes.values() if each.after}
        present = {path: now for path in paths if (now := self.changes[path].before)}
        leaving = [path for path, now in present.items() if now.digest not in restored]
        return {
            path: "that may be all that is left of "
            + (listed(self._roots, [loss.path]) if loss.path else "files that a command removed")
            for path, loss in self._losses.to_keep(leaving, self.conflicts)
        }

    def _pair(self) -> dict[Path, str]:
        offered = defaultdict(list)
        for path, now, *_ in reversed(self.changes.values()):
            if now and now.data is None:
                offered[now.mark].append(path)
        self.sources, refused = {}, {}
        for path, _, wanted, *_ in self.changes.values():
            if wanted and wanted.data is None:
                if places := offered[wanted.mark]:
                    self.sources[path] = places.pop(places.index(path) if path in places else -1)
                else:
                    refused[path] = NO_COPY
        self.waits_for = {source: [path] for path, source in self.sources.items() if path != source}
        return {path: NOT_FOR_REDO for places in offered.values() for path in places} | refused

    def _make_room(self) -> dict[Path, str]:
        refused = {}
        removed = {path for path, _, wanted, *_ in self.changes.values() if wanted is None}
        for path, now, *_ in self.changes.values():
            if now is None:
                above = [folder for folder in path.parents if disk.look(folder)][-1:]
                in_the_way = above or [each for each in path.rglob("*") if disk.look(each)]
                self.waits_for.setdefault(path, []).extend(in_the_way)
                if not removed.issuperset(in_the_way):
                    refused[path] = (
                        "a file stands where its folder was" if above else "a folder stands in its place"
                    )
        return refused

    def _sort(self) -> dict[Path, str]:
        """Files come back before any goes, unless it is in their way."""
        graph = {path: self.waits_for.get(path, ()) for path in self.changes}
        try:
            possible = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            return dict.fromkeys(error.args[1], "it has changed places with a file of which there is no copy")
        ranks = {
            path: 0 if now is None else 1 if wanted else 2 for path, now, wanted, *_ in self.changes.values()
        }
        for path in reversed(possible):
            for earlier in self.waits_for.get(path, ()):
                ranks[earlier] = min(ranks[earlier], ranks[path])
        self.order = sorted(possible, key=ranks.__getitem__)
        return {}
