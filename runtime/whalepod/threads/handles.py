"""Objects of the trio API, as another thread holds them. Nothing here waits."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Generic, TypeVar

from whalepod_protocol.errors import Closed

from ..api.feed import Feed
from ..api.turn import Turn
from .portal import Portal

T = TypeVar("T")


class Handle(Generic[T]):
    def __init__(self, portal: Portal, inner: T) -> None:
        self._portal, self._inner = portal, inner


class TurnHandle(Handle[Turn]):
    @contextmanager
    def _closing_ends_it(self) -> Iterator[None]:
        """A turn that the runtime ended as it closed is an outcome, not an error."""
        try:
            yield
        except Closed:
            if self._inner.outcome is None:
                raise


class FeedHandle(Handle[Feed[T]]):
    @contextmanager
    def listening(self, listener: Callable[[T], None]) -> Iterator[None]:
        """The listener must not block."""
        stack = ExitStack()
        if not self._portal.post(lambda: stack.enter_context(self._inner.listening(listener))):
            raise Closed("The runtime is closed.")
        try:
            yield
        finally:
            self._portal.post(stack.close)
