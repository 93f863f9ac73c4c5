"""One prompt, as a host holds it."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Self

import trio

from whalepod_actors import messages as m
from whalepod_protocol.errors import NotFound, WhalepodError
from whalepod_protocol.events import GenerationEvent
from whalepod_protocol.review import NetChange
from whalepod_protocol.rules import Always, Scope
from whalepod_protocol.workspace import UndoReport

from .progress import EventReader, Outcome, TurnState

if TYPE_CHECKING:
    from .chat import Chat


class Turn:
    """A prompt, from the queue to its outcome. Leaving `async with turn:` stops it if it has not ended."""

    chat: "Chat"

    def __init__(self, chat: "Chat", progress: TurnState) -> None:
        self.chat, self._progress = chat, progress

    @property
    def request_id(self) -> str:
        return self._progress.request_id

    @property
    def generation_id(self) -> str | None:
        """None while the prompt is queued."""
        return self._progress.generation_id

    @property
    def outcome(self) -> Outcome | None:
        return self._progress.outcome

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._withdraw()

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[GenerationEvent]]:
        """From the turn's start to its terminal event, however late this is called."""
        yield EventReader(self._progress)

    async def wait(self) -> Outcome:
        """Cancelling stops the wait, not the turn. A prompt held by Stop needs `chat.resume_queue()`."""
        await self._progress.until_ended()
        assert self.outcome is not None
        return self.outcome

    async def stop(self) -> None:
        """Stop the turn, or take its prompt off the queue. `wait()` then tells how it ended."""
        if self.outcome is None and self.generation_id is None:
            with suppress(NotFound):  # It has started in the meantime.
                await self.chat.edit_queued(self.request_id, None)
        if self.outcome is None and self.generation_id is not None:
            await self.chat.stop(self.generation_id)

    async def guide(self, text: str) -> "Turn":
        """Interrupt this turn, and go on under the guidance. If it has ended, that is an ordinary turn."""
        return await self.chat.guide(self.generation_id or "", text)

    async def approve(
        self, tool_call_id: str, always: Always | None = None, scope: Scope | None = None
    ) -> None:
        """Answer a `ConfirmationRequired` event, in a runtime that is `attended`."""
        await self.chat.decide(self._started(), tool_call_id, m.Decision(True, always, scope=scope))

    async def reject(self, tool_call_id: str, note: str = "") -> None:
        """The model gets the note."""
        await self.chat.decide(self._started(), tool_call_id, m.Decision(False, note=note))

    async def changes(self) -> list[NetChange]:
        return await self.chat.changes(self._started())

    async def undo(
        self,
        *,
        preview: bool = False,
        redo: bool = False,
        paths: Collection[str] | None = None,
        hunks: Collection[str] | None = None,
    ) -> UndoReport:
        """Take back what this turn did to the workspace's files."""
        return await self.chat.undo(self._started(), preview=preview, redo=redo, paths=paths, hunks=hunks)

    async def _withdraw(self) -> None:
        """Stop the turn and see it end, also under cancellation."""
        # A runtime that is closing, or cannot store, must not hide the exception that is on its way out.
        with trio.CancelScope(shield=True), suppress(WhalepodError):
            await self.stop()
            if self.generation_id is not None:
                await self._progress.ended.wait()

    def _started(self) -> str:
        if self.generation_id is None:
            raise NotFound("This turn has not started.")
        return self.generation_id
