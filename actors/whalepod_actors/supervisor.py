"""The root actor. It wakes conversations, admits their generations and keeps one lock per workspace."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import trio

from whalepod_protocol.errors import Closed
from whalepod_protocol.events import WaitingForSlot
from whalepod_protocol.workspace import Binding

from .conversation import ConversationActor
from .kit import Actor, refuse
from .messages import Asleep, Reconsider, Route, Send, Shutdown, SlotGranted, ToSupervisor, WantSlot
from .services import Services
from .write_lock import WriteLock

SHUTDOWN_GRACE_SECONDS = 30
ANNOUNCE_SECONDS = 0.5


class Supervisor(Actor[ToSupervisor]):
    kind = "supervisor"

    def __init__(self, services: Services) -> None:
        super().__init__("")
        self.services = services
        self.awake: dict[str, ConversationActor] = {}
        self._running: set[ConversationActor] = set()
        self._waiting: dict[ConversationActor, int] = {}
        self._awaiting_user = 0
        self._announcing = False
        self._locks: dict[Hashable, WriteLock] = {}
        self._lock_users: Counter[WriteLock] = Counter()
        self._closing = False

    @property
    def state(self) -> str:
        cap = self.services.settings.max_concurrent
        return f"{len(self._running)}/{cap} slots, {len(self._waiting)} waiting"

    async def main(self) -> None:
        async with trio.open_nursery() as self._nursery:
            # Only `Shutdown` ends the tree, so a host that is cancelled still gets its turns stored.
            self._nursery.cancel_scope.shield = True
            while self.awake or not self._closing:
                self._handle(await self.receive())
                self._admit()
            self._nursery.cancel_scope.cancel()

    def _handle(self, message: ToSupervisor) -> None:
        match message:
            case Route() if self._closing:
                refuse(message, Closed("The runtime is closing."))
            case Route(conversation_id, inner):
                conversation = self._wake(conversation_id)
                conversation.tell(inner)
                # A prompt takes its place now, not when its disk write happens to finish.
                if isinstance(inner, Send) and conversation not in self._waiting:
                    self._line_up(conversation, inner.prompt.queued_at)
            case WantSlot(conversation, since, releases):
                if releases:
                    self._running.discard(conversation)
                    if self._awaiting_user:
                        self.tell(Reconsider())
                self._line_up(conversation, since)
            case Asleep(conversation):
                self._running.discard(conversation)
                self._waiting.pop(conversation, None)
                if self.awake.get(conversation.name) is conversation:
                    del self.awake[conversation.name]
            case Reconsider() if not self._announcing:
                self._announcing = True
                self._nursery.start_soon(self._announce_soon)
            case Shutdown():
                self._closing = True
                self._nursery.cancel_scope.relative_deadline = SHUTDOWN_GRACE_SECONDS
                for conversation in self.awake.values():
                    conversation.tell(message)

    def _wake(self, conversation_id: str) -> ConversationActor:
        conversation = self.awake.get(conversation_id)
        if conversation is None or not conversation.alive:
            conversation = self.awake[conversation_id] = ConversationActor(conversation_id, self)
            self.spawn(self._nursery, conversation)
        return conversation

    def _line_up(self, conversation: ConversationActor, since: int | None) -> None:
        # A wish that crossed with its own grant is out of date.
        if since is None or conversation in self._running:
            self._waiting.pop(conversation, None)
            return
        if self._awaiting_user and conversation not in self._waiting and not self._has_free_slot:
            self.services.publish(WaitingForSlot(conversation.name, self._awaiting_user))
        self._waiting[conversation] = since

    @property
    def _has_free_slot(self) -> bool:
        return len(self._running) < self.services.settings.max_concurrent and not self._closing

    def _admit(self) -> None:
        while self._waiting and self._has_free_slot:
            oldest = min(self._waiting, key=self._waiting.__getitem__)
            del self._waiting[oldest]
            self._running.add(oldest)
            oldest.tell(SlotGranted())

    async def _announce_soon(self) -> None:
        """Tell those in line that slots wait for the user. Not at once: most approvals come quickly."""
        await trio.sleep(ANNOUNCE_SECONDS)
        self._announcing = False
        awaiting_user = sum(conversation.state == "waiting_user" for conversation in self._running)
        if awaiting_user != self._awaiting_user:
            self._awaiting_user = awaiting_user
            for conversation in self._waiting:
                self.services.publish(WaitingForSlot(conversation.name, awaiting_user))

    @contextmanager
    def write_lock(self, binding: Binding) -> Iterator[WriteLock]:
        """The workspace's lock actor, which lives for as long as anyone uses it."""
        # Without a folder there is nothing to share, so each user gets a lock of its own.
        key = frozenset(folder.uri for folder in binding.folders) or object()
        if key not in self._locks:
            self._locks[key] = WriteLock(binding, self.services.workspaces)
            self.spawn(self._nursery, self._locks[key])
        lock = self._locks[key]
        self._lock_users[lock] += 1
        try:
            yield lock
        finally:
            self._lock_users[lock] -= 1
            if not self._lock_users[lock]:
                del self._locks[key], self._lock_users[lock]
                lock.tell(Shutdown())
