"""From a prompt's content blocks to a text and its attachments."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import trio

from whalepod import Attachment, Chat, InvalidInput
from whalepod.ports import Roots

from . import shapes

_LINE_RANGE = re.compile(r"L(\d{1,9})(?:[:-]L?(\d{1,9}))?")


async def read_prompt(
    blocks: Sequence[shapes.Block], chat: Chat, roots: Roots
) -> tuple[str, list[Attachment]]:
    """An editor cuts its user's sentence at each mention, so each one leaves its name in the text."""
    words: list[str] = []
    attachments: list[Attachment] = []
    for block in blocks:
        match block:
            case shapes.TextBlock(text):
                piece = text
            case shapes.ImageBlock(data):
                attachments.append(await chat.attach(f"image {len(attachments) + 1}", await _decoded(data)))
                piece = f"[{attachments[-1].name}]"
            case shapes.LinkBlock(uri):
                # What lies outside the workspace is only named: a link is no licence to read it.
                piece, inside = await trio.to_thread.run_sync(_locate, uri, roots)
                attachments += [inside] if inside else []
            case shapes.ResourceBlock(shapes.Resource(uri, content, blob)):
                piece, _ = await trio.to_thread.run_sync(_locate, uri, roots)
                if raw := content.encode() if content else await _decoded(blob or ""):
                    attachments.append(await chat.attach(piece, raw))
        if words and piece[:1].strip() and words[-1][-1:].strip():
            words.append(" ")
        words.append(piece)
    return "".join(words), attachments


def _locate(uri: str, roots: Roots) -> tuple[str, Attachment | None]:
    """A name for it, and its handle if it is in the workspace."""
    from urllib.request import url2pathname

    try:
        parts = urlsplit(uri)
        is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
        path = Path(url2pathname(parts.path)).resolve() if is_local else None
    except (ValueError, OSError, RuntimeError):
        raise InvalidInput(f"{uri!r:.200} is not a valid address.") from None
    if not (shown := path and roots.shown(roots.own_version(path))):
        return unquote(uri) if path else uri, None
    if lines := _LINE_RANGE.fullmatch(parts.fragment):
        first, last = int(lines[1]), int(lines[2] or lines[1])
        return f"{shown}:{first}-{last}", Attachment("path", shown, start_line=first, end_line=last)
    return shown, Attachment("path", shown)


async def _decoded(data: str) -> bytes:
    try:
        return await trio.to_thread.run_sync(base64.b64decode, data)
    except ValueError:
        raise InvalidInput("An image or a resource in the prompt is not valid base64.") from None
