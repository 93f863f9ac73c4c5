"""The settings in force, and what each conversation's own choices make of them."""

from typing import get_args

from attrs import evolve

from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Choices, Mode, Settings


class SettingsInForce:
    def __init__(self, settings: Settings) -> None:
        self.current = settings
        self._mode_chosen: set[str] = set()

    def note_mode_chosen(self, conversation_id: str) -> None:
        """Its mode was chosen in this runtime, and so may be wider than the runtime's."""
        self._mode_chosen.add(conversation_id)

    def choices_of(self, conversation: Conversation) -> Choices:
        """A mode that was saved by another runtime may narrow this one's, but never widen it."""
        choices, rank = conversation.choices, get_args(Mode).index
        if (
            choices.mode
            and conversation.id not in self._mode_chosen
            and rank(choices.mode) > rank(self.current.mode)
        ):
            return evolve(choices, mode=None)
        return choices

    def of(self, conversation: Conversation) -> Settings:
        return self.current.with_choices(self.choices_of(conversation))

    def mode_of(self, conversation: Conversation) -> Mode:
        return self.choices_of(conversation).mode or self.current.mode
