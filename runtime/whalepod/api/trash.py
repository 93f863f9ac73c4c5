"""The way out of the trash: back to the history, or gone with all that was kept for it elsewhere."""

from collections.abc import Callable, Collection
from contextlib import suppress

import trio
from attrs import evolve

from whalepod_protocol.errors import NotFound, WhalepodError
from whalepod_protocol.history import TRASH_DAYS, Conversation, Message, Trashed

from ..models.client import DeepSeek
from ..storage.attachments import Attachments
from ..storage.conversations import images_of
from ..storage.layout import not_in_trash
from ..system.logs import log
from ..undo import UndoStore
from .checkouts import CheckoutKeeper
from .privacy import StoreWithPrivacy

SWEEP_SECONDS = 3600


class TrashKeeper:
    def __init__(
        self,
        store: StoreWithPrivacy,
        attachments: Attachments,
        undo: UndoStore,
        deepseek: DeepSeek,
        checkouts: CheckoutKeeper,
        now: Callable[[], int],
    ) -> None:
        self._store, self._attachments, self._undo, self._deepseek = store, attachments, undo, deepseek
        self._checkouts, self._now = checkouts, now
        self._erasing = trio.Lock()
        self.swept = trio.Event()
        """Set after the first sweep. A runtime waits for it as it closes, or short ones would never erase."""

    async def listing(self) -> list[Trashed]:
        listed = [
            entry
            for entry in await self._store.trashed()
            if entry.trashed_at >= self._oldest_kept() and not self._store.is_private(entry.conversation.id)
        ]
        return sorted(listed, key=lambda entry: (-entry.trashed_at, entry.conversation.id))

    async def restore(self, conversation_id: str) -> None:
        # Its images first: marking them can fail, and harms nothing if the next step does.
        with suppress(NotFound):
            images = images_of(await self._store.read_trashed(conversation_id))
            await self._attachments.use(conversation_id, images)
        await self._store.restore(conversation_id)

    async def erase(self, conversation_id: str | None) -> None:
        """None erases every entry."""
        async with self._erasing:
            entries = await self._store.trashed()
            if conversation_id is not None:
                if not any(entry.conversation.id == conversation_id for entry in entries):
                    raise not_in_trash(conversation_id)
                # The copies that its retries left hold its turns too.
                entries = [e for e in entries if conversation_id in (e.conversation.id, e.rewound_from)]
            await self._erase(entries)

    async def keep_sweeping(self) -> None:
        while True:
            try:
                await self._sweep()
            except WhalepodError:
                log.exception("could not erase what has expired in the trash")
            finally:
                self.swept.set()
            await trio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        async with self._erasing:
            expired = await self._store.trashed(before=self._oldest_kept())
            try:
                await self._erase(expired)
            except WhalepodError:
                for entry in expired:  # One that is stuck must not keep the others.
                    with suppress(WhalepodError):
                        await self._erase([entry])
                raise

    async def dropped_changes(self, conversation: Conversation) -> list[Message]:
        """They are read from the trash, so that erasing an entry leaves no copy of its diffs."""
        changed = {turn.generation_id: turn for turn in conversation.dropped if turn.changed_files}
        messages = []
        for trash_id in dict.fromkeys(turn.trash_id for turn in changed.values()):
            with suppress(NotFound):
                for message in (await self._store.read_trashed(trash_id)).messages:
                    if (turn := changed.get(message.generation_id)) and turn.trash_id == trash_id:
                        messages.append(_with_changes_only(message, undone=turn.undone))
        return messages

    async def _erase(self, entries: Collection[Trashed]) -> None:
        if not entries:
            return
        ids = {entry.conversation.id for entry in entries}
        leftovers = await self._store.condemn(ids)
        # The entries go last. Until then they say what is to be erased, should this be cut short.
        await trio.to_thread.run_sync(self._undo.erase, leftovers.turns)
        await self._deepseek.erase_images(leftovers.images, ids | {entry.rewound_from for entry in entries})
        await self._checkouts.erase(ids)
        await self._store.erase(ids)

    def _oldest_kept(self) -> int:
        return self._now() - TRASH_DAYS * 86_400_000


def _with_changes_only(message: Message, *, undone: bool) -> Message:
    calls = [call for call in message.tool_calls if call.changes]
    undone = undone and message.role == "assistant"
    return evolve(message, undone=undone, tool_calls=calls, timeline=[], transcript=[], subagents=())
