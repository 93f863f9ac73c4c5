"""Keys stay off the disk, even one that the user pasted into a prompt and the model then repeated."""

from collections.abc import Callable
from typing import Any

from whalepod_protocol.codec import to_plain

Redact = Callable[[str], str]

# Only free text: a stand-in key such as "deepseek" must not damage an id, a path or a model's name.
_FREE_TEXT = frozenset(
    {"arguments", "command", "content", "diff", "error", "note", "output", "reason", "reasoning", "result", "text", "title"}
)


def scrubbed(value: object, redact: Redact) -> Any:
    """`value` as plain JSON."""
    _scrub(plain := to_plain(value), redact)
    return plain


def _scrub(plain: Any, redact: Redact) -> None:
    if isinstance(plain, list):
        for each in plain:
            _scrub(each, redact)
    elif isinstance(plain, dict):
        if "preview" in plain:
            # An approval card shows a file's real bytes, and no card outlives its turn.
            plain["preview"].pop("diff", None)
        for name, each in plain.items():
            if not isinstance(each, str):
                _scrub(each, redact)
            elif name in _FREE_TEXT:
                plain[name] = redact(each)
