"""A host's prompt, on its way into a conversation's queue."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.rules.seen import Seen
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.history import Prompt
from whalepod_protocol.settings import Choices
from whalepod_protocol.transcript import Attachment

from ..storage.attachments import is_private
from ..storage.attachments.sending import locate, read_to_attach
from ..workspace.roots import Roots
from .core import Core, now

_STAND_INS: Mapping[str, str] = {"continue": "Continue", "compact": "Compact the context"}


def new_prompt(text: str, request_id: str | None = None, **fields: Any) -> Prompt:
    text = text or _STAND_INS.get(fields.get("task", ""), "")
    prompt = Prompt(request_id or str(uuid4()), text, now(), **fields)
    if any(limit is not None and not limit > 0 for limit in (prompt.timeout_seconds, prompt.budget_usd)):
        raise InvalidInput("A turn's timeout and budget must be above zero.")
    if prompt.max_rounds is not None and not 0 < prompt.max_rounds < 2**31:
        raise InvalidInput("A turn's limit on rounds must be from 1 to 2,147,483,647.")
    return prompt


def read_as_worked_on(roots: Roots, path: Path) -> tuple[str, bytes | None]:
    """An isolated conversation is given its own version of a workspace's file, if it has one."""
    own = roots.own_version(Path(os.path.realpath(path.expanduser())))
    return read_to_attach(roots, own if roots.shown(own) else path)


async def submit(
    core: Core, conversation_id: str, prompt: Prompt, seen: Seen | None = None, choices: Choices | None = None
) -> int:
    """Queue a prompt, and give its place."""
    private = core.store.is_private(conversation_id)
    if private and any(each.kind == "image" and not is_private(each.id) for each in prompt.attachments):
        raise InvalidInput(
            "That image was stored when it was attached. Attach it again in this private chat."
        ).coded("image_not_private")
    if any(each.kind == "path" for each in prompt.attachments):
        roots = await core.roots_of(conversation_id)
        located = [await _located(core, roots, each, private) for each in prompt.attachments]
        prompt = evolve(prompt, attachments=tuple(located))
    await core.attachments.use(conversation_id, prompt.attachments)
    core.tracing.note_sender(conversation_id, prompt.client_request_id)
    return await core.supervisor.request(conversation_id, m.Send(prompt, seen, choices))


async def _located(core: Core, roots: Roots, attachment: Attachment, private: bool) -> Attachment:
    if attachment.kind != "path":
        return attachment
    attachment, image = await trio.to_thread.run_sync(locate, roots, attachment)
    if attachment.text:
        # It is stored with the prompt, and the user never approved this file's secrets.
        mask = core.masker(roots)
        await mask.catch_up()
        return evolve(attachment, text=await trio.to_thread.run_sync(mask, attachment.text))
    if image is None:
        return attachment
    return await core.attachments.add(attachment.name, image, private=private)
