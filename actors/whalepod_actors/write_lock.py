"""One workspace's write lock: leases in the order asked, and the epoch that mutations move."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import NamedTuple

import trio
from attrs import define

from whalepod_protocol.workspace import Binding, LockHolder

from .kit import Actor, Ask
from .messages import Shutdown

Hold = Callable[[Binding, LockHolder, Callable[[LockHolder], None]], AbstractAsyncContextManager[None]]
"""`Workspaces.hold`."""


@define(slots=False, eq=False)
class Acquire(Ask[None]):
    holder: LockHolder
    on_wait: Callable[[LockHolder], None]


class Release(NamedTuple):
    """Gives back the lease or the place in line, so a cancelled waiter need not know which it has."""

    request: Acquire


class WriteLock(Actor[Acquire | Release | Shutdown]):
    kind = "write lock"

    def __init__(self, binding: Binding, hold: Hold) -> None:
        super().__init__(binding.name)
        self.binding = binding
        self._hold = hold
        self._line: list[Acquire] = []
        """The holder, then those who wait."""
        self.epoch = 0
        self.checks = trio.StrictFIFOLock()
        """The queue of merges that run a check first. It keeps no writer out."""
        self.measures = trio.StrictFIFOLock()
        """The queue of checkouts whose work is to be counted. No one waits for that, so it takes one core."""

    @property
    def state(self) -> str:
        return (
            f"held for {self._line[0].holder.activity}, {len(self._line) - 1} waiting"
            if self._line
            else "free"
        )

    async def main(self) -> None:
        while not isinstance(message := await self.receive(), Shutdown):
            match message:
                case Acquire():
                    self._line.append(message)
                case Release(request):
                    self._line.remove(request)
            if self._line:
                self._line[0].answer(None)
                for waiter in self._line[1:]:
                    waiter.on_wait(self._line[0].holder)

    def advance(self) -> None:
        """Note that a mutation has run."""
        self.epoch += 1

    @asynccontextmanager
    async def lease(self, holder: LockHolder, on_wait: Callable[[LockHolder], None]) -> AsyncIterator[None]:
        """Be the only writer: first among this runtime's conversations, then on the whole machine."""
        request = Acquire(holder, on_wait)
        try:
            await self.ask(request)
            async with self._hold(self.binding, holder, on_wait):
                yield
        finally:
            # The release is only queued, and its sender may be gone before it is read.
            request.on_wait = lambda _: None
            self.tell(Release(request))


class WriteLocks:
    """One lock for each workspace, which lives for as long as anyone uses it."""

    def __init__(self, hold: Hold, spawn: Callable[[WriteLock], None]) -> None:
        self._hold, self._spawn = hold, spawn
        self._locks: dict[Hashable, WriteLock] = {}
        self._users: Counter[WriteLock] = Counter()

    @contextmanager
    def of(self, binding: Binding) -> Iterator[WriteLock]:
        # Without a folder there is nothing to share, so each user gets a lock of its own.
        key = binding.checkout or frozenset(folder.uri for folder in binding.folders) or object()
        if key not in self._locks:
            self._locks[key] = WriteLock(binding, self._hold)
            self._spawn(self._locks[key])
        lock = self._locks[key]
        self._users[lock] += 1
        try:
            yield lock
        finally:
            self._users[lock] -= 1
            if not self._users[lock]:
                del self._locks[key], self._users[lock]
                lock.tell(Shutdown())
