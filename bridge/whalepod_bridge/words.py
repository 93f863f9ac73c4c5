"""Calls, questions and usage in words, for all the front ends that write text."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from whalepod import Decision, InvalidInput
from whalepod_protocol.codec import loads
from whalepod_protocol.text import dollars
from whalepod_protocol.timeline import Preview, Question, ToolCall
from whalepod_protocol.usage import Usage
from whalepod_protocol.workspace import LockHolder

from .text import one_line

ATTEMPT_REPLACED = "That attempt failed, and is replaced by the next."
PHASES = {
    "waiting_server": "Waiting for the server",
    "retrying": "Trying again",
    "reviewing": "Reviewing",
    "compacting": "Summarising the context",
    "waiting_lock": "Waiting for the write lock",
    "waiting_turn": "Waiting for the turn to end",
    "queued": "Waiting for other merges",
    "checking": "Checking",
    "landing": "Merging",
}
"""Of a turn, and of a merge."""
YES_OR_NO = {"y": Decision(True), "yes": Decision(True), "n": Decision(False), "no": Decision(False)}


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Empty if the model has not written a JSON object."""
    with suppress(InvalidInput):
        if isinstance(arguments := loads(call.arguments), dict):
            return arguments
    return {}


def subject_of(call: ToolCall) -> str:
    for name, value in arguments_of(call).items():
        if isinstance(value, str) and (name == call.subject if call.subject else name != "content"):
            return value
    return ""


def describe_call(call: ToolCall) -> str:
    return one_line(f"{call.tool_name} {subject_of(call)}")


def describe_preview(preview: Preview) -> str:
    return preview.title if preview.cwd in ("", "./") else f"{preview.title} in {preview.cwd}"


def always_answers(question: Question) -> Iterator[tuple[str, dict[str, Decision]]]:
    """What each scope covers, narrowest first, and the answers that choose it. The first has bare letters."""
    for index, offer in enumerate(reversed(question.scopes)):
        number = str(index + 1) if index else ""
        answers = {f"a{number}": Decision(True, "conversation", scope=offer.scope)}
        if not question.conversation_only:
            answers[f"w{number}"] = Decision(True, "workspace", scope=offer.scope)
        yield offer.description, answers


def describe_usage(usage: Usage) -> str:
    cost = f", {dollars(usage.cost_usd)}" if usage.cost_usd else ""
    cached = f"{usage.cache_hit_rate:.0%} cached"
    return f"{usage.input_tokens:,} tokens in ({cached}), {usage.output_tokens:,} out{cost}"


def waiting_for(holder: LockHolder) -> str:
    return f"{PHASES['waiting_lock']}, held for: {one_line(holder.activity)}"
