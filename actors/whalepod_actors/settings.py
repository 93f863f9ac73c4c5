"""The settings in force, and what each conversation's own choices make of them."""

from typing import get_args

from attrs import evolve

from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Choices, Mode, Settings

_rank = get_args(Mode).index


class SettingsInForce:
    def __init__(self, settings: Settings) -> None:
        self.current = settings
        self.mode_is_saved = False
        """The mode is the saved default, and not one that this runtime was told to run in."""
        self._first_mode = settings.mode
        self._mode_chosen: set[str] = set()

    def note_mode_chosen(self, conversation_id: str) -> None:
        """Its mode was chosen in this runtime, and so may be wider than the runtime's."""
        self._mode_chosen.add(conversation_id)

    def choices_of(self, conversation: Conversation) -> Choices:
        """A mode that was saved by another runtime may narrow this one's, but never widen it.

        Nor does a wider default reach a conversation that has begun.
        """
        choices, default = conversation.choices, self.current.mode
        if choices.mode and (conversation.id in self._mode_chosen or _rank(choices.mode) <= _rank(default)):
            return choices
        had = conversation.last_mode or self._first_mode
        keeps_it = self.mode_is_saved and conversation.messages and _rank(had) < _rank(default)
        return evolve(choices, mode=had if keeps_it else None)

    def of(self, conversation: Conversation) -> Settings:
        return self.current.with_choices(self.choices_of(conversation))

    def mode_of(self, conversation: Conversation) -> Mode:
        return self.choices_of(conversation).mode or self.current.mode
