"""Listing what a conversation has changed, and undoing it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePath
from posixpath import normpath

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.ports.workspace import UndoRequest
from whalepod_protocol.errors import NotFound, WhalepodError
from whalepod_protocol.history import Message
from whalepod_protocol.review import NetChange
from whalepod_protocol.workspace import UndoReport

from ..masking.masker import Masker
from .core import Core
from .views import current_page


def as_shown(paths: Collection[str] | None) -> list[str] | None:
    return None if paths is None else [f"./{normpath(PurePath(path).as_posix())}" for path in paths]


async def answers_of(core: Core, conversation_id: str, generation_id: str | None) -> list[Message]:
    """That turn's, or else all, oldest first. Those that a retry dropped count, as their changes stay."""
    answers: list[Message] = []
    before = None
    while before != 0 and not (generation_id and answers):
        page = await current_page(core, conversation_id, before)
        conversation, before = page.conversation, page.start
        answers[:0] = _answers_in(conversation.messages, generation_id)
    if not (generation_id and answers):
        answers[:0] = _answers_in(await core.trash.dropped_changes(conversation), generation_id)
    if generation_id is not None and not answers:
        raise NotFound("This conversation has no such turn.")
    return sorted(answers, key=lambda answer: answer.created_at)


def _answers_in(messages: list[Message], generation_id: str | None) -> list[Message]:
    return [
        each for each in messages if each.role == "assistant" and generation_id in (None, each.generation_id)
    ]


def turns_with_changes(messages: list[Message]) -> list[str]:
    return [each.generation_id for each in messages if any(call.changes for call in each.tool_calls)]


async def net_changes(
    core: Core, conversation_id: str, answers: list[Message], paths: Collection[str] | None, *, diffs: bool
) -> list[NetChange]:
    roots, only = await core.roots_of(conversation_id), set(as_shown(paths) or ())
    recorded = [
        (change, answer.undone)
        for answer in answers
        for call in answer.tool_calls
        for change in call.changes
        if paths is None or change.path in only
    ]
    changes = await core.undo.changes(roots, turns_with_changes(answers), recorded, diffs=diffs)
    if not diffs:
        return changes
    mask = core.masker(roots)
    await mask.catch_up()
    return await trio.to_thread.run_sync(lambda: [_masked(change, mask) for change in changes])


def _masked(change: NetChange, mask: Masker) -> NetChange:
    return evolve(change, lines=change.lines and change.lines.with_texts(mask.pieces(change.lines.texts)))


async def undo(core: Core, conversation_id: str, request: UndoRequest) -> UndoReport:
    report, events = await core.supervisor.request(conversation_id, m.Undo(request))
    for event in events:
        for other in await core.undo.conversations_with(event.generation_id) - {conversation_id}:
            # It may be gone, or at work in another process. Its list of changes is right all the same.
            with suppress(WhalepodError):
                await core.supervisor.request(other, m.UndoneElsewhere(evolve(event, conversation_id=other)))
    return report
