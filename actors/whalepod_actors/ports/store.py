"""The store. Every failure of the medium is a `StorageError`."""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from whalepod_protocol.classes import frozen
from whalepod_protocol.history import Conversation, Message, Page, Summary, Trashed
from whalepod_protocol.journal import Record


class Claim(Protocol):
    """The sole right to write one conversation. Its methods are called one at a time."""

    @property
    def conversation(self) -> Conversation:
        """As last settled. It is the claimant's to change, so the store must not rely on it afterwards.

        The messages that it has may be shared, though: the claimant replaces one that it wants to change.
        """

    @property
    def journal(self) -> Sequence[Record]:
        """The whole records appended since then, by an earlier claimant that never settled."""

    async def append(self, records: Sequence[Record], *, sync: bool) -> None:
        """All of them or, on an error, none. They outlive a crash; with `sync`, a power cut too."""

    async def settle(self, conversation: Conversation, unchanged: int) -> None:
        """Replace history and journal with `conversation`, atomically. Nothing changes it meanwhile.

        Its first `unchanged` messages are as the history already has them.
        """

    async def delete(self) -> None:
        """Move the settled conversation to the trash, or fail and change nothing. It is the last call."""


class ShelvingClaim(Claim, Protocol):
    """What a claim may add, so that a conversation that waits long for a slot keeps no history in memory."""

    def shelve(self) -> None:
        """Let go of the settled messages. Only `append` is called before `unshelve`."""

    async def unshelve(self) -> list[Message]:
        """The settled messages, as `conversation` had them."""


class Listing(NamedTuple):
    summaries: list[Summary]
    """Newest first."""
    problems: list[str]


class Store(Protocol):
    def create(self, conversation: Conversation) -> None:
        """Make a new conversation claimable. Nothing is stored until it has a prompt or a message."""

    def claim(self, conversation_id: str) -> AbstractAsyncContextManager[Claim]:
        """Raises `NotFound`, or `Busy` if another runtime has claimed it."""

    async def unsettled(self) -> list[str]:
        """The conversations that have a journal or queued prompts. Quick, however long the history list."""

    async def page(self, conversation_id: str, before: int | None) -> Page:
        """Settled messages before that index, or the last ones. Needs no claim."""

    async def listing(self, query: str = "") -> Listing:
        """The settled conversations whose title or messages hold `query`, in any case.

        Of a search for several words it is given one. The runtime looks for the rest in `page`.
        """

    async def restore(self, conversation_id: str) -> None:
        """Take a conversation back from the trash."""


@frozen
class Leftovers:
    """What is kept for conversations outside the store."""

    turns: set[str]
    """Generation ids, which name undo data."""
    images: set[str]
    """The ids of attachments."""

    def __or__(self, other: "Leftovers") -> "Leftovers":
        return Leftovers(self.turns | other.turns, self.images | other.images)

    def __sub__(self, other: "Leftovers") -> "Leftovers":
        return Leftovers(self.turns - other.turns, self.images - other.images)


class Trash(Protocol):
    """What a store may add, so that the runtime can list its trash and erase from it."""

    async def keep_rewound(self, copy: Conversation, origin_id: str) -> None:
        """Put a new conversation straight into the trash, synced: that one, as it is before a retry."""

    async def trashed(self, before: int | None = None) -> list[Trashed]:
        """All entries, or those that came before that time. A condemned one's time is 0."""

    async def read_trashed(self, conversation_id: str) -> Conversation:
        """Raises `NotFound`."""

    async def condemn(self, ids: Collection[str]) -> Leftovers:
        """Put these entries, all or none, beyond restoring. Gives what they hold and no other conversation.

        It is asked again if `erase` was not reached.
        """

    async def erase(self, ids: Collection[str]) -> None:
        """Remove condemned entries, and every other trace of them in the store."""


class StoreWithTrash(Store, Trash, Protocol):
    pass
