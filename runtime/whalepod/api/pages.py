"""Reading a conversation by pages: from its actor while that is awake, and otherwise from the store."""

from whalepod_actors import messages as m
from whalepod_protocol.history import Conversation, Page

from ..storage.paging import page_of
from .core import Core


async def current_page(core: Core, conversation_id: str, before: int | None) -> Page:
    """As of the instant that this returns, so events go on from it."""
    while True:
        if core.supervisor.is_shelved(conversation_id):
            await core.supervisor.request(conversation_id, m.Recover())
        elif state := core.supervisor.state_of(conversation_id):
            return page_of(state.conversation, before)
        elif stored := await _stored_page(core, conversation_id, before):
            return stored


async def _stored_page(core: Core, conversation_id: str, before: int | None) -> Page | None:
    """None if the conversation stirred during the read, which may then be behind the events."""
    stirred: set[str] = set()
    with core.events.listening(lambda event: stirred.add(event.conversation_id)):
        page = await core.store.page(conversation_id, before)
    return None if conversation_id in stirred or core.supervisor.state_of(conversation_id) else page


async def all_stored_pages(core: Core, conversation_id: str) -> Conversation:
    page = await core.store.page(conversation_id, None)
    conversation = page.conversation
    while page.start:
        page = await core.store.page(conversation_id, page.start)
        conversation.messages[:0] = page.conversation.messages
    return conversation
