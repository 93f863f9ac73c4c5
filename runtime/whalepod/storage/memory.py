"""A store that keeps nothing beyond the process, and needs no thread."""

import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager

import trio

from whalepod_actors.ports.store import Claim, Leftovers, Listing
from whalepod_protocol.errors import Busy
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation, Message, Page, Summary, Trashed
from whalepod_protocol.journal import Record

from .conversations import copy_of, is_blank, leftovers_of, mentions, newest_first
from .layout import check_new_id, claimed_elsewhere, no_such, not_in_trash
from .paging import page_of


class _Stored:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.journal: list[Record] = []
        self.settled = self.claimed = self.deleted = False
        self.trashed_at = 0
        """0 again once it is condemned."""
        self.rewound_from = ""

    def delete(self) -> None:
        self.journal, self.deleted, self.trashed_at = [], True, time.time_ns() // 1_000_000

    def as_it_stands(self) -> Conversation:
        state = State(copy_of(self.conversation))
        for record in self.journal:
            state.apply(record)
        return state.conversation


class MemoryStore:
    """Runtimes may share one, or follow one another on it as they would on a disk."""

    def __init__(self) -> None:
        self._stored: dict[str, _Stored] = {}

    def create(self, conversation: Conversation) -> None:
        check_new_id(conversation.id)
        self._stored.setdefault(conversation.id, _Stored(copy_of(conversation)))

    @asynccontextmanager
    async def claim(self, conversation_id: str) -> AsyncIterator[Claim]:
        await trio.lowlevel.checkpoint()
        stored = self._find(conversation_id)
        if stored.claimed:
            raise Busy(claimed_elsewhere(conversation_id))
        stored.claimed = True
        try:
            yield _MemoryClaim(stored)
        finally:
            stored.claimed = False
            if stored.deleted and not stored.settled:
                del self._stored[conversation_id]

    async def unsettled(self) -> list[str]:
        await trio.lowlevel.checkpoint()
        return sorted(
            each.conversation.id
            for each in self._stored.values()
            if not each.deleted and (each.journal or (each.settled and each.conversation.queue))
        )

    async def page(self, conversation_id: str, before: int | None) -> Page:
        await trio.lowlevel.checkpoint()
        return page_of(self._find(conversation_id).conversation, before)

    async def listing(self, query: str = "") -> Listing:
        await trio.lowlevel.checkpoint()
        listed = (each.conversation for each in self._stored.values() if each.settled and not each.deleted)
        return Listing(newest_first(Summary.of(each) for each in listed if mentions(each, query)), [])

    async def restore(self, conversation_id: str) -> None:
        await trio.lowlevel.checkpoint()
        stored = self._find_trashed(conversation_id)
        stored.deleted, stored.rewound_from = False, ""

    async def keep_rewound(self, copy: Conversation, origin_id: str) -> None:
        await trio.lowlevel.checkpoint()
        stored = self._stored[copy.id] = _Stored(copy_of(copy))
        stored.settled, stored.rewound_from = True, origin_id
        stored.delete()

    async def trashed(self, before: int | None = None) -> list[Trashed]:
        await trio.lowlevel.checkpoint()
        return [
            Trashed(Summary.of(each.conversation), each.trashed_at, each.rewound_from)
            for each in self._stored.values()
            if each.deleted and each.settled and (before is None or each.trashed_at < before)
        ]

    async def read_trashed(self, conversation_id: str) -> Conversation:
        await trio.lowlevel.checkpoint()
        return copy_of(self._find_trashed(conversation_id).conversation)

    async def condemn(self, ids: Collection[str]) -> Leftovers:
        await trio.lowlevel.checkpoint()
        held = Leftovers(set(), set())
        for name, stored in self._stored.items():
            if stored.deleted and name in ids:
                stored.trashed_at = 0
                held |= leftovers_of(stored.conversation)
        for stored in self._stored.values():
            if held.turns | held.images and (stored.trashed_at or not stored.deleted):
                held -= leftovers_of(stored.as_it_stands())
        return held

    async def erase(self, ids: Collection[str]) -> None:
        await trio.lowlevel.checkpoint()
        for name in ids:
            if (stored := self._stored.get(name)) and stored.deleted and not stored.trashed_at:
                del self._stored[name]

    def _find_trashed(self, conversation_id: str) -> _Stored:
        stored = self._stored.get(conversation_id)
        if stored is None or not (stored.deleted and stored.settled and stored.trashed_at):
            raise not_in_trash(conversation_id)
        return stored

    def _find(self, conversation_id: str) -> _Stored:
        stored = self._stored.get(conversation_id)
        if stored is None or stored.deleted:
            raise no_such(conversation_id)
        return stored


class _MemoryClaim:
    def __init__(self, stored: _Stored) -> None:
        self._stored = stored
        self.conversation = copy_of(stored.conversation)
        self.journal = list(stored.journal)

    async def append(self, records: Sequence[Record], *, sync: bool) -> None:
        await trio.lowlevel.checkpoint()
        self._stored.journal += records

    async def settle(self, conversation: Conversation, unchanged: int) -> None:
        await trio.lowlevel.checkpoint()
        stored = self._stored
        stored.conversation = copy_of(conversation, sharing=stored.conversation.messages[:unchanged])
        stored.journal = []
        stored.settled = not is_blank(conversation)

    def shelve(self) -> None:
        self.conversation = self._stored.conversation

    async def unshelve(self) -> list[Message]:
        await trio.lowlevel.checkpoint()
        return copy_of(self._stored.conversation).messages

    async def delete(self) -> None:
        await trio.lowlevel.checkpoint()
        self._stored.delete()
