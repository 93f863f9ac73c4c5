"""Finds out whether the host has set up OpenTelemetry, without importing it."""

import sys
from typing import Any

from whalepod_actors.ports.tracing import Tracer
from whalepod_protocol.history import Conversation, Prompt
from whalepod_protocol.settings import Settings

from ..masking.masker import Masker

MAX_PARENTS = 10_000

_NO_TRACER = Tracer()


class Tracing:
    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._parents: dict[tuple[str, str], Any] = {}
        """The context in which each queued prompt was sent."""

    def note_sender(self, conversation_id: str, request_id: str) -> None:
        if _is_set_up():
            from opentelemetry.context import get_current

            self._parents[conversation_id, request_id] = get_current()
            if len(self._parents) > MAX_PARENTS:
                del self._parents[next(iter(self._parents))]

    def tracer(self, conversation: Conversation, prompt: Prompt, settings: Settings) -> Tracer:
        if not _is_set_up():
            return _NO_TRACER
        from .spans import Spans

        parent = self._parents.pop((conversation.id, prompt.client_request_id), None)
        return Spans(conversation.id, parent, settings.base_url, None if conversation.private else self._mask)


def _is_set_up() -> bool:
    """The module alone does not tell, since mcp imports it."""
    trace: Any = sys.modules.get("opentelemetry.trace")
    # Another thread may be half way through importing it.
    if not hasattr(trace, "get_tracer_provider"):
        return False
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider)
