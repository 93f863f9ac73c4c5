"""Starting a program so that none of its processes outlives its use, or us."""

import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

import trio

from whalepod_actors.ports.tools import ToolError

from . import tree
from .claims import HeldFile, claims_folder
from .environment import adding_to
from .logs import log

_REAP_SECONDS = 1.0


@asynccontextmanager
async def claimed_mark(home: Path | None, content: bytes = b"") -> AsyncIterator[int]:
    """A mark for one tree. If we die meanwhile, no runtime takes our locks before that tree has ended."""
    mark = tree.new_mark()
    try:
        claim = await trio.to_thread.run_sync(lambda: HeldFile(claims_folder(home), "command", mark, content))
    except OSError as error:
        raise ToolError(f"The command has not run: {error}.") from None
    try:
        yield mark
    finally:
        claim.release()


class ProcessTree:
    """A program and all that it starts. Whoever calls `start` must call `end`."""

    def __init__(self, root: trio.Process, mark: int, all_stamped: bool) -> None:
        self.root, self._mark, self._all_stamped = root, mark, all_stamped
        self._stop_watching: Callable[[], object] = lambda: None

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
        mark: int,
        *,
        stderr: int = subprocess.PIPE,
        waits_for_input: bool = False,
    ) -> Self:
        """With pipes and no terminal. Raises `OSError`.

        `waits_for_input` promises that it starts nothing until it is written to, which makes `end` cheaper.
        """
        if sys.platform == "win32":
            no_terminal = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        else:
            no_terminal = {"start_new_session": True}
        root: trio.Process = await trio.lowlevel.open_process(  # type: ignore[call-overload]
            argv,
            cwd=cwd,
            env={**environment, **adding_to(tree.MARKS_VARIABLE, str(mark))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            **no_terminal,
        )
        started = cls(root, mark, tree.stamp(root.pid, mark) and waits_for_input)
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(started._watch)
        return started

    async def end(self, wait_seconds: float = 0) -> tree.Ending:
        """End what still runs after `wait_seconds`. It cannot be cancelled, and leaves the pipes open."""
        with trio.CancelScope(shield=True):
            ending = await trio.to_thread.run_sync(self._end, wait_seconds)
            # It may be a process that we may not signal.
            with trio.move_on_after(_REAP_SECONDS):
                await self.root.wait()
        return ending

    def _watch(self) -> None:
        from .watcher import watch

        try:
            self._stop_watching = watch(self.root.pid, self._mark)
        except OSError as error:
            log.warning(
                "if Whalepod is killed, process %d runs until its next start: %s", self.root.pid, error
            )

    def _end(self, wait_seconds: float) -> tree.Ending:
        try:
            if self._all_stamped and not tree.any_stamped(self._mark):
                return tree.Ending([], [])
            return tree.end_marked({self._mark}, self.root.pid, wait_seconds)
        finally:
            self._stop_watching()
