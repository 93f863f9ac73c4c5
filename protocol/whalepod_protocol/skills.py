"""A skill, as a front end offers it."""

from .classes import frozen


@frozen
class Skill:
    """A prompt that starts with `/name` calls it."""

    name: str
    description: str
    argument_hint: str = ""
    """What its author expects after the name."""
