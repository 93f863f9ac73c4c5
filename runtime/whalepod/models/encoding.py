"""A request's body. Each entry is encoded once, and each round sends those bytes again."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from whalepod_actors.ports.model import ModelRequest
from whalepod_actors.ports.tools import ToolSpec
from whalepod_protocol.codec import dumps
from whalepod_protocol.text import paragraphs
from whalepod_protocol.transcript import Attachment, Call, Entry
from whalepod_protocol.usage import ModelInfo

from ..net.endpoint import Endpoint
from ..storage.attachments import Attachments
from ..text.delimit import delimit, quote
from .calls import is_json_object
from .details import blocks_for
from .endpoint import is_deepseek
from .entries import with_fields

Part = dict[str, Any]

_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_LONGEST_NAME = 128


class Dialect(NamedTuple):
    """All that a message's encoding depends on."""

    endpoint: Endpoint
    native: bool
    """Whether the server has DeepSeek's own fields."""
    vision: bool
    reasoning_field: str
    model: str


def is_native(endpoint: Endpoint, model: str) -> bool:
    """A gateway in front of DeepSeek keeps its names. Others write `deepseek/…` or `deepseek-r1:8b`."""
    return is_deepseek(endpoint) or re.fullmatch(r"deepseek-[a-z0-9.-]+", model) is not None


class _Encoded(NamedTuple):
    message: bytes
    """With the comma before it."""
    images_after: bytes = b""
    """Only DeepSeek takes images in a tool's result. Elsewhere they follow the round's last result."""


class Encoder:
    def __init__(self, dialect: Dialect, attachments: Attachments) -> None:
        self.dialect, self._attachments = dialect, attachments
        self._encoded: WeakKeyDictionary[Entry, _Encoded] = WeakKeyDictionary()

    def images_needed(self, entries: Sequence[Entry]) -> list[Attachment]:
        """Those that `body` needs a part for."""
        fresh = [entry for entry in entries if entry.attachments and entry not in self._encoded]
        return [image for entry in fresh for image in images_of(entry)] if self.dialect.vision else []

    def forget_images(self, entries: Sequence[Entry]) -> None:
        for entry in filter(images_of, entries):
            self._encoded.pop(entry, None)

    def body(self, request: ModelRequest, model: ModelInfo, images: Mapping[str, Part | None]) -> list[bytes]:
        messages = [_item({"role": "system", "content": request.system})] if request.system else []
        held: list[bytes] = []
        for entry in request.entries:
            if (encoded := self._encoded.get(entry)) is None:
                encoded = self._encoded[entry] = self._encode(entry, images)
            if held and entry.role != "tool":
                messages += held
                held = []
            messages.append(encoded.message)
            if encoded.images_after:
                held.append(encoded.images_after)
        messages += held
        messages[:1] = [first.removeprefix(b",") for first in messages[:1]]
        options = self._options(request, min(request.max_output, model.max_output))
        return [dumps(with_fields(options, model, request.effort))[:-1], b',"messages":[', *messages, b"]}"]

    def _options(self, request: ModelRequest, max_tokens: int) -> dict[str, Any]:
        options: dict[str, Any] = {"model": request.model, "stream": True, "max_tokens": max_tokens}
        if not is_deepseek(self.dialect.endpoint):
            options["stream_options"] = {"include_usage": True}
        if self.dialect.native:
            options["thinking"] = {"type": "disabled" if request.effort == "none" else "enabled"}
            if request.effort != "none":
                options["reasoning_effort"] = request.effort
        if request.json:
            options["response_format"] = {"type": "json_object"}
        if request.tools:
            options["tools"] = [_tool(spec) for spec in request.tools]
        return options

    def _encode(self, entry: Entry, images: Mapping[str, Part | None]) -> _Encoded:
        message: dict[str, Any] = {"role": entry.role, "content": entry.content}
        if entry.role == "assistant":
            message[self.dialect.reasoning_field] = entry.reasoning
            if blocks := blocks_for(entry.reasoning_details, self.dialect.endpoint, self.dialect.model):
                message["reasoning_details"] = blocks
            if entry.calls:
                message["tool_calls"] = [self._call(call) for call in entry.calls]
            elif not self.dialect.native and not entry.content.strip():
                message["content"] = "[Stopped before answering.]"  # Strict servers refuse an empty message.
            return _Encoded(_item(message))
        if entry.role == "tool":
            message["tool_call_id"] = entry.call_id
        notes = [self._note(each, images) for each in entry.attachments]
        message["content"] = text = paragraphs(entry.content, *notes)
        if parts := [part for image in images_of(entry) if (part := images.get(image.id))]:
            if entry.role == "tool" and not self.dialect.native:
                lead = {"type": "text", "text": f"<note>Images from tool call {entry.call_id}:</note>"}
                return _Encoded(_item(message), _item({"role": "user", "content": [lead, *parts]}))
            message["content"] = [{"type": "text", "text": text}, *parts]
        return _Encoded(_item(message))

    def _call(self, call: Call) -> dict[str, Any]:
        # Many servers check past calls, and would refuse the conversation for good over a broken one.
        name = _NOT_IN_A_NAME.sub("_", call.name)[:_LONGEST_NAME] or "unnamed"
        accepted = is_deepseek(self.dialect.endpoint) or is_json_object(call.arguments)
        function = {"name": name, "arguments": call.arguments if accepted else "{}"}
        return {"id": call.id, "type": "function", "function": function}

    def _note(self, attachment: Attachment, images: Mapping[str, Part | None]) -> str:
        if attachment.kind == "path":
            return ""  # It came with the prompt's context.
        name = quote(attachment.name)
        if attachment.kind == "snapshot":
            if (text := self._attachments.snapshot(attachment.id)) is not None:
                return delimit(f"attached file {attachment.name}", text)
        elif images.get(attachment.id):
            return f"<note>Image: {name}</note>"
        elif not self.dialect.vision:
            return (
                f"<note>Image: {name}. You cannot see it; analyze_images can, if you have that tool.</note>"
            )
        return (
            f"<note>{name} was attached here, but is no longer available. Ask for it if you need it.</note>"
        )


def images_of(entry: Entry) -> list[Attachment]:
    return [each for each in entry.attachments if each.kind == "image"]


def _item(message: dict[str, Any]) -> bytes:
    return b"," + dumps(message)


def _tool(spec: ToolSpec) -> dict[str, Any]:
    function = {"name": spec.name, "description": spec.description, "parameters": dict(spec.parameters)}
    return {"type": "function", "function": function}
