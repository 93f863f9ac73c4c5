"""Conversations by the start of their ids, as Git names commits."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from whalepod_protocol.errors import InvalidInput, NotFound
from whalepod_protocol.history import Summary

from ..text import one_line

if TYPE_CHECKING:
    from whalepod import Chat, Runtime, aio

SHORT_ID = 8
_WHOLE_ID = 36


def whole_id(given: str, summaries: Iterable[Summary]) -> str:
    """What matches none stays as it is, for the runtime to refuse."""
    matches = {each.id: each.title for each in summaries if given and each.id.startswith(given)}
    if len(matches) > 1 and given not in matches:
        some = "".join(f"\n  {key}  {one_line(title, 40)}" for key, title in list(matches.items())[:10])
        raise InvalidInput(f"{len(matches)} ids start with {given}. Give more of one:{some}")
    return next(iter(matches)) if len(matches) == 1 else given


async def stored_id(runtime: "Runtime | aio.Runtime", given: str) -> str:
    return given if len(given) == _WHOLE_ID else whole_id(given, (await runtime.history()).summaries)


async def stored_chat(runtime: "Runtime", given: str) -> "Chat":
    try:
        return await runtime.conversation(await stored_id(runtime, given))
    except NotFound:
        if given and any(entry.conversation.id.startswith(given) for entry in await runtime.trash()):
            raise NotFound(f"That conversation is in the trash. {how_to_restore(given)}") from None
        raise


def how_to_restore(conversation_id: str) -> str:
    return f"To take it back: whalepod history restore {conversation_id}"


async def trashed_id(runtime: "Runtime", given: str) -> str:
    return whole_id(given, (entry.conversation for entry in await runtime.trash()))
