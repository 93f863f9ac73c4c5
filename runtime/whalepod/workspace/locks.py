"""The write lock between processes, and between workspaces that share or nest a folder.

Each request is a numbered ticket that names all of its folders, and it waits for the earlier tickets that
overlap it. So folders are taken all at once, in order of arrival, and no cycle of waiting can form.
"""

import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio
from attrs import evolve

from whalepod_protocol.classes import frozen
from whalepod_protocol.codec import decode, encode
from whalepod_protocol.errors import InvalidInput, WorkspaceError
from whalepod_protocol.workspace import LockHolder

from ..host import LEASES_VARIABLE
from ..system.claims import ClaimName, claim, claims_folder, claims_in
from ..system.environment import listed_in
from ..system.file_lock import FileLock
from ..system.tree import end_orphans


@frozen
class _Ticket:
    holder: LockHolder
    folders: list[str]
    lineage: list[str]
    """The folders and all of their ancestors."""

    def overlaps(self, other: "_Ticket") -> bool:
        return bool({*self.folders} & {*other.lineage} or {*other.folders} & {*self.lineage})


class FolderLocks:
    def __init__(self, home: Path) -> None:
        self._home = home

    @asynccontextmanager
    async def hold(
        self, folders: Sequence[Path], holder: LockHolder, on_wait: Callable[[LockHolder], None]
    ) -> AsyncIterator[None]:
        """`on_wait` hears of each holder in the way. Raises `WorkspaceError` if waiting could never end."""
        place = _PlaceInQueue()
        try:
            ahead = await _in_thread(lambda: place.join(self._home, folders, holder))
            started, told = time.monotonic(), None
            while ahead:
                if ahead != told:
                    on_wait(ahead)
                    told = ahead
                # Polling adds a tenth to a short wait, and costs next to nothing in a long one.
                await trio.sleep(min(0.001 + (time.monotonic() - started) / 10, 0.05))
                ahead = await _in_thread(place.holder_ahead)
            yield
        finally:
            place.leave()


class _PlaceInQueue:
    """`join` and `holder_ahead` block, and give None once it is our turn."""

    def __init__(self) -> None:
        self._lock: FileLock | None = None

    def join(self, home: Path, folders: Sequence[Path], holder: LockHolder) -> LockHolder | None:
        self._folder = claims_folder(home)
        real = [Path(os.path.realpath(folder)) for folder in folders]
        ticket = _Ticket(
            evolve(holder, pid=os.getpid()),
            _identities(real),
            _identities([each for folder in real for each in _lineage(folder, home)]),
        )
        while True:
            number = max((name.number for name in self._names()), default=0) + 1
            ours, self._lock = claim(self._folder, "lock", number, encode(ticket))
            # Each writes its ticket before it reads the others, so of any two, at least one sees the other.
            self._queue = self._read_tickets(but=ours)
            self._ahead = [name for name, other in self._queue.items() if other.overlaps(ticket)]
            if all(name < ours for name in self._ahead):
                break
            # A later ticket may have been written too soon to see ours. Go behind it.
            self.leave()
        self._pass_those_waiting_for_us()
        return self.holder_ahead()

    def holder_ahead(self) -> LockHolder | None:
        if not self._ahead:
            return None
        end_orphans(self._folder)
        present = self._names()
        first = next((name for name in self._ahead if name in present), None)
        if first is None:
            return None
        # The first in our way may itself be waiting, for a folder that we do not need.
        for name in reversed(present):
            if name < first and name in self._queue and self._queue[name].overlaps(self._queue[first]):
                first = name
        holder = self._queue[first].holder
        return evolve(holder, pid=None) if holder.pid == os.getpid() else holder

    def leave(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def _pass_those_waiting_for_us(self) -> None:
        """If this process is part of a command, that command's lock is held until we have exited."""
        enclosing = listed_in(LEASES_VARIABLE)
        for name, lease in self._queue.items():
            if lease.holder.generation_id not in enclosing:
                continue
            if name in self._ahead:
                raise WorkspaceError(
                    f"This Whalepod runs inside the command `{lease.holder.activity}` of conversation "
                    f"{lease.holder.conversation_id} (process {lease.holder.pid}), which holds the "
                    "workspace's write lock until it ends. It can read here, but not change or run anything."
                )
            self._ahead = [other for other in self._ahead if not self._queue[other].overlaps(lease)]

    def _names(self) -> list[ClaimName]:
        return [name for name in claims_in(self._folder) if name.kind == "lock"]

    def _read_tickets(self, but: ClaimName) -> dict[ClaimName, _Ticket]:
        tickets = {}
        for name in self._names():
            # One that is still being written will see ours.
            if name != but:
                with suppress(FileNotFoundError, InvalidInput):
                    tickets[name] = decode((self._folder / str(name)).read_bytes(), _Ticket)
        return tickets


def _lineage(folder: Path, home: Path) -> list[Path]:
    """A checkout is no part of a workspace that happens to hold Whalepod's folder."""
    return [folder] if folder.is_relative_to(home / "checkouts") else [folder, *folder.parents]


def _identities(folders: Sequence[Path]) -> list[str]:
    """Each by path, which outlasts a folder's replacement, and by inode, which sees through aliases."""
    identities = []
    for folder in folders:
        identities.append(ascii(os.path.normcase(folder)))
        with suppress(OSError):
            status = folder.stat()
            if status.st_ino:
                identities.append(f"{status.st_dev}:{status.st_ino}")
    return identities


async def _in_thread(step: Callable[[], LockHolder | None]) -> LockHolder | None:
    try:
        return await trio.to_thread.run_sync(step)
    except OSError as error:
        raise WorkspaceError(f"The workspace cannot be locked: {error}.").coded(
            "cannot_lock", detail=error
        ) from None
