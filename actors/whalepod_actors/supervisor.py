"""The root actor. It wakes conversations, owns what they share, and is all that the API talks to."""

from collections import defaultdict
from typing import TypeVar

from whalepod_protocol.errors import Closed
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Choices, Settings

from .callers import Callers, current_caller
from .conversation import ConversationActor
from .gateway import Gateway
from .kit import Actor, Ask, beside, refuse
from .ledger import Ledger
from .messages import Asleep, Route, Shutdown, ToSupervisor
from .ports.bundle import Ports
from .settings import SettingsInForce
from .slots import Slots
from .write_lock import WriteLocks

T = TypeVar("T")

SHUTDOWN_GRACE_SECONDS = 30


class Supervisor(Actor[ToSupervisor]):
    kind = "supervisor"

    def __init__(self, ports: Ports, settings: Settings) -> None:
        super().__init__("")
        self._ports = ports
        self._settings = SettingsInForce(settings)
        self._slots = Slots(settings.max_concurrent, ports.publish)
        self._locks = WriteLocks(ports.workspaces.hold, lambda lock: self.spawn(self._nursery, lock))
        self._callers = Callers()
        self._gateways = defaultdict[str, Gateway](lambda: Gateway(ports.model))
        self._awake: dict[str, ConversationActor] = {}
        self._closing = False

    @property
    def state(self) -> str:
        return str(self._slots)

    # What the API can change

    async def request(self, conversation_id: str, message: Ask[T]) -> T:
        """Ask a conversation, which is woken for it. Messages reach it in the order of these calls."""
        self.tell(Route(conversation_id, message))  # type: ignore[arg-type]  # as in `ask`
        return await message.wait()

    def configure(self, settings: Settings, *, mode_is_saved: bool = False) -> None:
        """The cap, the mode and the endpoint hold at once, and the rest from each next turn."""
        self._settings.current, self._settings.mode_is_saved = settings, mode_is_saved
        self._slots.resize(settings.max_concurrent)

    def note_mode_chosen(self, conversation_id: str) -> None:
        self._settings.note_mode_chosen(conversation_id)

    def note_wait_for(self, conversation_id: str) -> None:
        """Call it before waiting for a turn, in case a tool is who waits. It may raise `Busy`."""
        if (caller := current_caller.get()) and (conversation := self._awake.get(conversation_id)):
            self._callers.add(caller, conversation)

    # What it can read

    @property
    def settings(self) -> Settings:
        return self._settings.current

    def choices_of(self, conversation: Conversation) -> Choices:
        return self._settings.choices_of(conversation)

    def window_of(self, conversation: Conversation) -> int:
        """Its model's context window: as configured, unless the server has shown it to be smaller."""
        return self._gateway().budget_for(self._settings.of(conversation)).window

    def is_awake(self, conversation_id: str) -> bool:
        return conversation_id in self._awake

    def is_saved(self, conversation_id: str) -> bool:
        ledger = self._ledger_of(conversation_id)
        return ledger is None or ledger.saved

    def is_shelved(self, conversation_id: str) -> bool:
        """Whether its state lacks its messages, as after a long wait for a slot. Any request brings them."""
        ledger = self._ledger_of(conversation_id)
        return ledger is not None and ledger.is_shelved

    def state_of(self, conversation_id: str) -> State | None:
        """Its live state, while that is ahead of the store. Pass on only a `detached` copy of any of it."""
        ledger = self._ledger_of(conversation_id)
        return ledger.state if ledger else None

    def states(self) -> list[State]:
        return [actor.ledger.state for actor in self._awake.values() if actor.ledger]

    def _ledger_of(self, conversation_id: str) -> Ledger | None:
        actor = self._awake.get(conversation_id)
        return actor.ledger if actor else None

    def _gateway(self) -> Gateway:
        return self._gateways[self.settings.base_url]

    # The mailbox

    async def main(self) -> None:
        async with beside(self._slots.keep_admitting, self._slots.keep_announcing) as self._nursery:
            # Only `Shutdown` ends the tree, so a host that is cancelled still gets its turns stored.
            self._nursery.cancel_scope.shield = True
            while self._awake or not self._closing:
                self._handle(await self.receive())

    def _handle(self, message: ToSupervisor) -> None:
        match message:
            case Route() if self._closing:
                refuse(message, Closed("The runtime is closing.").coded("closing"))
            case Route(conversation_id, inner):
                self._wake(conversation_id).tell(inner)
            case Asleep(conversation_id):
                # It may have been woken anew since.
                if (conversation := self._awake.get(conversation_id)) and not conversation.alive:
                    del self._awake[conversation_id]
            case Shutdown():
                self._closing = True
                self._nursery.cancel_scope.relative_deadline = SHUTDOWN_GRACE_SECONDS
                for conversation in self._awake.values():
                    conversation.tell(message)

    def _wake(self, conversation_id: str) -> ConversationActor:
        conversation = self._awake.get(conversation_id)
        if conversation is None or not conversation.alive:
            conversation = self._awake[conversation_id] = ConversationActor(
                conversation_id,
                self._ports,
                self._settings,
                self._slots,
                self._locks,
                self._callers,
                self._gateway,
                self.tell,
            )
            self.spawn(self._nursery, conversation)
        return conversation
