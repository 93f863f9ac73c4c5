"""The way back from the runtime's thread into an asyncio host's loop."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import trio

from whalepod_protocol.errors import Closed

T = TypeVar("T")

_LOOP_CHECK_SECONDS = 1


class HostLoop:
    """Its methods are called in the runtime's thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop

    def post(self, function: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed, and runs nothing more.
            self._loop.call_soon_threadsafe(function)

    async def run(self, awaitable: Awaitable[T]) -> T:
        """Await it in a task. Cancelling cancels that task, and waits for it, as a nursery would."""
        token, ended = trio.lowlevel.current_trio_token(), trio.Event()
        task: asyncio.Future[T]

        def start() -> None:
            nonlocal task
            task = asyncio.ensure_future(awaitable)
            task.add_done_callback(lambda _: token.run_sync_soon(ended.set))

        async def wait() -> None:
            while not ended.is_set():
                if self._loop.is_closed():
                    raise Closed("The host's event loop has closed.")
                with trio.move_on_after(_LOOP_CHECK_SECONDS):
                    await ended.wait()

        self.post(start)
        try:
            await wait()
        except trio.Cancelled:
            self.post(lambda: task.cancel())
            with trio.CancelScope(shield=True):
                await wait()
            # Work that was done all the same is reported. The next checkpoint raises again.
            if task.cancelled() or task.exception():
                raise
        if task.cancelled():
            raise Closed("The host cancelled the task that was doing this.")
        return task.result()

    def batched(self, listener: Callable[[Any], None]) -> Callable[[Any], None]:
        """Hands items to a listener that never raises, and wakes the loop once for each burst of them."""
        pending: deque[Any] = deque()

        def drain() -> None:
            for _ in range(len(pending)):
                listener(pending[0])
                pending.popleft()
            if pending:
                self._loop.call_soon(drain)

        def hear(item: Any) -> None:
            pending.append(item)
            if len(pending) == 1:
                self.post(drain)

        return hear
