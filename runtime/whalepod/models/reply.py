"""Reads one reply from the bytes of its body. No I/O."""

import json
from typing import Any

import orjson

from whalepod_actors.ports.model import Listener, ModelError, ModelReply
from whalepod_protocol.timeline import TextKind
from whalepod_protocol.usage import Usage

from ..net.endpoint import Endpoint
from ..net.sse import MAX_EVENT_BYTES, EventParser, EventTooLarge
from .calls import MAX_CALLS, CallAssembler
from .details import DetailAssembler
from .failures import broken_reply, error_in_reply, excerpt
from .surrogates import mend, split_open_pair

MAX_REPLY_CHARACTERS = 32 * 1024 * 1024

_CUT = ("length", "max_tokens", "model_length")
_INTERRUPTED = {
    "insufficient_system_resource": "The server ran out of capacity in mid-reply.",
    **dict.fromkeys(("aborted", "abort", "error"), "The server broke off its reply."),
}


class ReplyReader:
    """Tells the listener all the text of one `feed` at once. Raises only `ModelError`."""

    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        self.characters = 0
        """Of output so far: text, reasoning and calls."""
        self.finish_reason = ""
        self.done = False
        self.reported_usage: object = None
        self.model = ""
        """What answered, by the server's own account."""
        self.fingerprint: object = None
        self.details = DetailAssembler()
        self.reasoning_field = ""
        """The name under which this server sent reasoning."""
        self._endpoint, self._listener = endpoint, listener
        self._events = EventParser()
        self._calls = CallAssembler()
        self._runs: list[tuple[TextKind, list[str]]] = [("reasoning", [])]
        """Text that the listener has not heard. The last run is still open."""
        self._open_pair = ""
        self._any_event = False

    @property
    def is_queued(self) -> bool:
        return self._events.kept_alive and not self.characters

    @property
    def is_calling(self) -> bool:
        return bool(self._calls.drafts)

    def feed(self, received: bytes) -> None:
        try:
            self._read(self._events.feed(received))
        except EventTooLarge:
            raise broken_reply(f"The server sent an event of over {MAX_EVENT_BYTES >> 20} MiB.") from None

    def end(self) -> None:
        """The body has ended in good order."""
        self.feed(b"\n\n\n")  # in case the last event has no blank line
        if not self.finish_reason and (document := bytes(self._events.stray).strip()):
            if document.startswith(b"{"):
                self._read([document])
            elif not self._any_event:
                raise ModelError(
                    "bad_request",
                    f"{self._endpoint.url} did not answer as a model does. Check the base URL. "
                    f"It sent: {_quote(document)}",
                ).coded("not_a_model", server=self._endpoint.url, said=_quote(document))

    def reply(self, usage: Usage) -> ModelReply:
        self._flush(final=True)
        if not self.finish_reason:
            raise broken_reply("The reply ended before the model had finished.")
        if self.finish_reason in _INTERRUPTED:
            raise broken_reply(_INTERRUPTED[self.finish_reason])
        if self.finish_reason == "content_filter":
            raise ModelError(
                "content_refused", "The server's content filter stopped the reply. Try rewording."
            )
        cut = self.finish_reason in _CUT
        return ModelReply("length" if cut else "stop", self._calls.calls(cut=cut), usage)

    def _read(self, events: list[bytes]) -> None:
        self._any_event |= bool(events)
        try:
            for data in events:
                if self.done:
                    break
                try:
                    chunk = orjson.loads(data)
                except orjson.JSONDecodeError:
                    chunk = self._read_unusual(data)
                self._read_chunk(chunk)
        except (TypeError, AttributeError, LookupError, RecursionError):
            # Checking each field first would cost more than the rest of this loop.
            raise broken_reply(f"The server sent an event of an unknown shape: {_quote(data)}.") from None
        except OverflowError:
            raise broken_reply(f"The reply holds more than {MAX_CALLS} tool calls.") from None
        finally:
            self._flush()
        if self.characters > MAX_REPLY_CHARACTERS:
            raise broken_reply(f"The reply is longer than {MAX_REPLY_CHARACTERS:,} characters.")
        self._calls.announce(self._listener.call_ready)

    def _read_unusual(self, data: bytes) -> Any:
        if data.strip() in (b"[DONE]", b""):
            self.done = bool(data.strip())
            return {}
        try:
            return json.loads(data.decode(errors="replace"))  # Unlike orjson, it keeps half a surrogate pair.
        except ValueError as error:
            raise broken_reply(
                f"The server sent an event that is not JSON ({error}): {_quote(data)}."
            ) from None

    def _read_chunk(self, chunk: dict[str, Any]) -> None:
        if chunk.get("error") or chunk.get("object") == "error":
            raise error_in_reply(self._endpoint, chunk)
        if usage := chunk.get("usage"):
            self.reported_usage, self.model = usage, str(chunk.get("model") or "")
            self.fingerprint = chunk.get("system_fingerprint")
        if not (choices := chunk.get("choices")):
            return
        choice = choices[0]
        if delta := choice.get("delta") or _as_delta(choice.get("message")):
            if text := delta.get("reasoning_content"):
                self.reasoning_field = "reasoning_content"
                self._add("reasoning", text)
            elif text := delta.get("reasoning"):
                self.reasoning_field = "reasoning"
                self._add("reasoning", text)
            if fragments := delta.get("reasoning_details"):
                self.characters += sum(map(self.details.add, fragments))
            if text := delta.get("content"):
                self._add("content", text)
            if fragments := delta.get("tool_calls"):
                self.characters += sum(map(self._calls.add, fragments))
        if reason := choice.get("finish_reason"):
            self.finish_reason = str(reason)

    def _add(self, kind: TextKind, text: str) -> None:
        if type(text) is not str:
            raise TypeError
        open_kind, pieces = self._runs[-1]
        if kind == open_kind:
            pieces.append(text)
        else:
            self._runs.append((kind, [text]))

    def _flush(self, *, final: bool = False) -> None:
        runs, self._runs = self._runs, [(self._runs[-1][0], [])]
        for kind, pieces in runs:
            self.characters += sum(map(len, pieces))
            text, self._open_pair = self._open_pair + "".join(pieces), ""
            if pieces is runs[-1][1] and not final:
                text, self._open_pair = split_open_pair(text)
            if text:
                self._listener.text(kind, mend(text))


def _as_delta(message: dict[str, Any] | None) -> dict[str, Any] | None:
    """A server that does not stream sends the whole message, and does not number its calls."""
    if message and message.get("tool_calls"):
        message["tool_calls"] = [call | {"index": index} for index, call in enumerate(message["tool_calls"])]
    return message


def _quote(data: bytes) -> str:
    return excerpt(data[:4096].decode(errors="replace"))
