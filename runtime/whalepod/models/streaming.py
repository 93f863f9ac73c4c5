"""When to read a reply's socket, and when to give up on it.

A paced stream costs wake-ups, not parsing. So its deltas are left to gather in the socket for one frame.
"""

import math
from collections.abc import Awaitable, Callable

import trio

from ..net.errors import HttpError
from .api import Deadlines
from .failures import broken_reply
from .reply import ReplyReader

FRAME_SECONDS = 1 / 30

_EAGER_SECONDS = 0.1  # A reply that is over by then never waits for a frame.
_BACKLOG_BYTES = 16 * 1024
_STALL_SLACK = 1.01  # Moving a deadline in every frame would cost as much as parsing.
_USAGE_SECONDS = 2.0  # Other servers send usage in an event of its own, after the finish reason.
_BODY_END_SECONDS = 0.1  # Seeing the body end lets the connection be used again.


class Frames:
    """One timer for all of a client's streams, so that one wake-up serves them all."""

    def __init__(self) -> None:
        self._tick: trio.Event | None = None

    async def next(self) -> None:
        if self._tick is not None:
            await self._tick.wait()
            return
        tick = self._tick = trio.Event()
        try:
            await trio.sleep_until(math.floor(trio.current_time() / FRAME_SECONDS + 1) * FRAME_SECONDS)
        finally:  # If this stream is stopped, the others merely read a little early.
            self._tick = None
            tick.set()


async def read_reply(
    read: Callable[[], Awaitable[bytes]],
    reader: ReplyReader,
    frames: Frames,
    deadlines: Deadlines,
    waiting: Callable[[], None],
) -> None:
    try:
        with trio.move_on_after(deadlines.queue) as deadline:
            await _read_paced(read, reader, frames, deadline, deadlines.stall, waiting)
    except HttpError:
        if not reader.finish_reason:
            raise
    if deadline.cancelled_caught and not (reader.finish_reason or reader.done):
        if reader.characters:
            raise broken_reply(f"The reply stalled: nothing more came for {deadlines.stall:g} seconds.")
        raise broken_reply(
            f"The server is busy: it had not begun to reply after {deadlines.queue:g} seconds."
        )


async def _read_paced(
    read: Callable[[], Awaitable[bytes]],
    reader: ReplyReader,
    frames: Frames,
    deadline: trio.CancelScope,
    stall_seconds: float,
    waiting: Callable[[], None],
) -> None:
    characters, paced_from, said_waiting = 0, 0.0, False
    while received := await read():
        reader.feed(received)
        now = trio.current_time()
        if reader.done or reader.finish_reason:
            deadline.deadline = min(
                deadline.deadline, now + (_BODY_END_SECONDS if reader.done else _USAGE_SECONDS)
            )
        elif reader.characters > characters:
            if not characters:
                paced_from = now + _EAGER_SECONDS
            if not characters or deadline.deadline < now + stall_seconds:
                deadline.deadline = now + stall_seconds * _STALL_SLACK
            characters = reader.characters
            # Calls are read at once, because the next round waits for their end.
            if now >= paced_from and len(received) < _BACKLOG_BYTES and not reader.is_calling:
                await frames.next()
                continue
        elif reader.is_queued and not said_waiting:
            said_waiting = True
            waiting()
        await trio.lowlevel.checkpoint()
    reader.end()
