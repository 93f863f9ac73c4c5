"""Keys stay off the disk, even one that the user pasted into a prompt and the model then repeated."""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from whalepod_protocol.codec import to_plain
from whalepod_protocol.events import Delta
from whalepod_protocol.journal import Record

from ..masking.masker import Masker

Redact = Callable[[str], str]

# Only free text: a stand-in key such as "deepseek" must not damage an id, a path or a model's name.
_FREE_TEXT = frozenset(
    {
        "arguments",
        "command",
        "content",
        "error",
        "note",
        "output",
        "reason",
        "reasoning",
        "result",
        "text",
        "title",
    }
)


def scrubbed(value: object, redact: Redact) -> Any:
    """`value` as plain JSON."""
    _scrub(plain := to_plain(value), redact)
    return plain


def with_whole_secrets(records: Sequence[Record], mask: Masker) -> tuple[list[Record], list[Record]]:
    """Those to write now, and those to put before the next. Streamed text may stop in the middle of a key."""
    joined: list[Record] = []
    for record in records:
        last = joined[-1] if joined else None
        if isinstance(record, Delta) and isinstance(last, Delta) and last.event_id == record.event_id:
            joined[-1] = evolve(last, content=last.content + record.content)
        else:
            joined.append(record)
    if (
        joined
        and isinstance(last := joined[-1], Delta)
        and (text := mask.finished(last.content)) != last.content
    ):
        return [*joined[:-1], evolve(last, content=text)], [evolve(last, content=last.content[len(text) :])]
    return joined, []


def _scrub(plain: Any, redact: Redact) -> None:
    if isinstance(plain, list):
        for each in plain:
            _scrub(each, redact)
    elif isinstance(plain, dict):
        if "preview" in plain:
            # An approval card shows a file's real bytes, and no card outlives its turn.
            plain["preview"].pop("lines", None)
        for name, each in plain.items():
            if not isinstance(each, str):
                _scrub(each, redact)
            elif name in _FREE_TEXT:
                plain[name] = redact(each)
