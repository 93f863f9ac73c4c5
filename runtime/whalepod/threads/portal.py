"""A runtime in a trio thread, and the calls that other threads make into it."""

import atexit
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, NamedTuple

import trio

from whalepod_protocol.errors import Closed, InvalidInput

from ..api.runtime import Runtime
from ..api.turn import Turn

_EXIT_SECONDS = 10


class PortalCall(NamedTuple):
    result: Future[Any]
    cancel: Callable[[], Future[None]]
    """Its future is done once the work has unwound."""


class Portal:
    """Its methods are for any thread but its own, and none of them waits."""

    def __init__(self, opening: Callable[[], AbstractAsyncContextManager[Runtime]]) -> None:
        self.opened: Future[Runtime] = Future()
        self.closed: Future[None] = Future()
        """Fails only if the runtime opened and then crashed."""
        self._opening = opening
        self._lifetime = trio.CancelScope()
        self._calls: trio.Nursery | None = None
        self._token: trio.lowlevel.TrioToken | None = None
        self._close_wanted = False
        # A daemon, so that a runtime that was never closed cannot keep the interpreter from exiting.
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=[self._run], name="whalepod", daemon=True
        )

    def start(self) -> None:
        atexit.register(self._close_at_exit)
        self._thread.start()

    def close(self) -> None:
        self._close_wanted = True
        self.post(self._lifetime.cancel)

    def join(self) -> None:
        """Once `closed` is done, the thread has only to return."""
        self._thread.join()

    def post(self, function: Callable[[], object]) -> bool:
        """Call it in the thread, after all that was posted before. It must not raise. False if too late."""
        with suppress(trio.RunFinishedError):
            if self._token is not None:
                self._token.run_sync_soon(function)
                return True
        return False

    def call(self, function: Callable[[], Any]) -> PortalCall:
        """Call it in the thread, and await what it returns if that is awaitable."""
        if threading.current_thread() is self._thread:
            raise InvalidInput(
                "This would wait for the runtime on the runtime's own thread. Call it from a plain function."
            )
        result: Future[Any] = Future()
        scope, ended = trio.CancelScope(), trio.Event()
        # It tells which tool is calling, and which of the host's spans is open.
        context = contextvars.copy_context()

        async def run() -> None:
            try:
                with scope:
                    value = function()
                    result.set_result(await value if inspect.isawaitable(value) else value)
            except Exception as error:
                result.set_exception(error)
            finally:
                if not result.done():
                    refuse()
                ended.set()

        def refuse() -> None:
            result.set_exception(Closed("The runtime is closed."))

        async def unwind() -> None:
            scope.cancel()
            await ended.wait()
            # The answer came as the call was cancelled, so no one will ever hold this turn.
            if not result.exception() and isinstance(turn := result.result(), Turn):
                await turn._withdraw()

        if not self.post(lambda: context.run(self._calls.start_soon, run) if self._calls else refuse()):
            refuse()
        return PortalCall(result, lambda: self.call(unwind).result)

    def _run(self) -> None:
        try:
            trio.run(self._serve)
        except BaseException as error:
            (self.closed if self.opened.done() else self.opened).set_exception(error)
        atexit.unregister(self._close_at_exit)
        if not self.opened.done():
            self.opened.set_exception(Closed("The runtime was closed while it opened."))
        if not self.closed.done():
            self.closed.set_result(None)

    async def _serve(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        # Set before the flag is read, so a close is either seen here or posted.
        if self._close_wanted:
            return
        failure: Exception | None = None
        # Calls outlast the runtime, so that those who wait for a turn learn how closing ended it.
        async with trio.open_nursery() as self._calls:
            try:
                with self._lifetime:
                    async with self._opening() as runtime:
                        self.opened.set_result(runtime)
                        await trio.sleep_forever()
            except Exception as error:
                failure = error
            finally:
                self._calls.cancel_scope.cancel()
                self._calls = None
        if failure is not None:
            raise failure

    def _close_at_exit(self) -> None:
        self.close()
        self._thread.join(_EXIT_SECONDS)
