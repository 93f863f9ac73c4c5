"""A conversation as clients are shown it: from its actor while that is awake, or else from the store."""

from typing import NamedTuple

from attrs import evolve

from whalepod_actors import messages as m
from whalepod_protocol.copies import detached
from whalepod_protocol.events import MergeProgress, PhaseChanged
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation, Page
from whalepod_protocol.settings import Mode
from whalepod_protocol.status import Activity, LiveGeneration

from ..storage.paging import page_of
from .core import Core


class View(NamedTuple):
    """A page of a conversation at one instant. Events that follow apply to it with no gap and no repeat."""

    conversation: Conversation
    start: int
    phase: PhaseChanged | None = None
    saved: bool = True
    withheld_mode: Mode | None = None
    """Its own mode, if that is not in force: it is wider than this runtime's, and was chosen in another."""
    merging: MergeProgress | None = None


async def view_of(core: Core, conversation_id: str, before: int | None) -> View:
    await core.recover(only=conversation_id)
    page, supervisor = await current_page(core, conversation_id, before), core.supervisor
    own, choices = page.conversation.choices, supervisor.choices_of(page.conversation)
    withheld = own.mode if own.mode != choices.mode else None
    state, saved = supervisor.state_of(conversation_id), supervisor.is_saved(conversation_id)
    phase, merging = (state.phase, state.merging) if state else (None, None)
    return View(evolve(page.conversation, choices=choices), page.start, phase, saved, withheld, merging)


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


def live_generation(state: State) -> LiveGeneration:
    conversation = state.conversation
    prompt, answer = detached((conversation.messages[-2], state.answer.without_transcripts()))
    return LiveGeneration(
        conversation.id,
        answer.generation_id,
        prompt.client_request_id,
        prompt,
        answer,
        state.phase,
        list(conversation.queue),
    )


def activity_of(state: State) -> Activity | None:
    match state.status if state.running else state.conversation.status:
        case "queued" | "running" | "waiting_lock" | "waiting_user" as status:
            generation_id = state.running.generation_id if state.running else None
            holder = state.phase.holder if state.phase else None
            return Activity(state.conversation.id, state.conversation.title, status, generation_id, holder)
        case _:
            return None
