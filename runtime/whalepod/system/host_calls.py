"""Calls a host's function where it belongs: a plain one in a thread, an async one in the host's loop."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import trio

T = TypeVar("T")

host_loop = trio.lowlevel.RunVar[Callable[[Awaitable[Any]], Awaitable[Any]]](
    "host_loop", default=lambda awaitable: awaitable
)
"""Awaits in the host's event loop. Unless `whalepod.aio` sets it, that is trio's."""


async def in_own_thread(call: Callable[[], T], *, abandon_on_cancel: bool = True) -> T:
    """For what may never return. It takes none of trio's 40 shared threads, which storage depends on."""
    return await trio.to_thread.run_sync(
        call, abandon_on_cancel=abandon_on_cancel, limiter=trio.CapacityLimiter(1)
    )


async def call_host(call: partial[Any], *, abandon_on_cancel: bool) -> Any:
    if inspect.iscoroutinefunction(call):
        result = call()
    else:
        # Wrapped, since trio refuses a coroutine as a thread's result, and a lambda may give one.
        (result,) = await in_own_thread(lambda: (call(),), abandon_on_cancel=abandon_on_cancel)
    return await host_loop.get()(result) if inspect.isawaitable(result) else result
