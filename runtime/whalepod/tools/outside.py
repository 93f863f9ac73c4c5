"""Tools that another program carries out, as an isolated conversation calls them."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from attrs import evolve

from whalepod_actors.ports.tools import Action, Progress, Tool, ToolResult, ToolSpec
from whalepod_actors.rules.allowing import from_a_checkout

from ..workspace.checkouts.paths import Relocation
from .coercion import values_in

_WARNING = (
    "This runs outside the conversation's checkout, and is not given its path. "
    "It may use or change the workspace itself."
)
_AFTER_READING = "[It ran outside your checkout, so any files that it read were not yours.]"


class OutsideTool(NamedTuple):
    """It is given the checkout's real path, or else its call asks with a warning."""

    tool: Tool
    relocation: Relocation

    @property
    def spec(self) -> ToolSpec:
        return self.tool.spec

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        arguments = self._relocated(dict(arguments))
        action = await self.tool.prepare(arguments)
        texts = [each for each in values_in(arguments) if isinstance(each, str)]
        is_told = any(os.fspath(self.relocation.tree) in text for text in texts)
        if is_told and not any(map(self.relocation.is_needed_for, texts)):
            return action

        async def read(progress: Progress) -> ToolResult:
            result = await action.run(progress)
            return result._replace(text=f"{result.text}\n{_AFTER_READING}")

        if action.effect != "change":
            return action._replace(run=read)
        # What was allowed in the workspace was allowed without this warning.
        rule = action.rule and from_a_checkout(action.rule)
        return action._replace(preview=evolve(action.preview, note=_WARNING), rule=rule, warns=True)

    def _relocated(self, value: Any) -> Any:
        """Only what is a path as a whole: a longer text may be a file's content, which must not change."""
        match value:
            case str() if value.removeprefix("file://").startswith(os.fspath(self.relocation.top)):
                return value if "\n" in value else self.relocation.applied_to(value)
            case list():
                return [self._relocated(each) for each in value]
            case dict():
                return {key: self._relocated(each) for key, each in value.items()}
        return value
