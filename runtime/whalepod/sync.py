"""Whalepod for plain synchronous programs, with the names of `whalepod`. Any thread may call any method.

The runtime runs in a thread of its own. Ctrl-C in a call cancels that call, and is then raised.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, ParamSpec, Self

from whalepod_protocol.events import GenerationEvent

from . import api as on_trio
from .api.common import *  # noqa: F403
from .api.feed import Feed
from .api.progress import EventReader
from .threads import handles, mirrors
from .threads.portal import Portal

if not TYPE_CHECKING:
    __all__ = on_trio.__all__

P = ParamSpec("P")

_SIGNAL_CHECK_SECONDS = 0.2


def _wait(future: Future[Any]) -> None:
    # In steps: Ctrl-C does not end a wait on Windows, nor anywhere if another thread takes the signal.
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_SIGNAL_CHECK_SECONDS)


class _Blocking:
    _portal: Portal

    def _call(self, function: Callable[[], Any]) -> Any:
        call = self._portal.call(function)
        try:
            _wait(call.result)
        except BaseException:
            _wait(call.cancel())
            raise
        return self._mirrored(call.result.result())

    def _mirrored(self, value: Any) -> Any:
        return mirror(self._portal, value) if (mirror := _MIRRORS.get(type(value))) else value


class Runtime(_Blocking, mirrors.BlockingRuntime):
    """Made by `open_runtime`. Listeners are called in its thread."""


class Chat(_Blocking, mirrors.BlockingChat):
    """A conversation. Its turns run one at a time, in the order sent."""


class Turn(_Blocking, mirrors.BlockingTurn):
    """A prompt, from the queue to its outcome. Leaving `with turn:` stops it if it has not ended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._unless_ended(self._inner._withdraw)

    @contextmanager
    def events(self) -> Iterator[Iterator[GenerationEvent]]:
        """From the turn's start to its terminal event, however late this is called."""
        yield iter(functools.partial(self._next_event, EventReader(self._inner._progress)), None)

    def wait(self) -> on_trio.Outcome:
        """Ctrl-C stops the wait, not the turn."""
        self._unless_ended(self._inner.wait)
        assert self.outcome is not None
        return self.outcome

    def stop(self) -> None:
        """Stop the turn, or take its prompt off the queue. `wait()` then tells how it ended."""
        self._unless_ended(self._inner.stop)

    def _unless_ended(self, function: Callable[[], object]) -> None:
        if self.outcome is None:
            with self._closing_ends_it():
                self._call(function)

    def _next_event(self, reader: EventReader) -> GenerationEvent | None:
        if reader.is_caught_up:
            self._unless_ended(reader.wait)
        return reader.take()


_MIRRORS = {on_trio.Chat: Chat, on_trio.Turn: Turn, Feed: handles.FeedHandle}


def _blocking(
    opener: Callable[P, AbstractAsyncContextManager[on_trio.Runtime]],
) -> Callable[P, AbstractContextManager[Runtime]]:
    @contextmanager
    @functools.wraps(opener)
    def open_runtime(*args: Any, **options: Any) -> Iterator[Runtime]:
        portal = Portal(lambda: opener(*args, **options))
        portal.start()
        try:
            _wait(portal.opened)
            yield Runtime(portal, portal.opened.result())
        finally:
            portal.close()
            # A block that was never left is closed by the collector, at the very end, when no thread runs.
            if not sys.is_finalizing():
                _wait(portal.closed)
                portal.join()
                portal.closed.result()

    return open_runtime


open_runtime = _blocking(on_trio.open_runtime)
