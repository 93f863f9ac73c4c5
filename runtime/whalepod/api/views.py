"""A conversation's state, as the views that clients are given."""

from attrs import evolve

from whalepod_protocol.copies import detached
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation
from whalepod_protocol.status import Activity, Drafts, LiveGeneration


def live_generation(state: State) -> LiveGeneration:
    conversation = state.conversation
    prompt, answer = detached((conversation.messages[-2], evolve(state.answer, transcript=[])))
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
    conversation, phase = state.conversation, state.phase
    if state.running is None:
        waiting = any(not prompt.held for prompt in conversation.queue)
        return Activity(conversation.id, conversation.title, "queued") if waiting else None
    if phase is not None and (phase.phase == "waiting_lock" or phase.phase == "waiting_user"):
        return Activity(conversation.id, conversation.title, phase.phase, phase.generation_id, phase.holder)
    return Activity(conversation.id, conversation.title, "running", state.running.generation_id)
