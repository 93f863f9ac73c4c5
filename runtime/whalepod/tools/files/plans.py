"""What a change will do to the disk, and doing it."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from whalepod_protocol.diffs import LineDiff
from whalepod_protocol.workspace import FileChange, kind_of_change

from ...system.atomic import sync_folder, write_atomically
from ...system.sharing import remove_file, when_free
from ...undo import TurnUndo
from .disk import explaining, is_respelling
from .snapshot import Snapshot


class FileStep(NamedTuple):
    """One file's part in a change."""

    before: Snapshot
    after: bytes | None
    """None removes the file."""
    view: str | None = None
    """The text of `after`, if it has any, with the same gaps as that of `before`."""
    known: bool = False
    """Whether the conversation knows the whole of `after`."""
    mode: int = 0o666
    """For a new file."""
    moved_from: Path | None = None
    sections: Callable[[], Iterable[tuple[str, str]]] | None = None
    """In place of both views, where they are too large to hold."""

    def views(self) -> Iterable[tuple[str, str]]:
        """The text before and after, side by side, in one section or several."""
        return self.sections() if self.sections else [(self.before.view or "", self.view or "")]

    def change(self, lines: LineDiff | None) -> FileChange:
        return FileChange(self.before.place.shown, kind_of_change(self.before.data, self.after), lines)


class Plan(NamedTuple):
    title: str
    steps: tuple[FileStep, ...]
    report: str
    """For the model, once it is done."""
    note: str = ""
    """For the user beforehand, and for the model afterwards."""
    anchors: tuple[range, ...] = ()
    """For an edit or a patch: the indexes of the lines by which it found each of its places."""


def carry_out(plan: Plan, undo: TurnUndo) -> None:
    """Blocks. Raises `ToolError` if the disk refuses."""
    for step in plan.steps:
        undo.record(step.before.place.path, step.before.data, step.after)
    for step in plan.steps:
        with explaining("change", step.before.place):
            _take(step, step.before.place.path)


def _take(step: FileStep, path: Path) -> None:
    if step.after is None:
        # The source of a move has gone already.
        remove_file(path)
    else:
        with _new_folders(path.parent):
            if step.moved_from is None:
                write_atomically(path, step.after, mode=step.mode)
                return
            try:
                _rename(step.moved_from, path)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                write_atomically(path, step.after, mode=os.stat(step.moved_from).st_mode & 0o777)
    sync_folder(path.parent)


def _rename(old: Path, new: Path) -> None:
    when_free(os.rename, old, new)
    # Some disks that ignore case take that for a rename to the same name, and do nothing.
    if is_respelling(old, new) and new.name not in os.listdir(new.parent):
        between = new.with_name(f"{new.name}.{os.urandom(4).hex()}")
        when_free(os.rename, old, between)
        try:
            when_free(os.rename, between, new)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}. The file is now {between.name}") from None


@contextmanager
def _new_folders(folder: Path) -> Iterator[None]:
    """Make those that are missing, and take them away again after a failure."""
    absent = list(takewhile(lambda each: not each.exists(), (folder, *folder.parents)))
    try:
        for each in reversed(absent):
            each.mkdir(exist_ok=True)
            sync_folder(each.parent)
        yield
    except OSError:
        for each in absent:
            with suppress(OSError):
                each.rmdir()
        raise
