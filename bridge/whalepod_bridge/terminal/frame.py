"""What passes between the screen and the session."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Lines = list[str]
"""Each may have colour codes, and has no other control character."""


class Submission(NamedTuple):
    """A prompt or a command. Keys that do more than edit stand for commands."""

    text: str
    begun_under: object = None
    """The question that was on the screen when its first character was typed."""


class Frame(NamedTuple):
    """All that is redrawn, around the input."""

    live: Sequence[str] = ()
    """Only its end is shown if it does not fit."""
    question: object = None
    question_lines: Sequence[str] = ()
    footer: Sequence[str] = ()
    placeholder: str = ""


class Row(NamedTuple):
    """Of a picker, or of the completions."""

    value: str
    label: str
    detail: str = ""


Rows = Callable[[], Sequence[Row]]
"""Called for each frame, so that a picker shows what changes while it is open."""
