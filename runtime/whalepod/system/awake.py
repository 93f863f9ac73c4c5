"""Time limits that blame no one for the time that this process was suspended."""

from collections.abc import Iterator
from contextlib import contextmanager

import trio

_STEP_SECONDS = 0.25
"""The most that one suspension takes off a limit."""


@contextmanager
def move_on_after_awake(seconds: float) -> Iterator[trio.CancelScope]:
    """Like `trio.move_on_after`, for work that another process does.

    After Ctrl-Z or a closed lid, a plain deadline would fire before the answer that waits for us is read.
    """
    limit, counting = trio.CancelScope(), trio.CancelScope()

    async def count_down(left: float) -> None:
        with counting:
            while left > 0:
                await trio.sleep(min(left, _STEP_SECONDS))
                left -= _STEP_SECONDS
            limit.cancel()

    # Not in a nursery, which would wrap the caller's errors in a group.
    trio.lowlevel.spawn_system_task(count_down, seconds)
    try:
        with limit:
            yield limit
    finally:
        counting.cancel()
