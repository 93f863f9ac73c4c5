"""What "always allow" covers."""

from typing import Literal

from .classes import frozen

Scope = Literal["words", "exact", "edits", "tool"]
Always = Literal["conversation", "workspace"]


@frozen
class Coverage:
    """What a rule lets run unasked."""

    scope: Scope
    description: str
    """All of it, in English."""
    subjects: tuple[str, ...] = ()
    """The leading words of each command, or the exact line, or the tool's name."""
    cwd: str = ""
    """The folder of an exact line."""
    job: bool = False
    """The exact line is a background job's."""


@frozen
class Rule:
    """Something that the user chose to always allow."""

    id: str
    kept_for: Always
    covers: Coverage
