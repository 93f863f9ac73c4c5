"""Whalepod for asyncio, with the names of `whalepod`. Every method is awaited.

The runtime runs in a thread of its own. The host's async tools, approver and adapters run in the host's loop.
"""

import asyncio
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, overload

from whalepod_protocol.events import Event, GenerationEvent

from . import api as on_trio
from .api.common import *  # noqa: F403
from .api.feed import Feed
from .api.opening import check_options
from .system.host_calls import host_loop
from .threads import handles
from .threads.adapters import lend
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


async def _call(portal: Portal, function: Callable[[], Any]) -> Any:
    call = portal.call(function)
    try:
        await _done(call.result)
    except asyncio.CancelledError:
        await _outlast(call.cancel())
        raise
    result = call.result.result()
    if isinstance(result, on_trio.Turn):
        return Turn(portal, result)
    return Chat(portal, result) if isinstance(result, on_trio.Chat) else result


@overload
def _method(
    method: Callable[Concatenate[Any, P], Awaitable[on_trio.Turn]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, "Turn"]]: ...
@overload
def _method(
    method: Callable[Concatenate[Any, P], Awaitable[on_trio.Chat]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, "Chat"]]: ...
@overload
def _method(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]: ...
def _method(method: Any) -> Any:
    """The trio API's async method for asyncio, with its parameters and its docstring."""
    return _plain(method)


def _plain(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def crossing(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return await _call(self._portal, lambda: method(self._inner, *args, **kwargs))

    return crossing


class _Events(handles.Events):
    @contextmanager
    def listening(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """Hear every event of every conversation, in this loop."""
        feed = Feed[Event]()
        with feed.listening(listener), super().listening(_running_loop().batched(feed.publish)):
            yield


class Runtime(handles.RuntimeHandle):
    """Made by `open_runtime`."""

    new_conversation = _method(on_trio.Runtime.new_conversation)
    conversation = _method(on_trio.Runtime.conversation)
    history = _method(on_trio.Runtime.history)
    trash = _method(on_trio.Runtime.trash)
    restore = _method(on_trio.Runtime.restore)
    erase = _method(on_trio.Runtime.erase)
    empty_trash = _method(on_trio.Runtime.empty_trash)
    generations = _plain(on_trio.Runtime.generations)
    activity = _plain(on_trio.Runtime.activity)
    statistics = _plain(on_trio.Runtime.statistics)
    jobs = _plain(on_trio.Runtime.jobs)
    stop_job = _method(on_trio.Runtime.stop_job)
    set_workspace = _method(on_trio.Runtime.set_workspace)
    complete_path = _method(on_trio.Runtime.complete_path)
    rules = _method(on_trio.Runtime.rules)
    revoke_rule = _method(on_trio.Runtime.revoke_rule)
    configure = _plain(on_trio.Runtime.configure)
    save_settings = _method(on_trio.Runtime.save_settings)
    reload_settings = _method(on_trio.Runtime.reload_settings)
    key_status = _method(on_trio.Runtime.key_status)
    set_key = _method(on_trio.Runtime.set_key)
    importable = _method(on_trio.Runtime.importable)
    import_history = _method(on_trio.Runtime.import_history)

    @property
    def events(self) -> handles.Events:
        return _Events(self._portal, self._inner.events)


class Chat(handles.ChatHandle):
    """A conversation. Its turns run one at a time, in the order sent."""

    attach = _method(on_trio.Chat.attach)
    send = _method(on_trio.Chat.send)
    run = _method(on_trio.Chat.run)
    guide = _method(on_trio.Chat.guide)
    continue_turn = _method(on_trio.Chat.continue_turn)
    retry = _method(on_trio.Chat.retry)
    compact = _method(on_trio.Chat.compact)
    stop = _method(on_trio.Chat.stop)
    decide = _method(on_trio.Chat.decide)
    answer_spending_limit = _method(on_trio.Chat.answer_spending_limit)
    edit_queued = _method(on_trio.Chat.edit_queued)
    resume_queue = _method(on_trio.Chat.resume_queue)
    rules = _method(on_trio.Chat.rules)
    revoke_rule = _method(on_trio.Chat.revoke_rule)
    view = _method(on_trio.Chat.view)
    rename = _method(on_trio.Chat.rename)
    choose = _method(on_trio.Chat.choose)
    rebind = _method(on_trio.Chat.rebind)
    undo = _method(on_trio.Chat.undo)
    fork = _method(on_trio.Chat.fork)
    dropped_changes = _method(on_trio.Chat.dropped_changes)
    export = _method(on_trio.Chat.export)
    delete = _method(on_trio.Chat.delete)
    restore = _method(on_trio.Chat.restore)


class Turn(handles.TurnHandle):
    """A prompt, from the queue to its outcome. Leaving `async with turn:` stops it if it has not ended."""

    guide = _method(on_trio.Turn.guide)
    approve = _method(on_trio.Turn.approve)
    reject = _method(on_trio.Turn.reject)
    undo = _method(on_trio.Turn.undo)

    @property
    def chat(self) -> Chat:
        return Chat(self._portal, self._inner.chat)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._unless_ended(self._inner._withdraw)

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[GenerationEvent]]:
        """From the turn's start to its terminal event, however late this is called."""
        async with aclosing(self._read()) as events:
            yield events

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
                await _call(self._portal, function)

    async def _read(self) -> AsyncGenerator[GenerationEvent, None]:
        position = 0
        while (backlog := self._backlog(position)) is not None:
            if not backlog:
                await self._unless_ended(functools.partial(self._inner._until_past, position))
            for event in backlog:
                position += 1
                yield event
                if position % _EVENTS_BETWEEN_YIELDS == 0:
                    await asyncio.sleep(0)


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
            return opener(*args, **lend(options, loop))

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
