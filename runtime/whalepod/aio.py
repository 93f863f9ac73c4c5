"""Whalepod for asyncio, with the names of `whalepod`. Every method is awaited.

The runtime runs in a thread of its own. The host's async tools, approver and adapters run in the host's loop.
"""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from whalepod_protocol.events import GenerationEvent

from . import api as on_trio
from .api.common import *  # noqa: F403
from .api.feed import Feed
from .api.opening import check_options
from .api.progress import EventReader
from .system.host_calls import host_loop
from .threads import handles, mirrors
from .threads.adapters import bind_to_loop
from .threads.loop import HostLoop
from .threads.portal import Portal

if not TYPE_CHECKING:
    __all__ = on_trio.__all__

P = ParamSpec("P")
T = TypeVar("T")

_EVENTS_BETWEEN_YIELDS = 256


async def _done(future: Future[Any]) -> None:
    """Cancelling this leaves the future alone."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    future.add_done_callback(lambda _: HostLoop(loop).post(done.set))
    await done.wait()


async def _outlast(future: Future[Any]) -> None:
    """Wait for it whatever happens. A cancellation that comes meanwhile is raised afterwards."""
    cancelled = None
    while not future.done():
        try:
            await _done(future)
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled


class _Awaited:
    _portal: Portal

    async def _call(self, function: Callable[[], Any]) -> Any:
        call = self._portal.call(function)
        try:
            await _done(call.result)
        except asyncio.CancelledError:
            await _outlast(call.cancel())
            raise
        return self._mirrored(call.result.result())

    def _mirrored(self, value: Any) -> Any:
        return mirror(self._portal, value) if (mirror := _MIRRORS.get(type(value))) else value


class _Feed(handles.FeedHandle[T]):
    @contextmanager
    def listening(self, listener: Callable[[T], None]) -> Iterator[None]:
        """The listener is called in this loop."""
        feed = Feed[T]()
        with feed.listening(listener), super().listening(_running_loop().batched(feed.publish)):
            yield


class Runtime(_Awaited, mirrors.AwaitedRuntime):
    """Made by `open_runtime`."""


class Chat(_Awaited, mirrors.AwaitedChat):
    """A conversation. Its turns run one at a time, in the order sent."""


class Turn(_Awaited, mirrors.AwaitedTurn):
    """A prompt, from the queue to its outcome. Leaving `async with turn:` stops it if it has not ended."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._unless_ended(self._inner._withdraw)

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[GenerationEvent]]:
        """From the turn's start to its terminal event, however late this is called."""
        yield _EventReader(self)

    async def wait(self) -> on_trio.Outcome:
        """Cancelling stops the wait, not the turn."""
        await self._unless_ended(self._inner.wait)
        assert self.outcome is not None
        return self.outcome

    async def stop(self) -> None:
        """Stop the turn, or take its prompt off the queue. `wait()` then tells how it ended."""
        await self._unless_ended(self._inner.stop)

    async def _unless_ended(self, function: Callable[[], object]) -> None:
        if self.outcome is None:
            with self._closing_ends_it():
                await self._call(function)


class _EventReader(EventReader):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn._inner._progress)
        self._unless_ended = turn._unless_ended

    async def wait(self) -> None:
        if self.is_caught_up:
            await self._unless_ended(super().wait)
        elif (self.position + 1) % _EVENTS_BETWEEN_YIELDS == 0:
            await asyncio.sleep(0)


_MIRRORS = {on_trio.Chat: Chat, on_trio.Turn: Turn, Feed: _Feed}


def _running_loop() -> HostLoop:
    try:
        return HostLoop(asyncio.get_running_loop())
    except RuntimeError:
        raise on_trio.InvalidInput(
            "`whalepod.aio` needs asyncio. Under trio, use `whalepod` itself."
        ) from None


def _for_asyncio(
    opener: Callable[P, AbstractAsyncContextManager[on_trio.Runtime]],
) -> Callable[P, AbstractAsyncContextManager[Runtime]]:
    @asynccontextmanager
    @functools.wraps(opener)
    async def open_runtime(*args: Any, **options: Any) -> AsyncIterator[Runtime]:
        loop = _running_loop()
        check_options(*args, **options)

        def opening() -> AbstractAsyncContextManager[on_trio.Runtime]:
            host_loop.set(loop.run)
            return opener(*args, **bind_to_loop(options, loop))

        portal = Portal(opening)
        portal.start()
        try:
            await _done(portal.opened)
            yield Runtime(portal, portal.opened.result())
        finally:
            portal.close()
            try:
                await _outlast(portal.closed)
            finally:
                if portal.closed.done():
                    portal.join()
            portal.closed.result()

    return open_runtime


open_runtime = _for_asyncio(on_trio.open_runtime)
