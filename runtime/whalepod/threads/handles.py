"""The parts of `Runtime`, `Chat` and `Turn` that never wait, and so suit asyncio and plain code alike."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from whalepod_protocol.errors import Closed
from whalepod_protocol.events import Event, GenerationEvent
from whalepod_protocol.settings import Settings
from whalepod_protocol.workspace import Binding

from ..api.chat import Chat
from ..api.feed import Feed
from ..api.runtime import Runtime
from ..api.turn import Outcome, Turn
from ..host import Host
from .portal import Portal

T = TypeVar("T")


class Handle(Generic[T]):
    def __init__(self, portal: Portal, inner: T) -> None:
        self._portal, self._inner = portal, inner


class RuntimeHandle(Handle[Runtime]):
    @property
    def home(self) -> Path:
        return self._inner.home

    @property
    def host(self) -> Host:
        return self._inner.host

    @property
    def workspace(self) -> Binding:
        return self._inner.workspace

    @property
    def settings(self) -> Settings:
        return self._inner.settings


class ChatHandle(Handle[Chat]):
    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def private(self) -> bool:
        return self._inner.private


class TurnHandle(Handle[Turn]):
    @property
    def request_id(self) -> str:
        return self._inner.request_id

    @property
    def generation_id(self) -> str | None:
        """None while the prompt is queued."""
        return self._inner.generation_id

    @property
    def outcome(self) -> Outcome | None:
        return self._inner.outcome

    @contextmanager
    def _closing_ends_it(self) -> Iterator[None]:
        """A turn that the runtime ended as it closed is an outcome, not an error."""
        try:
            yield
        except Closed:
            if self.outcome is None:
                raise

    def _backlog(self, position: int) -> list[GenerationEvent] | None:
        """The events from there on, or None if none will come. The list only grows, so this needs no hop."""
        # Read first: the last event is added before the outcome is set.
        ended = self._inner.outcome is not None
        return self._inner._events[position:] or (None if ended else [])


class Events(Handle[Feed[Event]]):
    @contextmanager
    def listening(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """Hear every event of every conversation. The listener must not block."""
        stack = ExitStack()
        if not self._portal.post(lambda: stack.enter_context(self._inner.listening(listener))):
            raise Closed("The runtime is closed.")
        try:
            yield
        finally:
            self._portal.post(stack.close)
