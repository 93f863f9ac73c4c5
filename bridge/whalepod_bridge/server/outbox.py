"""What waits to go to one client. It is bounded, so a slow client never slows a generation."""

from collections import deque

import trio

from whalepod_protocol import events as ev
from whalepod_protocol.codec import encode
from whalepod_protocol.replies import Answer

MAX_EVENT_BYTES = 8 * 1024 * 1024
MAX_ANSWER_BYTES = 32 * 1024 * 1024
MAX_OUTCOMES = 100_000


class Outbox:
    def __init__(self) -> None:
        self.fell_behind = False
        """Events are being dropped, until the client has read all else and can be given a snapshot."""
        self.hunks = False
        """The client has asked for changes as hunks, not as the text of a diff."""
        self._frames: deque[tuple[bytes, bool]] = deque()
        self._event_bytes = self._answer_bytes = 0
        self._changed = trio.lowlevel.ParkingLot()

    def put_answer(self, answer: Answer | ev.Terminal) -> None:
        frame = encode(answer, hunks=self.hunks)
        self._answer_bytes += len(frame)
        self._put(frame, droppable=False)

    def put_event(self, event: ev.Event) -> None:
        if isinstance(event, ev.Terminal):
            # A snapshot cannot stand in for the outcome that a client is waiting for.
            if len(self._frames) < MAX_OUTCOMES:
                self.put_answer(event)
        elif self._event_bytes > MAX_EVENT_BYTES:
            self._frames = deque(each for each in self._frames if not each[1])
            self._event_bytes, self.fell_behind = 0, True
            self.wake()
        elif not self.fell_behind:
            frame = encode(event, hunks=self.hunks)
            self._event_bytes += len(frame)
            self._put(frame, droppable=True)

    def take(self) -> str | None:
        if not self._frames:
            return None
        frame, droppable = self._frames.popleft()
        if droppable:
            self._event_bytes -= len(frame)
        else:
            self._answer_bytes -= len(frame)
            self.wake()
        return frame.decode()

    async def wait_for_room(self) -> None:
        """A client that asks without reading the answers is not listened to."""
        while self._answer_bytes > MAX_ANSWER_BYTES:
            await self.changed()

    async def changed(self) -> None:
        await self._changed.park()

    def wake(self) -> None:
        self._changed.unpark_all()

    def _put(self, frame: bytes, *, droppable: bool) -> None:
        self._frames.append((frame, droppable))
        self.wake()
