"""As much of a `Trash` as can be made from the methods that every `Store` has."""

from collections.abc import Collection

from attrs import evolve

from whalepod_actors.ports.store import Leftovers, Store
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.history import Conversation, Trashed

from .layout import not_in_trash


class PlainTrash:
    """It puts entries in, and the store restores them by id. Listing and erasing are left to the store."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def keep_rewound(self, copy: Conversation, origin_id: str) -> None:
        self._store.create(evolve(copy, messages=[]))
        async with self._store.claim(copy.id) as claim:
            # A host that deletes nothing may have no `delete`, and the copy would stay in its history.
            if hasattr(claim, "delete"):
                await claim.settle(copy, 0)
                await claim.delete()

    async def trashed(self, before: int | None = None) -> list[Trashed]:
        if before is None:
            raise InvalidInput(
                "This store cannot list or erase its trash: it lacks the methods of `Trash`."
            ).coded("no_trash")
        return []

    async def read_trashed(self, conversation_id: str) -> Conversation:
        raise not_in_trash(conversation_id)

    async def condemn(self, ids: Collection[str]) -> Leftovers:
        return Leftovers(set(), set())

    async def erase(self, ids: Collection[str]) -> None:
        pass
