"""The ports, and the little that all actors of one runtime share."""

from collections import defaultdict
from collections.abc import Callable
from typing import get_args

from attrs import Factory, define, evolve, field

from whalepod_protocol.events import Event
from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Choices, Mode, Settings

from .ports.model import Model
from .ports.store import StoreWithTrash
from .ports.workspace import Workspaces
from .rules.budget import Budget, budget_for


@define
class ServerLimits:
    """What one server's refusals have shown."""

    quiet_until: float = 0.0
    """After a 429, no generation sends it a request before this time on trio's clock."""
    windows: dict[str, int] = Factory(dict)
    """Context windows, by model, that are smaller than configured."""


@define
class Services:
    model: Model
    store: StoreWithTrash
    workspaces: Workspaces
    publish: Callable[[Event], None]
    """Neither blocks nor raises."""
    now: Callable[[], int]
    """Epoch milliseconds."""
    redact: Callable[[str], str]
    settings: Settings
    attended: bool
    """Whether anyone can be asked."""
    allowed: frozenset[str] = frozenset()
    """The rules that the host passed."""

    note_prompt: Callable[[str], str] = str
    """Gives a prompt without the secrets pasted into it, which from then on are kept off the disk."""
    on_stranded: Callable[[str], None] = lambda conversation_id: None
    """A conversation has died for good with prompts in its queue."""
    _limits: defaultdict[str, ServerLimits] = field(init=False, factory=lambda: defaultdict(ServerLimits))
    mode_chosen: set[str] = Factory(set)
    """The conversations whose mode was chosen in this runtime."""

    @property
    def limits(self) -> ServerLimits:
        """Those of the server that the next request goes to, which may change in mid-turn."""
        return self._limits[self.settings.base_url]

    def settings_of(self, conversation: Conversation) -> Settings:
        return self.settings.with_choices(self.choices_of(conversation))

    def budget_for(self, settings: Settings) -> Budget:
        return budget_for(settings, self.limits.windows.get(settings.model))

    def choices_of(self, conversation: Conversation) -> Choices:
        """A mode that was saved by another runtime may narrow this one's, but never widen it."""
        choices, rank = conversation.choices, get_args(Mode).index
        if (
            choices.mode
            and conversation.id not in self.mode_chosen
            and rank(choices.mode) > rank(self.settings.mode)
        ):
            return evolve(choices, mode=None)
        return choices
