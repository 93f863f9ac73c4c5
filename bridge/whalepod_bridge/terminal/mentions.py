"""Paths in a prompt: completing them, and attaching those that follow an `@`."""

import asyncio
import re
from contextlib import suppress

from whalepod import Attachment, ToolError, aio
from whalepod.ports import Roots

from ..text import harmless
from .frame import Row

_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
_BEING_TYPED = re.compile(r"(?<!\S)(@|(?=\./))(\S*)\Z")
_MOST_MENTIONS = 50


async def complete_path(chat: aio.Chat, before_cursor: str) -> tuple[str, list[Row]]:
    if not (typed := _BEING_TYPED.search(before_cursor[-1000:])):
        return "", []
    paths = await chat.complete_path(typed[2])
    rows = [Row(typed[1] + (f'"{path}"' if " " in path else path), harmless(path)) for path in paths]
    return typed[0], rows


async def mentioned(chat: aio.Chat, text: str) -> list[Attachment]:
    """Only what is in the workspace, since pasted text may name any file."""
    names = [quoted or bare for quoted, bare in _MENTION.findall(text)]
    return await asyncio.to_thread(_existing, await chat.roots(), names) if names else []


def _existing(roots: Roots, names: list[str]) -> list[Attachment]:
    found = {}
    for name in list(dict.fromkeys(names))[:_MOST_MENTIONS]:
        for spelling in name, name.rstrip(".,;:!?)'"):
            with suppress(ToolError, OSError, ValueError):
                if spelling and (place := roots.resolve(spelling)).path.exists():
                    found[place.shown] = Attachment("path", place.shown)
                    break
    return list(found.values())
