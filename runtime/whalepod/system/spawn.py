"""The one way to start a program, so that none of its processes outlives its use."""

import math
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import trio
from trio.abc import ReceiveStream, SendStream

from whalepod_actors.ports.tools import ToolError

from . import tree
from .claims import claim, claims_folder
from .environment import adding_to
from .logs import log

_REAP_SECONDS = 1.0

if sys.platform == "win32":
    from .job_object import CREATE_SUSPENDED, JobObject

    _NO_TERMINAL = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    _MARKED = {"creationflags": _NO_TERMINAL["creationflags"] | CREATE_SUSPENDED}
else:
    _NO_TERMINAL = _MARKED = {"start_new_session": True}


@asynccontextmanager
async def claimed_mark(home: Path | None, content: bytes = b"") -> AsyncIterator[int]:
    """A mark for one tree. If we die meanwhile, no runtime takes our locks before that tree has ended."""
    mark = tree.new_mark()
    try:
        _, lock = await trio.to_thread.run_sync(lambda: claim(claims_folder(home), "command", mark, content))
    except OSError as error:
        raise ToolError(f"The command has not run: {error}.") from None
    with lock:
        yield mark


class Child:
    """A running program, as `spawn` gives it. A stream that is not a pipe is None."""

    def __init__(self, process: trio.Process, mark: int | None, waits_for_input: bool) -> None:
        self.process, self._mark = process, mark
        self.stdin = cast(SendStream, process.stdin)
        self.stdout = cast(ReceiveStream, process.stdout)
        self.stderr = cast(ReceiveStream, process.stderr)
        self._all_stamped = mark is not None and tree.stamp(process.pid, mark) and waits_for_input
        self._stop_watching: Callable[[], object] = lambda: None
        self._end_job: Callable[[float], tree.Ending] | None = None

    async def send_last(self, data: bytes) -> None:
        """Write this and close its input. It may have exited without reading."""
        with suppress(trio.BrokenResourceError):
            async with self.stdin:
                await self.stdin.send_all(data)

    async def end(self, wait_seconds: float = 0) -> tree.Ending:
        """It cannot be cancelled, and leaves the pipes open. A marked tree first gets `wait_seconds`."""
        ending, mark, self._mark = tree.Ending([], []), self._mark, None
        with trio.CancelScope(shield=True):
            if mark is not None:
                ending = await trio.to_thread.run_sync(self._end_tree, mark, wait_seconds)
            # It may be a process that we may not signal.
            with trio.move_on_after(_REAP_SECONDS), suppress(PermissionError):
                self.process.kill()
                await self.process.wait()
        return ending

    def _watch(self, mark: int) -> None:
        try:
            if sys.platform == "win32":
                self._end_job = JobObject(self.process.pid).end
            else:
                from .watcher import watch

                self._stop_watching = watch(self.process.pid, mark)
        except OSError as error:
            log.warning(
                "if Whalepod is killed, process %d runs until its next start: %s", self.process.pid, error
            )

    def _end_tree(self, mark: int, wait_seconds: float) -> tree.Ending:
        if self._end_job:
            return self._end_job(wait_seconds)
        try:
            if self._all_stamped and not tree.any_stamped(mark):
                return tree.Ending([], [])
            return tree.end_marked({mark}, self.process.pid, wait_seconds)
        finally:
            self._stop_watching()


@asynccontextmanager
async def spawn(
    argv: Sequence[str],
    environment: Mapping[str, str],
    *,
    cwd: Path | None = None,
    mark: int | None = None,
    waits_for_input: bool = False,
    **streams: int,
) -> AsyncIterator[Child]:
    """Run it for as long as the block lasts, on pipes unless `streams` say otherwise. Raises `OSError`.

    What is not ours needs a `mark`. It then has no terminal, and all that it starts ends with it, also if we
    are killed. `waits_for_input` promises that it starts nothing until it is written to, which makes ending
    it cheaper. Without a mark only the program itself is ended, and nothing is spent on watching it.
    """
    options: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    if mark is not None:
        options |= _MARKED
        environment = {**environment, **adding_to(tree.MARKS_VARIABLE, str(mark))}
    process = await trio.lowlevel.open_process(argv, cwd=cwd, env=environment, **options)
    child = Child(process, mark, waits_for_input)
    try:
        if mark is not None:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(child._watch, mark)
        yield child
    finally:
        await child.end()
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            with trio.CancelScope(shield=True):
                await pipe.aclose()


class Captured(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


async def capture(
    argv: Sequence[str],
    environment: Mapping[str, str],
    stdin: bytes = b"",
    limit: float = math.inf,
    mark: int | None = None,
    cwd: Path | None = None,
    *,
    waits_for_input: bool = False,
) -> Captured:
    """Run a program to its end, or until one output has `limit` bytes. Raises `OSError`."""
    stdout, stderr = bytearray(), bytearray()

    async def drain(stream: ReceiveStream, into: bytearray) -> None:
        async for chunk in stream:
            into += chunk
            if len(into) >= limit:
                child.process.kill()
                return

    given = subprocess.PIPE if stdin else subprocess.DEVNULL
    async with spawn(
        argv, environment, cwd=cwd, mark=mark, waits_for_input=waits_for_input, stdin=given
    ) as child:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(drain, child.stderr, stderr)
            if stdin:
                nursery.start_soon(child.send_last, stdin)
            await drain(child.stdout, stdout)
        return Captured(await child.process.wait(), bytes(stdout), bytes(stderr))


def capture_blocking(
    argv: Sequence[str], environment: Mapping[str, str], seconds: float | None, stdin: bytes = b""
) -> Captured:
    """`capture` for a worker thread. Raises `OSError`, which is a `TimeoutError` after `seconds`."""
    options: dict[str, Any] = {"capture_output": True, "timeout": seconds, **_NO_TERMINAL}
    try:
        done = subprocess.run(argv, env=environment, input=stdin, check=False, **options)
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"{Path(argv[0]).name} took more than {seconds} s") from None
    return Captured(done.returncode, done.stdout, done.stderr)
