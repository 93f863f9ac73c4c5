"""Keys stay off the disk, even one that the user pasted into a prompt and the model then repeated."""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from whalepod_protocol.codec import to_plain
from whalepod_protocol.events import Delta, SubagentEvent
from whalepod_protocol.journal import Record, SubagentRecord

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
    streaming: dict[str, int] = {}
    """Where the open text of each subagent stands. They stream at once; the turn's own is under ""."""
    for record in records:
        speaker = record.subagent_id if isinstance(record, SubagentEvent | SubagentRecord) else ""
        at = streaming.pop(speaker, None)
        if delta := _delta_in(record):
            if at is not None and (last := _delta_in(joined[at])) and last.event_id == delta.event_id:
                joined[at], streaming[speaker] = _saying(record, last.content + delta.content), at
                continue
            streaming[speaker] = len(joined)
        joined.append(record)
    held = []
    for at in streaming.values():
        if (last := _delta_in(joined[at])) and (text := mask.finished(last.content)) != last.content:
            held.append(_saying(joined[at], last.content[len(text) :]))
            joined[at] = _saying(joined[at], text)
    return joined, held


def _delta_in(record: Record) -> Delta | None:
    event = record.event if isinstance(record, SubagentEvent) else record
    return event if isinstance(event, Delta) else None


def _saying(record: Any, content: str) -> Any:
    """A delta, or a subagent's, with other content."""
    if isinstance(record, SubagentEvent):
        return evolve(record, event=_saying(record.event, content))
    return evolve(record, content=content)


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
