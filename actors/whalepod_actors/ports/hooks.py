"""What the host and the user have put around a turn. It can hold the model back, but grants nothing."""

from collections.abc import Callable
from typing import Protocol

from whalepod_protocol.timeline import Notice
from whalepod_protocol.transcript import Call

from .tools import Action

Notify = Callable[[Notice], None]


class TurnHooks(Protocol):
    """One generation's. A subagent has its own."""

    async def on_prompt(self, prompt: str, notify: Notify) -> str:
        """What the model is told after the prompt. Raises `TurnFailed` if the prompt must not be sent."""

    async def on_call(self, call: Call, action: Action, notify: Notify) -> Action:
        """Before any approval. Raises `Refused`, or gives the action with what is to follow its `run`."""

    async def on_answer(self, answer: str, notify: Notify) -> str:
        """What sends the model back to work, or nothing if the turn may end. May raise `TurnFailed`."""
