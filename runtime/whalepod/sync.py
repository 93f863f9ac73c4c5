"""Whalepod for plain synchronous programs, with the names of `whalepod`. Any thread may call any method.

The runtime runs in a thread of its own. Ctrl-C in a call cancels that call, and is then raised.
"""

import functools
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, overload

from whalepod_protocol.events import GenerationEvent

from . import api as on_trio
from .api.common import *  # noqa: F403
from .threads import handles
from .threads.portal import Portal

if not TYPE_CHECKING:
    __all__ = on_trio.__all__

P = ParamSpec("P")
T = TypeVar("T")

_SIGNAL_CHECK_SECONDS = 0.2


def _wait(future: Future[Any]) -> None:
    # In steps: Ctrl-C does not end a wait on Windows, nor anywhere if another thread takes the signal.
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_SIGNAL_CHECK_SECONDS)


def _call(portal: Portal, function: Callable[[], Any]) -> Any:
    call = portal.call(function)
    try:
        _wait(call.result)
    except BaseException:
        _wait(call.cancel())
        raise
    result = call.result.result()
    if isinstance(result, on_trio.Turn):
        return Turn(portal, result)
    return Chat(portal, result) if isinstance(result, on_trio.Chat) else result


@overload
def _method(
    method: Callable[Concatenate[Any, P], Awaitable[on_trio.Turn]],
) -> Callable[Concatenate[Any, P], "Turn"]: ...
@overload
def _method(
    method: Callable[Concatenate[Any, P], Awaitable[on_trio.Chat]],
) -> Callable[Concatenate[Any, P], "Chat"]: ...
@overload
def _method(method: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[Any, P], T]: ...
def _method(method: Any) -> Any:
    """The trio API's async method as a blocking one, with its parameters and its docstring."""
    return _plain(method)


def _plain(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def crossing(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return _call(self._portal, lambda: method(self._inner, *args, **kwargs))

    return crossing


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
        """Listeners are called in the runtime's thread."""
        return handles.Events(self._portal, self._inner.events)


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
    """A prompt, from the queue to its outcome. Leaving `with turn:` stops it if it has not ended."""

    guide = _method(on_trio.Turn.guide)
    approve = _method(on_trio.Turn.approve)
    reject = _method(on_trio.Turn.reject)
    undo = _method(on_trio.Turn.undo)

    @property
    def chat(self) -> Chat:
        return Chat(self._portal, self._inner.chat)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._unless_ended(self._inner._withdraw)

    @contextmanager
    def events(self) -> Iterator[Iterator[GenerationEvent]]:
        """From the turn's start to its terminal event, however late this is called."""
        yield self._read()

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
                _call(self._portal, function)

    def _read(self) -> Iterator[GenerationEvent]:
        position = 0
        while (backlog := self._backlog(position)) is not None:
            if not backlog:
                self._unless_ended(functools.partial(self._inner._until_past, position))
            position += len(backlog)
            yield from backlog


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
