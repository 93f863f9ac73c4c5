"""The store as the actors see it: private conversations stay out, and there is always a trash."""

from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import cast

from whalepod_actors.ports.store import Claim, Leftovers, Listing, Store, Trash
from whalepod_protocol.errors import NotFound
from whalepod_protocol.history import Conversation, Page, Trashed

from ..storage.files import FileStore
from ..storage.memory import MemoryStore
from ..storage.other_writers import Elsewhere
from ..storage.paging import page_of
from ..storage.plain_trash import PlainTrash
from ..storage.search import search_by_pages


class StoreWithPrivacy:
    def __init__(self, store: Store) -> None:
        self._store, self._memory = store, MemoryStore()
        self._trash = cast(Trash, store) if hasattr(store, "keep_rewound") else PlainTrash(store)
        self._private: set[str] = set()
        self._if_missing: dict[str, Conversation] = {}

    def create(self, conversation: Conversation) -> None:
        if conversation.private:
            self._private.add(conversation.id)
        self._of(conversation.id).create(conversation)

    def create_if_missing(self, conversation: Conversation) -> None:
        """For an id that an earlier runtime may have stored. The first claim finds out."""
        self._if_missing[conversation.id] = conversation

    def claim(self, conversation_id: str) -> AbstractAsyncContextManager[Claim]:
        if conversation_id in self._if_missing:
            return self._claim_or_create(conversation_id)
        return self._of(conversation_id).claim(conversation_id)

    @asynccontextmanager
    async def _claim_or_create(self, conversation_id: str) -> AsyncIterator[Claim]:
        async with AsyncExitStack() as stack:
            try:
                claim = await stack.enter_async_context(self._store.claim(conversation_id))
            except NotFound:
                await self._create_unless_trashed(self._if_missing[conversation_id])
                claim = await stack.enter_async_context(self._store.claim(conversation_id))
            self._if_missing.pop(conversation_id, None)
            yield claim

    async def _create_unless_trashed(self, conversation: Conversation) -> None:
        try:
            await self._trash.read_trashed(conversation.id)
        except NotFound:
            self._store.create(conversation)
        else:
            raise NotFound("That prompt was sent before, and its conversation was deleted.").coded("no_chat")

    async def page(self, conversation_id: str, before: int | None) -> Page:
        blank = self._if_missing.get(conversation_id)
        try:
            return await self._of(conversation_id).page(conversation_id, before)
        except NotFound:
            if blank is None:
                raise
            return page_of(blank, before)

    async def restore(self, conversation_id: str) -> None:
        await self._of(conversation_id).restore(conversation_id)

    async def unsettled(self) -> list[str]:
        return [*await self._store.unsettled(), *await self._memory.unsettled()]

    async def listing(self, query: str = "") -> Listing:
        if isinstance(self._store, FileStore):  # It finds all the words in one reading of each file.
            return await self._store.listing(query)
        return await search_by_pages(self._store, query)

    async def private_listing(self) -> Listing:
        return await self._memory.listing()

    async def elsewhere(self) -> Elsewhere:
        """Only our own store can tell what other processes do."""
        return (
            await self._store.elsewhere() if isinstance(self._store, FileStore) else Elsewhere(set(), set())
        )

    async def keep_rewound(self, copy: Conversation, origin_id: str) -> None:
        if self.is_private(origin_id):
            self._private.add(copy.id)
        await self._trash_of(copy.id).keep_rewound(copy, origin_id)

    async def trashed(self, before: int | None = None) -> list[Trashed]:
        return [*await self._trash.trashed(before), *await self._memory.trashed(before)]

    async def read_trashed(self, conversation_id: str) -> Conversation:
        return await self._trash_of(conversation_id).read_trashed(conversation_id)

    async def condemn(self, ids: Collection[str]) -> Leftovers:
        return await self._trash.condemn({*ids} - self._private) | await self._memory.condemn(ids)

    async def erase(self, ids: Collection[str]) -> None:
        await self._trash.erase({*ids} - self._private)
        await self._memory.erase(ids)

    def is_private(self, conversation_id: str) -> bool:
        return conversation_id in self._private

    def _of(self, conversation_id: str) -> Store:
        return self._memory if self.is_private(conversation_id) else self._store

    def _trash_of(self, conversation_id: str) -> Trash:
        return self._memory if self.is_private(conversation_id) else self._trash
