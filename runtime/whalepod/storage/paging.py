"""The rule that cuts a conversation into pages, from its end."""

from collections.abc import Callable

from attrs import evolve

from whalepod_actors.ports.store import Store
from whalepod_protocol.codec import encode
from whalepod_protocol.history import PAGE_BYTES, PAGE_MESSAGES, Conversation, Message, Page

from .conversations import copy_of


def page_of(conversation: Conversation, before: int | None) -> Page:
    """The whole turns that fit a page and end at that index, or at the end. It is a copy."""
    return page_from(conversation, len(conversation.messages), conversation.messages.__getitem__, before)


def page_from(header: Conversation, count: int, read: Callable[[int], Message], before: int | None) -> Page:
    """The same, for `count` messages that are read only as they are needed."""
    start = end = count if before is None else max(0, min(before, count))
    newest_first: list[Message] = []
    size = 0
    for index in reversed(range(end)):
        message = read(index).without_transcripts()
        newest_first.append(message)
        size += len(encode(message))
        if start < end and (size > PAGE_BYTES or len(newest_first) > PAGE_MESSAGES):
            break
        if message.role == "user" or index == 0:
            start = index
    return Page(copy_of(evolve(header, messages=newest_first[: end - start][::-1])), start)


async def all_pages(store: Store, conversation_id: str) -> Conversation:
    """It needs no claim, and has no transcripts."""
    pages = [await store.page(conversation_id, None)]
    while pages[-1].start > 0:
        pages.append(await store.page(conversation_id, pages[-1].start))
    messages = [message for page in reversed(pages) for message in page.conversation.messages]
    return evolve(pages[0].conversation, messages=messages)
