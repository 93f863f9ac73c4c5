"""A conversation's state, as the views that clients are given."""

from whalepod_protocol.copies import detached
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation
from whalepod_protocol.status import Activity, Drafts, LiveGeneration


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


def drafts_of(conversation: Conversation) -> list[Drafts]:
    held = [prompt for prompt in conversation.queue if prompt.held]
    return [Drafts(conversation.id, held)] if held else []


def activity_of(state: State) -> Activity | None:
    match state.status if state.running else state.conversation.status:
        case "queued" | "running" | "waiting_lock" | "waiting_user" as status:
            generation_id = state.running.generation_id if state.running else None
            holder = state.phase.holder if state.phase else None
            return Activity(state.conversation.id, state.conversation.title, status, generation_id, holder)
        case _:
            return None
