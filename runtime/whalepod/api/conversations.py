"""What is done to a conversation as a whole: forking, exporting, deleting and restoring it."""

from contextlib import suppress
from typing import Literal

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.rules.turns import as_new
from whalepod_protocol.errors import Busy, StorageError
from whalepod_protocol.history import Conversation

from ..storage.conversations import images_of, numbered
from ..storage.paging import all_pages
from ..workspace.binding import folders_of
from .changes import turns_with_changes
from .core import Core, now

MAX_TITLE_LENGTH = 4096


async def fork(core: Core, conversation_id: str, before: str | None) -> Conversation:
    at, original = now(), await core.supervisor.request(conversation_id, m.Copy(before))
    copy = evolve(as_new(original), created_at=at, updated_at=at)
    copy.choices = core.supervisor.choices_of(original)
    if original.title:
        taken = {each.title for each in (await core.store.listing()).summaries}
        copy.title = numbered(original.title, taken, MAX_TITLE_LENGTH)
    await core.undo.share(turns_with_changes(copy.messages), [conversation_id, copy.id])
    if copy.checkout:
        await core.checkouts.fork(conversation_id, copy.working_binding)
    core.setups.give(copy.id, core.setups.of(conversation_id))
    core.store.create(copy)
    core.supervisor.note_mode_chosen(copy.id)
    await core.attachments.use(copy.id, images_of(copy))
    async with core.store.claim(copy.id) as claim:
        await claim.settle(claim.conversation, 0)
    if copy.checkout:
        await core.supervisor.request(copy.id, m.MeasureCheckout(copy.id))
    return copy


async def export(core: Core, conversation_id: str, format: Literal["markdown", "json"]) -> tuple[str, str]:
    from ..storage.export import export

    try:
        conversation = await core.supervisor.request(conversation_id, m.Copy(with_running=True))
    except Busy:
        conversation = await all_pages(core.store, conversation_id)
    mask = core.secrets.masker(folders_of(conversation.workspace_binding))
    await mask.catch_up()
    return await trio.to_thread.run_sync(export, conversation, format, lambda text: mask(core.pasted(text)))


async def delete(core: Core, conversation_id: str) -> None:
    # The actor deletes it even if we stop waiting, and then its jobs must still end.
    with trio.CancelScope(shield=True):
        await core.supervisor.request(conversation_id, m.Delete())
        core.undo.forget(conversation_id)
        core.outputs.forget(conversation_id)
        core.setups.forget(conversation_id)
        await core.end_programs_of(conversation_id)
        with suppress(StorageError):  # It has been deleted all the same, and erasing it sees to its images.
            await core.deepseek.release_images(conversation_id)


async def restore(core: Core, conversation_id: str) -> None:
    await core.trash.restore(conversation_id)
    # A host's store may show a conversation only once it is back.
    restored = await core.supervisor.request(conversation_id, m.Copy())
    await core.attachments.use(conversation_id, images_of(restored))
