"""The `Tracer` port on OpenTelemetry, in its conventions for generative AI. `tracing.py` imports it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode

from whalepod_actors.ports.model import ModelError, ModelReply, ModelRequest
from whalepod_actors.ports.tracing import CallOutcome, Tracer
from whalepod_actors.rules.failure import Refused, TurnFailed
from whalepod_protocol.codec import dumps
from whalepod_protocol.history import Message
from whalepod_protocol.text import clip
from whalepod_protocol.timeline import Text
from whalepod_protocol.transcript import Call
from whalepod_protocol.usage import Purpose, Usage

from ..masking.masker import Masker

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
MAX_CONTENT_CHARACTERS = 20_000


class Spans(Tracer):
    def __init__(
        self, conversation_id: str, parent: Context | None, base_url: str, mask: Masker | None
    ) -> None:
        """Without a `mask` no content is recorded, whatever the environment says."""
        self._tracer, self._conversation_id = trace.get_tracer("whalepod"), conversation_id
        self._parent: Context | None = parent or Context()
        wanted = os.environ.get(CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")
        self._mask = mask if wanted else None
        url = urlsplit(base_url)
        self._server = {
            "server.address": url.hostname,
            "server.port": url.port or (443 if url.scheme == "https" else 80),
        }
        # The name stands for the form of the API, and `server.address` tells who serves it.
        self._provider = {"gen_ai.provider.name": "deepseek"}

    @contextmanager
    def turn(self, prompt: str, model: str, answer: Message, completed: Callable[[], bool]) -> Iterator[None]:
        # The first is the turn itself. A later one is a subagent, under the call that started it.
        parent, self._parent = self._parent, None
        name = "subagent" if parent is None else "whalepod"
        attributes = {
            "gen_ai.agent.name": name,
            "gen_ai.request.model": model,
            "whalepod.generation.id": answer.generation_id,
        }
        with self._span("invoke_agent", name, attributes | self._provider, parent=parent) as span:
            try:
                yield
                if not completed():
                    span.set_attribute("whalepod.outcome", "cancelled")
            finally:
                span.set_attributes(_used(answer.usage or Usage()))
                if self._mask:
                    said = (e.content for e in answer.timeline if isinstance(e, Text) and e.type == "content")
                    span.set_attribute("gen_ai.input.messages", self._message("user", prompt))
                    span.set_attribute("gen_ai.output.messages", self._message("assistant", "\n".join(said)))

    @contextmanager
    def call(self, call: Call, outcome: CallOutcome) -> Iterator[None]:
        # The model may have made the name up.
        name = call.name[:64]
        attributes = {
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call.id,
            "gen_ai.tool.type": "function",
        }
        with self._span("execute_tool", name, attributes) as span:
            if self._mask:
                span.set_attribute("gen_ai.tool.call.arguments", self._content(call.arguments))
            yield
            if ended := outcome():
                status, result = ended
                span.set_attribute("whalepod.outcome", status)
                if status == "error":
                    _fail(span, "tool_error")
                # The user let the model read that secret file, and no one else.
                if self._mask and not result.approved:
                    span.set_attribute("gen_ai.tool.call.result", self._content(result.text))

    @contextmanager
    def request(self, purpose: Purpose, request: ModelRequest) -> Iterator[Callable[[ModelReply], None]]:
        attributes = {
            "gen_ai.request.model": request.model,
            "gen_ai.request.max_tokens": request.max_output,
            "gen_ai.request.stream": True,
            "whalepod.purpose": purpose,
            **self._provider,
            **self._server,
        }
        with self._span("chat", request.model, attributes, SpanKind.CLIENT) as span:

            def note(reply: ModelReply) -> None:
                finish = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
                span.set_attributes({"gen_ai.response.finish_reasons": [finish], **_used(reply.usage)})

            yield note

    @contextmanager
    def _span(
        self,
        operation: str,
        subject: str,
        attributes: dict[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
        parent: Context | None = None,
    ) -> Iterator[Span]:
        common = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._conversation_id}
        # An exception's message may quote content, so only its kind is recorded.
        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            parent,
            kind,
            common | attributes,
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            span.set_attribute("whalepod.outcome", "completed")
            try:
                yield span
            except Refused:
                span.set_attribute("whalepod.outcome", "rejected")
                raise
            except Exception as error:
                code = error.code if isinstance(error, TurnFailed | ModelError) else type(error).__name__
                _fail(span, code)
                raise
            except BaseException:
                span.set_attribute("whalepod.outcome", "cancelled")
                raise

    def _content(self, text: str) -> str:
        assert self._mask is not None
        return clip(self._mask(text), MAX_CONTENT_CHARACTERS)

    def _message(self, role: str, text: str) -> str:
        return dumps([{"role": role, "parts": [{"type": "text", "content": self._content(text)}]}]).decode()


def _fail(span: Span, kind: str) -> None:
    span.set_attributes({"error.type": kind, "whalepod.outcome": "error"})
    span.set_status(StatusCode.ERROR)


def _used(usage: Usage) -> dict[str, Any]:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_hit_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        "whalepod.cost_usd": usage.cost_usd,
    }
