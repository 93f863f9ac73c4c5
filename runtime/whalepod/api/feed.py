"""Fan-out from a runtime to those who listen to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from whalepod_protocol.copies import detached

from ..system.logs import log

T = TypeVar("T")


class Feed(Generic[T]):
    """Listeners are called at once and in order, so they must not block.

    One that raises, or writes on what it is given, harms no other.
    """

    def __init__(self) -> None:
        self._listeners: tuple[Callable[[T], None], ...] = ()

    def publish(self, item: T) -> None:
        for listener in self._listeners:
            try:
                listener(detached(item))
            except Exception:
                log.exception("a listener crashed")

    @contextmanager
    def listening(self, listener: Callable[[T], None]) -> Iterator[None]:
        self._listeners += (listener,)
        try:
            yield
        finally:
            at = self._listeners.index(listener)
            self._listeners = self._listeners[:at] + self._listeners[at + 1 :]
