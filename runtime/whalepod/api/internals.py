"""What Whalepod's own front ends use beside the documented API. It may change in any release."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, Literal, TypeVar
from uuid import UUID, uuid4

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.rules.seen import Seen
from whalepod_actors.supervisor import Supervisor
from whalepod_protocol.codec import dumps
from whalepod_protocol.errors import Closed, InvalidInput, WhalepodError
from whalepod_protocol.events import Event, GenerationAccepted
from whalepod_protocol.history import Conversation, Prompt
from whalepod_protocol.settings import Choices
from whalepod_protocol.status import Drafts
from whalepod_protocol.transcript import Attachment
from whalepod_protocol.workspace import Binding

from ..storage.attachments import is_private
from ..storage.attachments.sending import locate
from ..workspace.roots import Roots
from . import views
from .adapters import Adapters
from .feed import Feed
from .privacy import StoreWithPrivacy
from .trash import TrashKeeper
from .turn import OpenTurns

T = TypeVar("T")

REMEMBERED_REQUESTS = 10_000
_STAND_INS: Mapping[str, str] = {"continue": "Continue", "compact": "Compact the context"}


def now() -> int:
    """Epoch milliseconds."""
    return time.time_ns() // 1_000_000


class Internals:
    def __init__(
        self, supervisor: Supervisor, parts: Adapters, store: StoreWithPrivacy, turns: OpenTurns
    ) -> None:
        self.supervisor, self.parts, self.store, self.turns = supervisor, parts, store, turns
        self.changes: Feed[Literal["settings", "jobs"]] = Feed()
        self.trash = TrashKeeper(store, parts, now)
        self.own_turns: dict[str, None] = {}
        """The ids of the latest generations that this runtime ran."""
        self._started_by: dict[str, str] = {}
        self._stopped = trio.Event()
        self._token = trio.lowlevel.current_trio_token()

    async def supervise(self) -> None:
        try:
            await self.supervisor.run()
        finally:
            self._stopped.set()

    async def shut_down(self) -> None:
        """Interrupt every turn, and wait until its outcome is stored and published."""
        self.supervisor.tell(m.Shutdown())
        await self._stopped.wait()

    def require_open(self) -> None:
        if not self.supervisor.alive:
            raise Closed("The runtime is closed.")
        if not trio.lowlevel.in_trio_run() or trio.lowlevel.current_trio_token() is not self._token:
            raise InvalidInput(
                "This runtime belongs to the trio run that opened it. From a thread, use `trio.from_thread`."
            )

    def hear(self, event: Event) -> None:
        if isinstance(event, GenerationAccepted):
            _remember(self.own_turns, event.generation_id, None)
        self.turns.hear(event)

    def announce_settings(self) -> None:
        self.changes.publish("settings")

    def window_of(self, conversation: Conversation) -> int:
        return self.supervisor.window_of(conversation)

    # Prompts

    def prompt(self, text: str, request_id: str | None = None, **fields: Any) -> Prompt:
        text = text or _STAND_INS.get(fields.get("task", ""), "")
        return Prompt(request_id or str(uuid4()), text, now(), **fields)

    async def submit(self, conversation_id: str, prompt: Prompt, seen: Seen | None = None) -> int:
        """Queue a prompt and give its place, for one who follows `runtime.events` and needs no `Turn`."""
        if self.store.is_private(conversation_id) and any(
            each.kind == "image" and not is_private(each.id) for each in prompt.attachments
        ):
            raise InvalidInput(
                "That image was stored when it was attached. Attach it again in this private chat."
            )
        if any(each.kind == "path" for each in prompt.attachments):
            roots = await self.roots_of(conversation_id)
            located = [await self._located(conversation_id, roots, each) for each in prompt.attachments]
            prompt = evolve(prompt, attachments=tuple(located))
        await self.parts.attachments.use(conversation_id, prompt.attachments)
        return await self.supervisor.request(conversation_id, m.Send(prompt, seen))

    async def _located(self, conversation_id: str, roots: Roots, attachment: Attachment) -> Attachment:
        if attachment.kind != "path":
            return attachment
        attachment, image = await trio.to_thread.run_sync(locate, roots, attachment)
        if attachment.text:
            # It is stored with the prompt, and the user never approved this file's secrets.
            mask = self.parts.secrets.masker(roots.folders.values())
            await mask.catch_up()
            return evolve(attachment, text=await trio.to_thread.run_sync(mask, attachment.text))
        if image is None:
            return attachment
        private = self.store.is_private(conversation_id)
        return await self.parts.attachments.add(attachment.name, image, private=private)

    async def hold_queued(self, conversation_id: str, request_ids: Iterable[str], held: bool) -> None:
        await self.supervisor.request(conversation_id, m.HoldQueued(frozenset(request_ids), held))

    # Conversations

    async def roots_of(self, conversation_id: str) -> Roots:
        """The folders that it is bound to, which need not be the runtime's."""
        if state := self.supervisor.state_of(conversation_id):
            conversation = state.conversation
        else:
            conversation = (await self.store.page(conversation_id, None)).conversation
        return await trio.to_thread.run_sync(Roots.capture, conversation.workspace_binding, self.parts.home)

    def create(self, binding: Binding, private: bool, choices: Choices) -> str:
        conversation = self._blank(str(uuid4()), binding, private, choices)
        self.store.create(conversation)
        if choices.mode:
            self.supervisor.note_mode_chosen(conversation.id)
        return conversation.id

    def conversation_started_by(self, request_id: str, text: str, binding: Binding) -> str:
        """A new conversation, or the one that this request has started before, in whichever runtime."""
        if request_id not in self._started_by:
            # The request names it, so no table is needed that a crash could lose. The text and the workspace
            # count too, since a script may number its requests from 1 at each run.
            digest = sha256(dumps([request_id, text, binding.uri])).digest()
            conversation_id = str(UUID(bytes=digest[:16], version=4))
            self.store.create_if_missing(self._blank(conversation_id, binding, False, Choices()))
            _remember(self._started_by, request_id, conversation_id)
        return self._started_by[request_id]

    def _blank(self, conversation_id: str, binding: Binding, private: bool, choices: Choices) -> Conversation:
        at, model = now(), choices.model or self.supervisor.settings.model
        return Conversation(
            conversation_id, "", at, at, model, binding.uri, binding, choices=choices, private=private
        )

    async def adopt(self, conversation: Conversation) -> None:
        """Store a conversation that was made elsewhere, such as a fork."""
        self.store.create(conversation)
        self.supervisor.note_mode_chosen(conversation.id)
        await self.parts.keep_images_of(conversation)
        async with self.store.claim(conversation.id) as claim:
            await claim.settle(claim.conversation, 0)

    async def recover(self, only: str | None = None) -> list[Drafts]:
        """Put in order what crashed runtimes left, and give the prompts that are held back."""
        drafts = []
        for conversation_id in await self.store.unsettled():
            if only in (None, conversation_id):
                # It is alive elsewhere, or unreadable, which the history list reports.
                with suppress(WhalepodError):
                    conversation = await self.supervisor.request(conversation_id, m.Recover())
                    drafts += views.drafts_of(conversation)
                    for first in conversation.messages[:1] or conversation.queue[:1]:
                        _remember(self._started_by, first.client_request_id, conversation_id)
        return drafts


def _remember(latest: dict[str, T], key: str, value: T) -> None:
    latest[key] = value
    if len(latest) > REMEMBERED_REQUESTS:
        del latest[next(iter(latest))]
