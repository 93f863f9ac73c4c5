"""A conversation as a file to keep or share."""

import re
from collections.abc import Iterator
from typing import Literal

from whalepod_protocol.codec import encode, from_plain
from whalepod_protocol.history import Conversation, Message
from whalepod_protocol.text import fenced, paragraphs
from whalepod_protocol.timeline import Text, ToolCall, rejoined

from .scrub import Redact, scrubbed


def export(
    conversation: Conversation, format: Literal["markdown", "json"], mask: Redact = str
) -> tuple[str, str]:
    """A file name and its content. The work grows with the conversation, so call it in a thread."""
    conversation = from_plain(scrubbed(conversation, mask), Conversation)
    words = "-".join(re.findall(r"\w+", conversation.title.lower()))[:50].rstrip("-")
    stem = f"whalepod-{words or 'conversation'}"
    if format == "json":
        return f"{stem}.json", encode(conversation).decode() + "\n"
    return f"{stem}.md", paragraphs(*_blocks(conversation)) + "\n"


def _blocks(conversation: Conversation) -> Iterator[str]:
    yield f"# {_plain(conversation.title) or 'Conversation'}"
    yield f"{_plain(conversation.workspace_binding.name)} · {_plain(conversation.model)}"
    for message in conversation.messages:
        if message.role == "assistant":
            yield "## Whalepod"
            yield from _answer(message)
        else:
            yield "## You" if message.role == "user" else f"## {message.role.capitalize()}"
            yield _closed(message.content)
            yield "\n".join(f"- Attached: {_plain(each.name)}" for each in message.attachments)


def _answer(message: Message) -> Iterator[str]:
    calls = {(call.round, call.tool_call_id): call for call in message.tool_calls}
    for event in rejoined(message.timeline):
        if not isinstance(event, Text):
            for key in ((event.round, call_id) for call_id in event.tool_call_ids):
                yield from _call(calls[key], message.subagents) if key in calls else ()
        elif event.type == "reasoning":
            yield _quoted(event.content)
        else:
            yield _closed(event.content)
    if not message.timeline:
        yield _closed(message.content)
    if message.generation_status not in (None, "completed"):
        yield f"*{message.generation_status.capitalize()}.* {_plain(message.error)}".rstrip()


def _call(call: ToolCall, subagents: tuple[Message, ...]) -> Iterator[str]:
    yield f"**{_plain(call.tool_name)}** ({call.status})"
    yield fenced(call.arguments, "json")
    for answer in (each for each in subagents if each.id == call.tool_call_id):
        yield _quoted(paragraphs(*_answer(answer)))
    yield fenced(call.result)
    yield from (fenced(change.diff, "diff") for change in call.changes)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def _closed(markdown: str) -> str:
    """Text that was stopped inside a code block would swallow all that follows it."""
    open_fence = ""
    for fence, rest in re.findall(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)", markdown, re.MULTILINE):
        if not open_fence:
            open_fence = fence
        elif fence.startswith(open_fence) and not rest.strip():
            open_fence = ""
    return f"{markdown.rstrip()}\n{open_fence}".strip("\n")


def _plain(text: str) -> str:
    return re.sub(r"[\\`*\[\]<&]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
