"""The instructions and tools that a host gives: to a runtime, or to one of its conversations."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from whalepod_actors.ports.tools import Tool

from .host_tools import check_names


class Setup(NamedTuple):
    instructions: str
    builtin_tools: Collection[str] | None
    """None for all."""
    tools: Sequence[Tool]
    offers_mcp: bool = True


class Setups:
    """Like the arguments of `open_runtime`, they are never stored."""

    def __init__(self, usual: Setup) -> None:
        self._usual = usual
        self._own: dict[str, Setup] = {}

    def of(self, conversation_id: str | None) -> Setup:
        return self._own.get(conversation_id or "", self._usual)

    def changed(
        self,
        conversation_id: str | None,
        instructions: str | None,
        builtin_tools: Collection[str] | None,
        tools: Sequence[Tool] | None,
    ) -> Setup:
        """Its setup with each of these that is given. Raises `InvalidInput`."""
        setup = self.of(conversation_id)
        if instructions is not None:
            setup = setup._replace(instructions=instructions)
        if builtin_tools is not None:
            # A host that picks its tools must not get those that were set up for other work.
            setup = setup._replace(builtin_tools=tuple(builtin_tools), offers_mcp=False)
        if tools is not None:
            setup = setup._replace(tools=tuple(tools))
        check_names(setup.tools, setup.builtin_tools)
        return setup

    def give(self, conversation_id: str, setup: Setup) -> None:
        if setup is not self._usual:
            self._own[conversation_id] = setup

    def forget(self, conversation_id: str) -> None:
        self._own.pop(conversation_id, None)
