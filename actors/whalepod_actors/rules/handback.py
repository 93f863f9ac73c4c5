"""What a subagent gives its parent: its answer, or why there is none and what it had."""

from whalepod_protocol.history import Message
from whalepod_protocol.text import clip, first_of, paragraphs
from whalepod_protocol.timeline import Text, ToolGroup, rejoined

from ..ports.tools import ToolResult
from .calls import outline

MAX_UNFINISHED_LENGTH = 8_000
MAX_LISTED_CALLS = 20


def handback(answer: Message | None) -> ToolResult:
    """`answer` is None for one that never got a slot."""
    if answer is None:
        return ToolResult("The subagent was stopped before it began.", ok=False, stopped=True)
    changes = tuple(change for call in answer.tool_calls for change in call.changes)
    paths = list(dict.fromkeys(change.path for change in changes))
    changed = f"[It changed {first_of(paths, 50)}.]" if paths else ""
    if answer.generation_status == "completed":
        return ToolResult(paragraphs(_final_text(answer), changed), changes=changes)
    failed = answer.generation_status == "error"
    cause = f"failed: {answer.error}" if failed else "was cut short."
    if answer.generation_status == "cancelled":
        cause = "was stopped by the user."
    said = clip(_text_of(rejoined(answer.timeline)), MAX_UNFINISHED_LENGTH)
    calls = "\n".join(outline(answer.tool_calls[-MAX_LISTED_CALLS:]))
    unsure = any(call.status == "cancelled" for call in answer.tool_calls)
    text = paragraphs(
        f"The subagent {cause}",
        said and f"What it had said:\n{said}",
        calls and f"Its last calls:\n{calls}",
        "A cancelled call may have run, wholly or in part." if unsure else "",
        changed,
    )
    return ToolResult(text, ok=False, changes=changes, stopped=not failed)


def _final_text(answer: Message) -> str:
    timeline = rejoined(answer.timeline)
    last_round = max((at for at, event in enumerate(timeline) if isinstance(event, ToolGroup)), default=0)
    return _text_of(timeline[last_round:])


def _text_of(timeline: list[Text | ToolGroup]) -> str:
    return paragraphs(
        *(each.content for each in timeline if isinstance(each, Text) and each.type == "content")
    )
