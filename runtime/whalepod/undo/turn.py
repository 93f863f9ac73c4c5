"""Writing down what one turn changes."""

import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.timeline import Notice
from whalepod_protocol.workspace import FileChange

from ..host import Editor
from ..storage.recent import Recent
from ..system.git import Git
from ..workspace.roots import Roots
from . import disk
from .disk import LINK, Content
from .journal import RUNNING, Change, Journal
from .report import listed
from .shown import file_changes

if TYPE_CHECKING:
    from .baseline import Baseline
    from .watch import Watch

_UNFINISHED = "A command was running when Whalepod stopped, so what it changed cannot be undone."
_SAVED = "the editor saved it while a command ran"


class Effects:
    """What a command did to the workspace. Set once the command has ended, however it ended."""

    changes: tuple[FileChange, ...] = ()
    notice: Notice | None = None
    steps: Sequence[Change] = ()


class TurnUndo:
    def __init__(
        self,
        begin: Callable[[], Journal],
        roots: Roots,
        editor: Editor,
        baselines: "Recent[Baseline]",
        cores: trio.CapacityLimiter,
    ) -> None:
        self._begin, self._roots, self._editor = begin, roots, editor
        self._baselines, self._cores = baselines, cores
        self._reported: set[str] = set()

    @cached_property
    def _journal(self) -> Journal:
        return self._begin()

    def record(self, path: Path, before: bytes | None, after: bytes | None) -> None:
        """Call it just before writing or deleting the real `path`, under the write lock. It blocks.

        A link at `path` is recorded in place of `before`. Raises `ToolError` if nothing can be stored.
        """
        try:
            status = disk.look(path)
            mode = disk.mode_of(status.st_mode) if status else None
            old = disk.read(path) if mode == LINK else None if before is None else Content(before, mode)
            new = None if after is None else Content(after, None if mode == LINK else mode)
            self._journal.add("tool", [Change(path, old, new, disk.missing_folders(path))])
        except OSError as error:
            raise ToolError(
                f"{self._roots.shown(path)} is unchanged: undo data cannot be saved ({error.strerror})."
            ) from None

    @asynccontextmanager
    async def command(self) -> AsyncIterator[Effects]:
        """Wraps a command, under the write lock. Trouble here is a notice, and never stops the command."""
        from .watch import Watch

        effects, watch, started = Effects(), Watch(self._roots, self._baselines), time.time()
        await watch.start(self._cores)
        if watch.has_repository:
            await trio.to_thread.run_sync(self._mark_running)
        try:
            yield effects
        finally:
            # Git's own deadline bounds this.
            with trio.CancelScope(shield=True):
                await watch.finish()
                saved = await self._editor.saved_since(started) if watch.changes.steps else []
                await trio.to_thread.run_sync(self._keep, watch, saved, effects)

    @asynccontextmanager
    async def hook(self, written: Iterable[Path]) -> AsyncIterator[Effects]:
        """Wraps what follows a change, under its lease. The `written` files are covered also without Git."""
        before = await trio.to_thread.run_sync(_contents, written)
        in_git = await trio.to_thread.run_sync(lambda: any(map(Git.find, self._roots.folders.values())))
        effects = Effects()
        try:
            async with self.command() if in_git else nullcontext(effects) as effects:
                yield effects
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(self._keep_unwatched, before, effects)

    def _keep_unwatched(self, before: Mapping[Path, Content | None], effects: Effects) -> None:
        now = _contents(before.keys() - {step.path for step in effects.steps})
        steps = [Change(path, before[path], now[path]) for path in sorted(now) if now[path] != before[path]]
        if not steps:
            return
        effects.changes += file_changes(steps, self._roots)
        effects.steps = [*effects.steps, *steps]
        try:
            self._journal.add("tool", steps)
        except OSError as error:
            text = f"What a hook changed cannot be undone: undo data cannot be saved ({error.strerror})."
            effects.notice = Notice("undo_unavailable", text)

    def _mark_running(self) -> None:
        with suppress(OSError):
            self._journal.note(RUNNING, _UNFINISHED)

    def _keep(self, watch: "Watch", saved: Collection[Path], effects: Effects) -> None:
        effects.changes = file_changes(watch.changes.steps, self._roots, watch.secret_contents())
        effects.steps = watch.changes.steps
        warnings = watch.gaps + [
            f"A command's change to {listed(self._roots, paths, 5)} cannot be undone: {reason}."
            for reason, paths in watch.changes.irreversible.items()
        ]
        saved = {Path(os.path.realpath(path)) for path in saved}
        changes = [each._replace(obstacle=_SAVED) if each.path in saved else each for each in effects.steps]
        try:
            with (journal := self._journal).synced_once():
                for folder in watch.moved:
                    journal.head_moved(folder)
                if changes and not journal.add("command", changes):
                    warnings.append("This turn's commands changed too much for all of it to be undone.")
                if watch.changes.uncovered:
                    journal.add_uncovered(watch.changes.uncovered)
                if watch.unlisted_losses:
                    journal.add_unlisted_loss(certain=any(watch.unlisted_losses))
                for text in (*watch.gaps, *watch.remarks):
                    if text not in journal.notes:
                        journal.note(text, text)
                if watch.has_repository or changes or watch.changes.uncovered or watch.unlisted_losses:
                    journal.note(RUNNING, "")
        except OSError as error:
            warnings.append(
                f"This turn's commands cannot be undone: undo data cannot be saved ({error.strerror})."
            )
        if news := [text for text in warnings if text not in self._reported]:
            self._reported.update(news)
            effects.notice = Notice("undo_unavailable", " ".join(news))


def _contents(paths: Iterable[Path]) -> dict[Path, Content | None]:
    contents = {}
    for path in paths:
        with suppress(OSError):
            contents[path] = disk.read(path)
    return contents
