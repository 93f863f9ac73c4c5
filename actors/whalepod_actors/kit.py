"""The actor kit: a typed mailbox, `tell`, `ask`, a crash guard, `statistics()` and `beside`.

Mailboxes are unbounded, so telling never blocks and no cycle of actors can deadlock on one. What
bounds them is the work itself: a caller waits for its answer, and a child reports once.
"""

import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import trio

from whalepod_protocol.errors import Closed, WhalepodError, first_cause

if TYPE_CHECKING:
    from whalepod_protocol.status import ActorStatistics

M = TypeVar("M")
T = TypeVar("T")

log = logging.getLogger("whalepod.actors")


@contextmanager
def ungrouped() -> Iterator[None]:
    """Let an error out of any nurseries alone, so that a plain `except` sees it.

    Of several it is the first, but Ctrl-C and an exit win over any error, and any error over cancellation.
    """
    try:
        yield
    except BaseExceptionGroup as group:
        errors = group.subgroup((KeyboardInterrupt, SystemExit)) or group.split(trio.Cancelled)[1]
        error = first_cause(errors or group)
        context = error.__context__
        try:
            raise error
        finally:
            error.__context__ = context


@asynccontextmanager
async def beside(*helpers: Callable[[], Awaitable[object]]) -> AsyncIterator[trio.Nursery]:
    """Run helpers for as long as the block lasts. More can be started in the nursery that it gives.

    They are cancelled, and waited for, as it ends. An error in the block or in a helper ends both, and
    comes out alone.
    """
    with ungrouped():
        async with trio.open_nursery() as nursery:
            for helper in helpers:
                nursery.start_soon(helper)
            yield nursery
            nursery.cancel_scope.cancel()


class Ask(Generic[T]):
    """A message that is answered once, by whichever actor it is passed on to. Later answers are ignored."""

    def __init__(self) -> None:
        self._answered = trio.Event()
        self._error: Exception | None = None

    def __attrs_pre_init__(self) -> None:
        Ask.__init__(self)

    def answer(self, value: T) -> None:
        if not self._answered.is_set():
            self._value = value
            self._answered.set()

    def fail(self, error: Exception) -> None:
        if not self._answered.is_set():
            self._error = error
            self._answered.set()

    async def wait(self) -> T:
        """Cancelling stops the wait, not the work."""
        await self._answered.wait()
        if self._error is not None:
            raise self._error
        return self._value


class Actor(Generic[M]):
    kind: ClassVar[str]

    def __init__(self, name: str) -> None:
        self.name = name
        self.alive = True
        self.restarts = 0
        self._mail: deque[M] = deque()
        self._receiver = trio.lowlevel.ParkingLot()
        self._handled = 0
        self._children: dict[Actor[Any], None] = {}

    # What a subclass gives

    async def main(self) -> None:
        """The actor's whole life. It stops when this returns."""
        raise NotImplementedError

    def stopped(self, error: Exception | None) -> None:
        """Called once, however `main` ended: the place to report upward."""

    @property
    def state(self) -> str:
        return "running"

    # From outside

    def tell(self, message: M) -> None:
        if self.alive:
            self._mail.append(message)
            self._receiver.unpark()
        else:
            refuse(message, Closed(f"The {self.kind} has stopped."))

    async def ask(self, message: Ask[T]) -> T:
        """Always ends: if the actor stops first, with `Closed` or with the error that stopped it."""
        self.tell(message)  # type: ignore[arg-type]  # "an M that is also an Ask" has no spelling
        return await message.wait()

    def statistics(self) -> "ActorStatistics":
        # It brings in most of the protocol, which a helper process that wants only `beside` can do without.
        from whalepod_protocol.status import ActorStatistics

        children = [child.statistics() for child in self._children]
        return ActorStatistics(
            self.kind, self.name, self.state, len(self._mail), self._handled, self.restarts, children
        )

    async def run(self) -> None:
        """Run `main` inside the crash guard. Only cancellation gets out."""
        error: Exception | None = None
        try:
            await self.main()
        # A plain `except` would miss a crash that comes in one group with a cancellation.
        except* Exception as group:
            error = self.diagnose(group)
        finally:
            self.alive = False
            self.refuse_mail(
                error if isinstance(error, WhalepodError) else Closed(f"The {self.kind} has stopped.")
            )
            self.stopped(error)

    # From inside

    @property
    def has_mail(self) -> bool:
        return bool(self._mail)

    async def receive(self) -> M:
        if self._mail:
            await trio.lowlevel.checkpoint()
        await self.until_mail()
        self._handled += 1
        return self._mail.popleft()

    async def until_mail(self) -> None:
        while not self._mail:
            await self._receiver.park()

    def refuse_mail(self, error: Exception) -> None:
        while self._mail:
            refuse(self._mail.popleft(), error)

    def spawn(self, nursery: trio.Nursery, child: "Actor[Any]") -> None:
        async def parent() -> None:
            try:
                await child.run()
            finally:
                del self._children[child]

        self._children[child] = None
        nursery.start_soon(parent, name=f"{child.kind} {child.name}")

    def diagnose(self, group: ExceptionGroup[Exception]) -> Exception:
        """The first cause in a group. Unless it is one of our own errors it is a bug, and is logged."""
        error = first_cause(group)
        if not isinstance(error, WhalepodError):
            log.error("%s crashed", self.kind, exc_info=group, extra={"facts": {"actor": self.name}})
        return error


def refuse(message: object, error: Exception) -> None:
    """Fail an ask, or an envelope around one. Nobody waits for any other message."""
    if fail := getattr(message, "fail", None):
        fail(error)


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, WhalepodError) else f"Unexpected {type(error).__name__}: {error}"
