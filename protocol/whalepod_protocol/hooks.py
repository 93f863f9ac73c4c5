"""Commands that run at points of a turn, as settings.json holds them. Other agents use the same shape."""

from typing import Literal

from attrs import field, validators

from .classes import frozen

HookEvent = Literal["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SubagentStop"]


@frozen
class HookCommand:
    command: str
    timeout: float = field(default=60.0, validator=validators.gt(0))
    """In seconds."""


@frozen
class HookGroup:
    hooks: tuple[HookCommand, ...]
    matcher: str = ""
    """The tools that they are for: names with `|` between them, or a regular expression. By default all."""
