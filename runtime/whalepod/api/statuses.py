"""Each conversation's status: from its actor while that is awake, and otherwise from the store."""

from contextlib import suppress

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.supervisor import Supervisor
from whalepod_protocol.errors import Busy, NotFound, WhalepodError
from whalepod_protocol.history import Summary
from whalepod_protocol.status import StatusChange

from ..storage.conversations import newest_first
from .feed import Feed
from .privacy import StoreWithPrivacy


class StatusKeeper:
    def __init__(self, store: StoreWithPrivacy, supervisor: Supervisor, changes: Feed[StatusChange]) -> None:
        self._store, self._supervisor, self._changes = store, supervisor, changes
        self._busy_elsewhere: set[str] = set()
        self._looking = trio.Lock()

    def current(self, stored: Summary) -> Summary:
        if state := self._supervisor.state_of(stored.id):
            return evolve(Summary.of(state.conversation, state.status), excerpt=stored.excerpt)
        return evolve(stored, status="elsewhere") if stored.id in self._busy_elsewhere else stored

    async def not_idle(self) -> list[Summary]:
        changes: list[StatusChange] = []
        # What changes while the store is read may be newer than what was read.
        with self._changes.listening(changes.append):
            listings = await self._store.listing(), await self._store.private_listing()
        known = [
            *(summary for listing in listings for summary in listing.summaries),
            *(change.conversation for change in changes),
            *(Summary.of(state.conversation) for state in self._supervisor.states()),
        ]
        latest = map(self.current, {summary.id: summary for summary in known}.values())
        return newest_first(summary for summary in latest if summary.status != "idle")

    async def look_elsewhere(self) -> None:
        async with self._looking:
            changed, journalled = await self._store.elsewhere()
            before = self._busy_elsewhere
            self._busy_elsewhere = {each for each in journalled if await self._has_live_writer(each)}
            for conversation_id in changed | (before ^ self._busy_elsewhere):
                with suppress(WhalepodError):  # It is unreadable, which the history list reports.
                    # One that is no longer busy may have been recovered just now, which no event tells of.
                    stale = conversation_id in changed or conversation_id in before
                    self._changes.publish(StatusChange(await self._read(conversation_id), stale))

    async def _has_live_writer(self, conversation_id: str) -> bool:
        """If its writer has died, this recovers it."""
        try:
            await self._supervisor.request(conversation_id, m.Recover())
        except WhalepodError as error:
            return isinstance(error, Busy)
        return False

    async def _read(self, conversation_id: str) -> Summary:
        own: list[StatusChange] = []
        try:
            with self._changes.listening(own.append):
                stored = Summary.of((await self._store.page(conversation_id, 0)).conversation)
        except NotFound:
            return Summary(conversation_id, "", 0, "", "")
        newer = (each.conversation for each in reversed(own) if each.conversation.id == conversation_id)
        return self.current(next(newer, stored))
