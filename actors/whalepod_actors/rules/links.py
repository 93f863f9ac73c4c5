"""Where a web address came from. One that the model made up could carry secrets out in its path."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.history import Message
from whalepod_protocol.timeline import ToolCall


def mentioned(messages: Sequence[Message], url: str) -> bool:
    """Whether the user wrote it, a search returned it, or it has been read already."""
    calls = _completed(messages)
    texts = [message.content for message in messages if message.role == "user"]
    texts += [call.result for call in calls if call.kind == "web_search"]
    return _stands_in(texts, url) or any(_page(url) == _fetched(call) for call in calls)


def linked(messages: Sequence[Message], url: str) -> bool:
    """Whether it stood in the context or in a result. The model may have put it there, by writing a file."""
    entries = (entry for message in messages for entry in message.transcript)
    texts = [entry.content for entry in entries if entry.role == "user" and entry.keeps is None]
    return _stands_in([*texts, *(call.result for call in _completed(messages))], url)


def _completed(messages: Sequence[Message]) -> list[ToolCall]:
    answers = (answer for message in messages for answer in (message, *message.subagents))
    return [call for answer in answers for call in answer.tool_calls if call.status == "completed"]


def _stands_in(texts: Iterable[str], url: str) -> bool:
    # The whole address must match: a mere prefix of it could name another host.
    whole = re.compile(re.escape(_page(url)) + r"/?(?=[.,;:!?*]*(?:[\s#\"'`<>)\]]|\Z)|[^\x00-\x7f])")
    return any(map(whole.search, texts))


def _fetched(call: ToolCall) -> str | None:
    with suppress(InvalidInput, AttributeError):
        return _page(loads(call.arguments).get(call.subject).strip()) if call.kind == "fetch" else None
    return None


def _page(url: str) -> str:
    return url.partition("#")[0].rstrip("/")
