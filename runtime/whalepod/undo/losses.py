"""Which files must stay because they may hold all that is left of something which cannot be restored.

Nothing tells an archive of a lost file from any other output, so all that commands wrote is suspect.
"""

from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from .journal import Author, Journal, Step

_EMPTY = sha256().hexdigest()


class Loss(NamedTuple):
    path: Path | None
    """None where the names are not known."""
    command: int | None
    """Which one did it. None for a file tool, which copies bytes only by moving them."""
    digest: str = ""
    is_gone: bool = True
    """False if the file is there, with later changes, and the journal has what it held."""
    is_certain: bool = True


class Losses:
    def __init__(self, journal: Journal, *, redo: bool) -> None:
        self._journal, self._redo = journal, redo
        self._pending = {
            path: _pending(each, "redo" if redo else "undo") for path, each in journal.steps.items()
        }
        steps = [step for each in journal.steps.values() for step in each]
        self._moved = {s.before.digest for s in steps if s.author == "tool" and s.before and not s.after}
        """A file tool may have moved these."""
        writes = [step.command for step in steps if step.author == "command" and step.after]
        writes += [number for change, number in journal.uncovered.values() if change.size_after is not None]
        self._first_write = min(writes, default=journal.commands + 1)

    def to_keep(self, candidates: Iterable[Path], conflicts: Collection[Path]) -> Iterator[tuple[Path, Loss]]:
        """Those of `candidates` that must stay, if `conflicts` are not put back; each with a cause."""
        losses = [*filter(None, map(self._loss_of, sorted(conflicts))), *self._beyond_the_steps()]
        exact = {loss.digest: loss for loss in losses if loss.digest not in ("", _EMPTY)}
        # One of each kind is enough. A loss from before any command wrote a file can have left no trace.
        kinds = {
            (loss.command, loss.is_gone, loss.is_certain): loss
            for loss in reversed(losses)
            if loss.command is not None and (self._redo or loss.command >= self._first_write)
        }
        for path in candidates if losses else ():
            copied = (exact.get(step.after.digest) for step in self._pending[path] if step.after)
            suspected = (loss for loss in kinds.values() if self._may_hold(path, loss))
            if cause := next(filter(None, copied), None) or next(suspected, None):
                yield path, cause

    def _may_hold(self, path: Path, loss: Loss) -> bool:
        steps = self._journal.steps[path]
        commands = {step.command for step in steps if step.author == "command"}
        is_new = self._pending[path][0].before is None
        if not (loss.is_gone or is_new):
            return False
        if loss.command in commands or not loss.is_certain:
            return loss.command in commands
        # A file that the model itself wrote is no archive, though a formatter went over it.
        written = {step.after.digest for step in steps if step.author == "tool" and step.after}
        return bool(commands and not written) or bool(written & self._moved)

    def _loss_of(self, path: Path) -> Loss | None:
        steps = self._journal.steps[path]
        command = max((step.command for step in steps if step.author == "command"), default=None)
        pending = self._pending[path]
        # Older undo data has neither side of a step that cannot be undone.
        if any(step.obstacle and not step.before and not step.after for step in pending):
            return Loss(path, command)
        original, removed = pending[0].before, any(step.before and not step.after for step in pending)
        if any(step.obstacle for step in pending):
            return Loss(path, command) if removed else None
        if original is None:
            return None
        return Loss(path, command, original.digest, removed or self._journal.lacks(original.digest))

    def _beyond_the_steps(self) -> Iterator[Loss]:
        if self._redo:
            return
        for path, ((_, before, after), command) in self._journal.uncovered.items():
            # A file that grew, as a log does, has lost nothing.
            if before is not None and (after is None or after < before):
                yield Loss(path, command)
        for command, certain in self._journal.unlisted_losses:
            yield Loss(None, command, is_certain=certain)


def _pending(steps: list[Step], author: Author) -> list[Step]:
    """Those that the undo or redo has to take back."""
    last = steps[-1]
    if last.author == author:
        return [last._replace(before=last.after, after=last.before)]
    return [last] if last.author in ("undo", "redo") else [*steps]
