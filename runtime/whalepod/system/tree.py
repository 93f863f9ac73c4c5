"""Finding and ending every process that a command started.

Parent links break when a process daemonises, and process groups when it calls `setsid`. So each command has a
mark, a random number that its descendants inherit: in their environment, and on Linux also as their limit on
file locks. The kernel has not enforced that limit since 2.4, and it survives `env -i` and the programs that
overwrite their environment with a title. Everything here blocks.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .claims import claims_of_the_dead
from .file_lock import remove

if TYPE_CHECKING:
    from psutil import Process

MARKS_VARIABLE = "WHALEPOD_COMMANDS"
GRACE_SECONDS = 1.0
"""Between SIGTERM and SIGKILL."""
GIVE_UP_SECONDS = 5.0
"""A process that is stuck in the kernel cannot be ended."""
_RLIMIT_LOCKS = 10
_PF_EXITING = 0x4


class Ending(NamedTuple):
    """The processes that were still running, each as its name and pid."""

    ended: list[str]
    beyond_reach: list[str]


def new_mark() -> int:
    return int.from_bytes(os.urandom(7)) + (1 << 56)


def stamp(pid: int, mark: int) -> bool:
    """Put the mark in a process's limits, where the system allows it."""
    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):
            resource.prlimit(pid, _RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))
            return True
    return False


def any_stamped(mark: int) -> bool:
    """Far cheaper than `end_marked`, and most commands leave nothing behind."""
    pids = _every_pid(lambda: map(int, filter(str.isdigit, os.listdir("/proc"))))
    return any(_stamp_of(pid) == mark and not _is_exiting(pid) for pid in pids)


def end_marked(marks: Collection[int], session: int | None = None, wait_seconds: float = 0) -> Ending:
    """End the processes that have one of the marks or are in the session, with their descendants.

    They first get `wait_seconds` to exit by themselves.
    """
    import psutil

    asked: dict[Process, str] = {}
    beyond_reach: set[Process] = set()
    started = time.monotonic() + wait_seconds
    while alive := set(filter(_is_alive, _find(marks, session).union(asked))) - beyond_reach:
        waited = time.monotonic() - started
        if waited < 0:
            time.sleep(min(0.005 + (wait_seconds + waited) / 2, -waited))
            continue
        if asked and waited > GIVE_UP_SECONDS:
            beyond_reach |= alive
            break
        # Oldest first, or a shell would go on to its next command as each child dies.
        for process in sorted(alive, key=lambda process: (process.create_time(), process.pid)):
            is_new = process not in asked
            # Before it signals, psutil checks that the pid has not passed to another process.
            try:
                if is_new:
                    asked[process] = f"{process.name()} (pid {process.pid})"
                if waited > GRACE_SECONDS:
                    process.kill()
                elif is_new:
                    process.terminate()
            except psutil.AccessDenied:
                beyond_reach.add(process)
            except psutil.NoSuchProcess:
                pass
        time.sleep(min(0.002 + waited / 4, 0.05))
    return Ending(
        [name for process, name in asked.items() if process not in beyond_reach],
        [asked.get(process, f"pid {process.pid}") for process in beyond_reach],
    )


def end_orphans(folder: Path) -> None:
    """End what dead runtimes left running. Only then are their claims, locks included, removed."""
    claims = claims_of_the_dead(folder)
    if marks := {name.number for name in claims if name.kind == "command"}:
        end_marked(marks)
    for name in claims:
        remove(folder / str(name))


def _find(marks: Collection[int], session: int | None) -> "set[Process]":
    import psutil

    found, children = [], defaultdict(list)
    for pid in _every_pid(psutil.pids):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            process.create_time()  # Remembered, so that it can be asked for after the process has gone.
            children[process.ppid()].append(process)
            if _stamp_of(pid) in marks or _is_in_session(pid, session) or _names_mark(process, marks):
                found.append(process)
    for parent in found:
        # Windows keeps a dead parent's pid, which a newer process may have by now.
        found += [each for each in children.pop(parent.pid, ()) if each.create_time() >= parent.create_time()]
    return set(found)


def _every_pid(list_pids: Callable[[], Iterable[int]]) -> Iterator[int]:
    """It lists again until nothing is new, since a daemon may fork and exit while we look at the others."""
    seen = {os.getpid()}
    for _ in range(10):
        new = set(list_pids()) - seen
        if not new:
            return
        seen |= new
        yield from new


def _stamp_of(pid: int) -> int | None:
    if sys.platform == "linux":
        import resource

        with suppress(OSError):
            return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    return None


def _is_exiting(pid: int) -> bool:
    """As a sandbox's first process is, for as long as the kernel takes to undo its mounts."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    flags, threads = int(fields[6]), int(fields[17])
    return bool(flags & _PF_EXITING) and threads == 1


def _is_in_session(pid: int, session: int | None) -> bool:
    if sys.platform == "win32":
        return False
    return os.getsid(pid) == session


def _names_mark(process: "Process", marks: Collection[int]) -> bool:
    named = process.environ().get(MARKS_VARIABLE, "").split()
    return any(str(mark) in named for mark in marks)


def _is_alive(process: "Process") -> bool:
    import psutil

    try:
        # A process whose main thread has exited shows as a zombie while its other threads work on.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False
