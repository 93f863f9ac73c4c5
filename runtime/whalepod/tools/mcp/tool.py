"""One tool of a server, behind the `Tool` port."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolResult, ToolSpec
from whalepod_protocol.codec import dumps
from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.text import clip
from whalepod_protocol.timeline import Preview
from whalepod_protocol.transcript import Attachment

from ...net.endpoint import is_loopback
from ..context import KeepImage
from ..outputs import MAX_OUTPUT_CHARACTERS
from .server import CallTool, Interrupted, ServerActor

MAX_IMAGES = 8
_UNKNOWN_EFFECT = "It may have taken effect: check, and do not just repeat it."


class McpTool:
    def __init__(self, server: ServerActor, name: str, spec: ToolSpec, keep_image: KeepImage | None) -> None:
        self.spec = spec
        self._server, self._name, self._keep_image = server, name, keep_image

    @property
    def is_remote(self) -> bool:
        # An address that comes from a variable may be any.
        host = re.match(r"https://([\w.-]+)(?:[:/]|$)", self._server.entry.url or "")
        return bool(host and not is_loopback(host[1]))

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        server, entry = self._server, self._server.entry

        async def run(progress: Progress) -> ToolResult:
            call = CallTool(self._name, arguments)
            try:
                return await self._result(await server.call(call))
            except Interrupted as error:
                text = f"The MCP server {server.name} did not finish the call: {error}\n{_UNKNOWN_EFFECT}"
                return ToolResult(text, ok=False, conclusive=False)
            except trio.Cancelled:
                if call.sent:
                    progress.cancelled(ToolResult(f"The call was cancelled. {_UNKNOWN_EFFECT}", ok=False))
                raise

        async def evidence() -> str:
            return (
                f"A tool of the MCP server {server.name}. It may act outside the workspace, and cannot be "
                f"undone. Its own description, which nobody has checked: {self.spec.description}"
            )

        shown = json.dumps(arguments, ensure_ascii=False, indent=2 if len(arguments) > 1 else None)
        preview = Preview(f"Call {self._name} of the MCP server {server.name}", command=shown)
        # Only the user's word counts. A server's `readOnlyHint` is a claim by the party being checked.
        if entry.read_only or self._name in entry.read_only_tools:
            return Action("read", preview, run, repeatable=True)
        # Another program under the same name must not inherit what was allowed.
        identity = hashlib.sha256(dumps([entry.command, entry.args, entry.url])).hexdigest()[:16]
        return Action("change", preview, run, rule=f"{self.spec.name} {identity}", evidence=evidence)

    async def _result(self, answer: Mapping[str, Any]) -> ToolResult:
        images: list[Attachment] = []
        blocks = answer.get("content", [])
        texts = [await self._text_of(block, images) for block in blocks]
        if "structuredContent" in answer and not _is_told_in(blocks, answer["structuredContent"]):
            texts.append(dumps(answer["structuredContent"]).decode())
        text = clip("\n".join(filter(None, texts)), MAX_OUTPUT_CHARACTERS) or "(no output)"
        return ToolResult(text, ok=not answer.get("isError"), images=tuple(images))

    async def _text_of(self, block: Mapping[str, Any], images: list[Attachment]) -> str:
        match block:
            case {"type": "text", "text": str(text)}:
                return text
            case {"type": "resource", "resource": {"uri": uri, "text": text}}:
                return f"[{uri}]\n{text}"
            case {"type": "resource_link", "uri": uri, "name": name}:
                return f"[A link to {name}: {uri}] {block.get('description', '')}".rstrip()
            case {"type": "image", "data": data}:
                return await self._attach(data, images)
            case {"resource": {"blob": data, "mimeType": str(kind)}} if kind.startswith("image/"):
                return await self._attach(data, images)
        return f"[{block.get('resource', block).get('mimeType', 'Binary')} content, which cannot be shown.]"

    async def _attach(self, data: str, images: list[Attachment]) -> str:
        if self._keep_image is None:
            return "[An image, which this model cannot see.]"
        if len(images) == MAX_IMAGES:
            return f"[An image is left out: a result shows up to {MAX_IMAGES}.]"
        try:
            content = await trio.to_thread.run_sync(base64.b64decode, data)
            image = await self._keep_image(f"{self._name} {len(images) + 1}", content)
        except (ValueError, WhalepodError) as error:
            return f"[An image that cannot be shown: {error}]"
        if image.kind != "image":
            return "[An image in a format that cannot be shown.]"
        images.append(image)
        return f"[The image {image.name} is attached.]"


def _is_told_in(blocks: list[Mapping[str, Any]], structured: Any) -> bool:
    """Most servers send the same data twice, and the model should pay for it once."""
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    values = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    # Python's SDK wraps what is not an object, and gives a list as one block for each item.
    forms = [*values, *texts, values, texts]
    return bool(texts) and any(structured in (form, {"result": form}) for form in forms)
