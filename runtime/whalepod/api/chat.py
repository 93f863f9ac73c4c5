"""A conversation's handle in the Python API. The state is the actor's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import trio
from attrs import evolve

from whalepod_actors import messages as m
from whalepod_actors.kit import Ask
from whalepod_actors.rules import turns
from whalepod_actors.rules.allowing import listed
from whalepod_actors.rules.seen import Seen
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.events import PhaseChanged
from whalepod_protocol.history import Conversation, Message, Page
from whalepod_protocol.rules import Rule
from whalepod_protocol.settings import Choices
from whalepod_protocol.transcript import Attachment
from whalepod_protocol.workspace import UndoReport

from ..storage.paging import page_of
from ..workspace.binding import folders_of
from .arguments import guarded
from .internals import now
from .rules import rule_with_id
from .turn import Outcome, Turn

if TYPE_CHECKING:
    from .runtime import Runtime

T = TypeVar("T")

MAX_TITLE_LENGTH = 4096


class View(NamedTuple):
    """A page of a conversation at one instant. Events that follow apply to it with no gap and no repeat."""

    conversation: Conversation
    start: int
    phase: PhaseChanged | None = None
    saved: bool = True


class Chat:
    """A conversation. Its turns run one at a time, in the order sent."""

    def __init__(self, runtime: "Runtime", conversation_id: str) -> None:
        self.id = conversation_id
        self.internals = runtime.internals
        """Not part of the API."""
        self._runtime = runtime
        self._loaded: set[str] = set()
        """The turns that this handle was given, or could have been."""

    @property
    def private(self) -> bool:
        return self.internals.store.is_private(self.id)

    @guarded
    async def attach(self, name: str, data: bytes) -> Attachment:
        """Take in an image, or a snapshot of a text, to be sent with a prompt."""
        return await self.internals.parts.attachments.add(name, data, private=self.private)

    # Turns. Each returns once its prompt is stored. `request_id` names the prompt in the queue.

    @guarded
    async def send(
        self,
        text: str,
        *,
        attachments: Sequence[Attachment] = (),
        timeout: float | None = None,
        budget_usd: float | None = None,
    ) -> Turn:
        """Queue a turn. It fails once it has run for `timeout` seconds, or has spent `budget_usd`."""
        if any(limit is not None and not limit > 0 for limit in (timeout, budget_usd)):
            raise InvalidInput("A turn's timeout and budget must be above zero.")
        return await self._turn(
            text, attachments=tuple(attachments), timeout_seconds=timeout, budget_usd=budget_usd
        )

    async def run(
        self,
        text: str,
        *,
        attachments: Sequence[Attachment] = (),
        timeout: float | None = None,
        budget_usd: float | None = None,
    ) -> Outcome:
        """Send a prompt and wait for its outcome. Cancelling stops the turn, and waits until it has ended."""
        async with await self.send(
            text, attachments=attachments, timeout=timeout, budget_usd=budget_usd
        ) as turn:
            return await turn.wait()

    @guarded
    async def guide(self, generation_id: str, text: str) -> Turn:
        """Interrupt that turn, and go on under the guidance."""
        return await self._turn(text, task="guide", source_generation_id=generation_id)

    @guarded
    async def continue_turn(self, generation_id: str) -> Turn:
        """Go on with the last turn, which was stopped, interrupted or failed."""
        return await self._turn("", task="continue", source_generation_id=generation_id)

    @guarded
    async def retry(self, generation_id: str, text: str = "", *, seen: Sequence[str] | None = None) -> Turn:
        """Send that turn's prompt again, or `text`. As it starts, that turn and all after it go to the trash.

        Raises `Busy` if a later turn's id is not in `seen`. By default those count that this runtime ran,
        or that were there when this handle was opened or last viewed.
        """
        known = Seen(self.internals.own_turns, self._loaded) if seen is None else Seen(set(seen))
        return await self._turn(text, known, replacing=generation_id)

    @guarded
    async def compact(self) -> Turn:
        """Summarise the model's context now. What people see of the conversation stays whole."""
        return await self._turn("", task="compact")

    async def _turn(self, text: str, seen: Seen | None = None, **fields: Any) -> Turn:
        internals = self.internals
        prompt = internals.prompt(text, **fields)
        turn = Turn(self, prompt.client_request_id)
        internals.turns.add(turn)
        try:
            await internals.submit(self.id, prompt, seen)
        except BaseException as error:
            # The prompt may be in the mailbox already, and would run with no one holding its turn.
            if not isinstance(error, Exception):
                await turn._withdraw()
            internals.turns.discard(turn)
            raise
        return turn

    # A running turn, and the queue

    @guarded
    async def stop(self, generation_id: str) -> bool:
        """Stop that generation and hold the queue. False if it is not running."""
        return self.internals.supervisor.is_awake(self.id) and await self._ask(m.Stop(generation_id))

    @guarded
    async def decide(self, generation_id: str, tool_call_id: str, decision: m.Decision) -> None:
        await self._ask(m.Decide(generation_id, tool_call_id, decision))

    @guarded
    async def answer_spending_limit(self, generation_id: str, proceed: bool) -> None:
        await self._ask(m.AnswerSpending(generation_id, proceed))

    @guarded
    async def edit_queued(self, request_id: str, text: str | None) -> None:
        """None removes the prompt."""
        await self._ask(m.EditQueued(request_id, text))

    @guarded
    async def resume_queue(self) -> None:
        await self._ask(m.ResumeQueue())

    # Approval rules

    @guarded
    async def rules(self) -> list[Rule]:
        """What is always allowed here: this conversation's own rules, then its workspace's."""
        conversation = (await self.view(before=0)).conversation
        saved = await self.internals.parts.rules.saved(conversation.workspace_binding)
        return [*listed(conversation.allowed, "conversation"), *listed(saved, "workspace")]

    @guarded
    async def revoke_rule(self, rule_id: str) -> None:
        """Take one of `rules()` away, from the conversation and from its workspace."""
        conversation, store = (await self.view(before=0)).conversation, self.internals.parts.rules
        saved = await store.saved(conversation.workspace_binding)
        rule = rule_with_id(rule_id, [*conversation.allowed, *saved])
        if rule in conversation.allowed:
            await self._ask(m.Revoke(rule))
        if rule in saved:
            await store.revoke(conversation.workspace_binding, rule)

    # The conversation

    @guarded
    async def view(self, before: int | None = None) -> View:
        """The last page of messages, or the one before that index."""
        internals = self.internals
        await internals.recover(only=self.id)
        while (state := internals.supervisor.state_of(self.id)) is None:
            if stored := await self._stored_page(before):
                return self._view_of(stored)
        return self._view_of(
            page_of(state.conversation, before), state.phase, internals.supervisor.is_saved(self.id)
        )

    async def _stored_page(self, before: int | None) -> Page | None:
        """None if the conversation stirred during the read, which may then be behind the events."""
        stirred: set[str] = set()
        with self._runtime.events.listening(lambda event: stirred.add(event.conversation_id)):
            page = await self.internals.store.page(self.id, before)
        return None if self.id in stirred or self.internals.supervisor.state_of(self.id) else page

    def _view_of(self, page: Page, phase: PhaseChanged | None = None, saved: bool = True) -> View:
        self._loaded.update(message.generation_id for message in page.conversation.messages)
        choices = self.internals.supervisor.choices_of(page.conversation)
        return View(evolve(page.conversation, choices=choices), page.start, phase, saved)

    @guarded
    async def rename(self, title: str) -> None:
        if not title.strip() or len(title) > MAX_TITLE_LENGTH:
            raise InvalidInput(f"A title has 1 to {MAX_TITLE_LENGTH} characters.")
        await self._ask(m.Update(title=title.strip()))

    @guarded
    async def choose(self, choices: Choices) -> None:
        """Set this conversation's own model, effort and mode. A mode holds from the next tool call on."""
        await self._ask(m.Update(choices=choices))

    @guarded
    async def rebind(self) -> None:
        """Move the conversation to the runtime's present workspace."""
        await self._ask(m.Update(binding=self._runtime.workspace))

    @guarded
    async def undo(self, generation_id: str, *, preview: bool = False, redo: bool = False) -> UndoReport:
        return await self._ask(m.Undo(generation_id, preview, redo))

    @guarded
    async def fork(self, before: str | None = None) -> "Chat":
        """A new conversation with the turns before that one, or with all of them."""
        internals, at = self.internals, now()
        original = await self._ask(m.Copy(before))
        fork = evolve(turns.as_new(original), created_at=at, updated_at=at)
        fork.choices = internals.supervisor.choices_of(original)
        await internals.adopt(fork)
        chat = Chat(self._runtime, fork.id)
        chat._loaded.update(message.generation_id for message in fork.messages)
        return chat

    @guarded
    async def dropped_changes(self) -> list[Message]:
        """The prompt and answer of each turn with changes that a retry dropped. `undo` takes them."""
        return await self.internals.trash.dropped_changes((await self.view(before=0)).conversation)

    @guarded
    async def export(self, format: Literal["markdown", "json"] = "markdown") -> tuple[str, str]:
        """A file name, and its content, in which secrets are masked."""
        from ..storage.export import export

        conversation, parts = await self._ask(m.Copy()), self._runtime.internals.parts
        mask = parts.secrets.masker(folders_of(conversation.workspace_binding))
        await mask.catch_up()
        return await trio.to_thread.run_sync(
            export, conversation, format, lambda text: mask(parts.pasted(text))
        )

    @guarded
    async def delete(self) -> None:
        """Stop its work and its jobs, and move it to the trash."""
        # The actor deletes it even if we stop waiting, and then its jobs must still end.
        with trio.CancelScope(shield=True):
            await self._ask(m.Delete())
            await self.internals.parts.release(self.id)

    @guarded
    async def restore(self) -> None:
        """Take it back from the trash."""
        await self.internals.trash.restore(self.id)
        # A host's store may show a conversation only once it is back.
        await self.internals.parts.keep_images_of(await self._ask(m.Copy()))

    async def _ask(self, message: Ask[T]) -> T:
        return await self.internals.supervisor.request(self.id, message)
