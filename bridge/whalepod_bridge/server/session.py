"""One client's side of the protocol, apart from any socket: text frames in, text frames out."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import trio
from attrs import evolve

from whalepod import Runtime
from whalepod.ports import beside
from whalepod_protocol import events as ev
from whalepod_protocol import replies, requests
from whalepod_protocol.codec import from_plain, loads
from whalepod_protocol.errors import InvalidInput, WhalepodError, shown_cause
from whalepod_protocol.requests import PROTOCOL_VERSION, ClientMessage
from whalepod_protocol.status import StatusChange

from .answers import Answers
from .interests import Interests
from .outbox import Outbox

log = logging.getLogger("whalepod.bridge")

MAX_ID_LENGTH = 512
MAX_REQUESTS_IN_FLIGHT = 256
ACTIVITY_SECONDS = 0.03
WRITE_SIZE = 256 * 1024

_CHANGES_ACTIVITY = (
    ev.QueueChanged
    | ev.GenerationAccepted
    | ev.PhaseChanged
    | ev.ConversationUpdated
    | ev.ConversationDeleted
    | ev.Terminal
)


@asynccontextmanager
async def open_session(runtime: Runtime, banner: str = "") -> AsyncIterator["Session"]:
    """Closing it stops no generation."""
    async with beside() as nursery:
        session = Session(runtime, banner, nursery)
        with (
            runtime.events.listening(session.hear),
            runtime.changes.listening(session.refresh),
            runtime.status_changes.listening(session.hear_status),
        ):
            yield session


class Session:
    def __init__(self, runtime: Runtime, banner: str, nursery: trio.Nursery) -> None:
        self._runtime, self._nursery = runtime, nursery
        self._interests = Interests(runtime, banner)
        self._answers = Answers(runtime, self._interests)
        self._outbox = Outbox()
        self._ready = False
        self._in_flight = trio.Semaphore(MAX_REQUESTS_IN_FLIGHT)
        self._stale: set[str] = set()

    async def feed(self, frame: str | bytes) -> None:
        """Take one frame from the client. Quick requests are answered in order, and slow ones beside them."""
        await self._outbox.wait_for_room()
        plain: Any = None
        try:
            if not isinstance(frame, str):
                raise InvalidInput("Send JSON in text frames.")
            request: ClientMessage = from_plain(plain := loads(frame), ClientMessage)
            ids = request.request_id, getattr(request, "client_request_id", "")
            if any(len(each) > MAX_ID_LENGTH for each in ids):
                raise InvalidInput(f"An id may have {MAX_ID_LENGTH} characters.")
            if not self._ready and not isinstance(request, requests.InitializeProtocol):
                raise InvalidInput("Send initializeProtocol first.")
        except InvalidInput as error:
            self._reject(error, plain)
            return
        if isinstance(request, requests.InitializeProtocol):
            self._initialize(request)
        elif self._answers.is_slow(request):
            await self._in_flight.acquire()
            await self._nursery.start(self._answer_aside, request, plain)
        else:
            await self._answer(request, plain)

    async def next_frames(self) -> list[str]:
        """The next frame for the client, and as many of those behind it as make one write."""
        frames = [await self.next_frame()]
        size = len(frames[0])
        while size < WRITE_SIZE and (frame := self._outbox.take()):
            frames.append(frame)
            size += len(frame)
        return frames

    async def next_frame(self) -> str:
        outbox = self._outbox
        while (frame := outbox.take()) is None:
            if outbox.fell_behind:
                outbox.fell_behind = False
                outbox.put_answer(self._interests.resync())
            else:
                await outbox.changed()
        return frame

    def hear(self, event: ev.Event) -> None:
        interests = self._interests
        if interests.follows(event):
            self._outbox.put_event(event)
        if "endings" in interests.topics and isinstance(event, _CHANGES_ACTIVITY):
            self.refresh("activity")
            if isinstance(event, ev.Terminal):
                self._outbox.put_answer(interests.turn_ended(event))

    def hear_status(self, change: StatusChange) -> None:
        if "statuses" in self._interests.topics:
            self._interests.note_status(change)
            self.refresh("statuses")

    def refresh(self, topic: str) -> None:
        """Send a topic's present state soon, once however often it changes meanwhile."""
        if self._ready and topic not in self._stale and topic in self._interests.topics:
            self._stale.add(topic)
            self._nursery.start_soon(self._send_state, topic)

    async def _send_state(self, topic: str) -> None:
        await trio.sleep(ACTIVITY_SECONDS)
        await self._outbox.wait_for_room()
        self._stale.remove(topic)
        try:
            self._outbox.put_answer(await self._interests.state(topic))
        except WhalepodError as error:
            self._reject(error, None)

    def _initialize(self, request: requests.InitializeProtocol) -> None:
        self._ready = request.protocol_version == PROTOCOL_VERSION
        self._outbox.hunks = request.hunks
        answer: replies.Answer = replies.ProtocolReady(PROTOCOL_VERSION)
        if not self._ready:
            problem = f"This runtime speaks protocol {PROTOCOL_VERSION}, not {request.protocol_version}."
            answer = replies.ProtocolError(PROTOCOL_VERSION, problem)
        self._outbox.put_answer(evolve(answer, request_id=request.request_id))

    async def _answer_aside(
        self, request: ClientMessage, plain: Any, task_status: trio.TaskStatus[None]
    ) -> None:
        # This runs on to its first wait before the next frame is read, so prompts keep their order.
        task_status.started()
        try:
            await self._answer(request, plain)
        finally:
            self._in_flight.release()

    async def _answer(self, request: ClientMessage, plain: Any) -> None:
        try:
            answer = await self._answers.to(request)
        except WhalepodError as error:
            self._reject(error, plain)
        except Exception as error:
            log.exception("could not answer %s", request.type)
            self._reject(WhalepodError(f"Unexpected {type(error).__name__} in {request.type}."), plain)
        else:
            self._outbox.put_answer(evolve(answer, request_id=request.request_id))
            if isinstance(request, requests.WatchActivity | requests.WatchStatus):
                self.refresh("jobs")

    def _reject(self, error: WhalepodError, plain: Any) -> None:
        def echo(key: str) -> str:
            value = plain.get(key) if isinstance(plain, dict) else None
            return value[:MAX_ID_LENGTH] if isinstance(value, str) else ""

        text, cause = self._runtime.redact(str(error)), shown_cause(error, self._runtime.redact)
        answer = replies.RequestRejected(text, error.code, echo("clientRequestId"), cause)
        self._outbox.put_answer(evolve(answer, request_id=echo("requestId")))
