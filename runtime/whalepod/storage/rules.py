"""What the user has chosen to always allow, by workspace. Kept here, where no workspace can set it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from whalepod_protocol.errors import InvalidInput, StorageError
from whalepod_protocol.workspace import Binding

from ..system.disk import in_thread
from . import document


class WorkspaceRules:
    def __init__(self, home: Path) -> None:
        self.path = home / "rules.json"

    async def saved(self, binding: Binding) -> list[str]:
        """The file is read each time, so that removing a rule takes effect at once."""
        workspaces = await in_thread("read the approval rules", lambda: document.read(self.path))
        return [rule for rule in self._rules_in(workspaces, binding) if isinstance(rule, str)]

    async def in_force(self, binding: Binding) -> list[str]:
        try:
            return await self.saved(binding)
        except (InvalidInput, StorageError):
            return []  # The user is asked, and `allow` says what is wrong with the file.

    async def allow(self, binding: Binding, rule: str) -> None:
        await self._change(binding, lambda rules: rules if rule in rules else [*rules, rule])

    async def revoke(self, binding: Binding, rule: str) -> None:
        await self._change(binding, lambda rules: [each for each in rules if each != rule])

    async def _change(self, binding: Binding, changed: Callable[[list[Any]], list[Any]]) -> None:
        def change(workspaces: dict[str, Any]) -> None:
            workspaces[binding.uri] = changed(self._rules_in(workspaces, binding))
            if not workspaces[binding.uri]:
                del workspaces[binding.uri]

        await in_thread("save the approval rules", lambda: document.update(self.path, change))

    def _rules_in(self, workspaces: dict[str, Any], binding: Binding) -> list[Any]:
        rules = workspaces.get(binding.uri, [])
        if not isinstance(rules, list):
            raise InvalidInput(f"{self.path}: the rules of {binding.uri} must be an array.")
        return rules
