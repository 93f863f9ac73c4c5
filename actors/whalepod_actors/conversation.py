"""One conversation: its queue, its ledger and at most one generation. It sleeps when it has nothing to do."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import assert_never
from uuid import uuid4

import trio

from whalepod_protocol import events, journal
from whalepod_protocol.checkouts import CheckoutState
from whalepod_protocol.errors import Busy, Closed, NotFound, StorageError, WhalepodError
from whalepod_protocol.fold import title_of
from whalepod_protocol.history import Prompt, Summary, Unread
from whalepod_protocol.lifecycle import StopReason

from . import messages as m
from .assignment import Assignment
from .callers import Callers
from .gateway import Gateway
from .generation import Generation
from .kit import Actor, beside, describe, refuse
from .ledger import RETRY_SECONDS, Ledger
from .merge import MergeActor
from .merge_line import MergeLine
from .ports.bundle import Ports
from .ports.store import Claim
from .rules import turns
from .settings import SettingsInForce
from .slots import HeldSlot, Slots
from .turn_log import TurnLog
from .undo import UndoActor
from .write_lock import WriteLocks

RESTART_BUDGET = 3
SHELVE_SECONDS = 5


class ConversationActor(Actor[m.ToConversation]):
    kind = "conversation"

    def __init__(
        self,
        conversation_id: str,
        ports: Ports,
        settings: SettingsInForce,
        slots: Slots,
        locks: WriteLocks,
        callers: Callers,
        gateway: Callable[[], Gateway],
        report: Callable[[m.Asleep], None],
    ) -> None:
        super().__init__(conversation_id)
        self._ports, self._settings, self._slots, self._locks = ports, settings, slots, locks
        self._callers, self._gateway, self._report = callers, gateway, report
        self.ledger: Ledger | None = None
        """Set while this is ahead of the store."""
        self._generation: Generation | None = None
        self._has_slot = False
        self._undos: list[UndoActor] = []
        self._deletes: list[m.Delete] = []
        self._closing = self._has_woken = False

    @property
    def state(self) -> str:
        if self.ledger is None:
            return "waking"
        return self._generation.state if self._generation else "queued" if self._next_prompt else "idle"

    # Waking, sleeping and crashing

    async def main(self) -> None:
        crashed = False
        while crashed or self.has_mail:
            crashed = False
            try:
                await self._wake_and_work()
            except* Exception as group:
                error = self.diagnose(group)
                if isinstance(error, WhalepodError) or self.restarts == RESTART_BUDGET:
                    raise error from None
                self.restarts += 1
                crashed = True

    async def _wake_and_work(self) -> None:
        async with self._ports.store.claim(self.name) as claim:
            self.ledger = self._ledger = Ledger(claim, self._ports.publish, self._ports.on_status)
            self._merges = MergeLine(self._ledger, self._start_merge)
            self._has_woken = True
            try:
                await self._recover()
                while not await self._work():
                    # Thousands may be in line, so each waits with no task beside it and no history.
                    await self._ledger.shelve_until(self.until_mail)
            finally:
                self._merges.stop()
                if self._ledger.state.running:
                    # Only this ledger knows which calls listeners have seen end: the files may be behind.
                    self._close_calls()
                await self._ledger.flush()
                self.ledger = None
                del self._merges  # It refers back to us, so the history would wait for the collector.
            # After the last flush, which would otherwise start a journal for what is in the trash.
            if self._deletes:
                await self._delete(claim)

    async def _delete(self, claim: Claim) -> None:
        try:
            await claim.delete()
        except StorageError as error:
            self._refuse_deletes(error)
        else:
            self._ports.publish(events.ConversationDeleted(self.name))
            self._ports.on_status(Summary.of(self._ledger.state.conversation, "idle"))
            while self._deletes:
                self._deletes.pop().answer(None)

    def _refuse_deletes(self, error: WhalepodError) -> None:
        while self._deletes:
            self._deletes.pop().fail(error)

    async def _recover(self) -> None:
        """End a turn that a crash cut short. Nothing of it runs again."""
        if answer := self._ledger.state.running:
            ids = (self.name, answer.generation_id)
            with self._ledger.unpublished():
                self._close_calls()
            # An outcome is owed only for a turn that this actor started. Any other may have had its own.
            owed = self._generation is not None and self._generation.name == answer.generation_id
            with nullcontext() if owed else self._ledger.unpublished():
                await self._conclude(events.StreamDone(*ids, "interrupted", self._ports.now(), "shutdown"))
        self._abandon_generation("The conversation crashed before this turn could be stored.")
        # Prompts left by another runtime wait as drafts. Our own go on after a restart.
        if self._next_prompt and not self.restarts:
            self._ledger.record(journal.QueueHeld(True))

    async def _work(self) -> bool:
        try:
            async with beside(self._ledger.keep_flushing) as self._nursery:
                return await self._work_until_settled()
        finally:
            del self._nursery

    async def _work_until_settled(self) -> bool:
        """False if it leaves off early, to be shelved."""
        while True:
            while (
                self.has_mail or self._generation or self._undos or self._next_prompt or self._merges.has_work
            ):
                if self._generation is None:
                    self._merges.advance(self._next_prompt)
                self._line_up()
                if await self._waits_long_in_line():
                    return False
                await self._handle(await self.receive())
            self._line_up()
            if await self._ledger.settle():
                return True
            # The trash takes the history alone, so it would lack the turns that are only in the journal.
            self._refuse_deletes(
                StorageError(f"Nothing was deleted. {self._ledger.unsaved_because}").coded(
                    "not_deleted", detail=self._ledger.unsaved_because
                )
            )
            if self._closing:
                return True
            with trio.move_on_after(RETRY_SECONDS) as waiting:
                message = await self.receive()
            if not waiting.cancelled_caught:
                await self._handle(message)

    async def _waits_long_in_line(self) -> bool:
        if self.has_mail or self._generation or self._undos or self._merges.has_work:
            return False
        with trio.move_on_after(SHELVE_SECONDS):
            await self.until_mail()
        return not self.has_mail and self._ledger.can_shelve

    def stopped(self, error: Exception | None) -> None:
        reason = describe(error) if error else "The runtime closed."
        was_running = self._generation is not None
        self._abandon_generation(reason)
        if error and self._has_woken and self._next_prompt:
            # Nothing will start them now. They are stored, and the next waking holds them as drafts.
            self._hold_queue()
            self._ports.on_stranded(self.name)
        if was_running:
            self._ports.on_status(Summary.of(self._ledger.state.conversation, "error"))
        self._refuse_deletes(WhalepodError(reason))
        self._slots.line_up(self, None, releases=True)
        self._report(m.Asleep(self.name))

    def _abandon_generation(self, reason: str) -> None:
        """The last resort, which keeps the promise of one outcome when the files cannot."""
        if self._generation is not None:
            generation, self._generation = self._generation, None
            now = self._ports.now()
            self._ports.publish(
                events.StreamError(self.name, generation.name, reason, "internal", now, saved=False)
            )

    # The mailbox

    def tell(self, message: m.ToConversation) -> None:
        super().tell(message)
        # A prompt takes its place as it arrives, not when the disk happens to have finished with it.
        if isinstance(message, m.Send) and self.alive and self not in self._slots:
            self._line_up()

    async def _handle(self, message: m.ToConversation) -> None:
        try:
            await self._dispatch(message)
        except WhalepodError as error:
            refuse(message, error)
        except BaseException:
            refuse(
                message,
                Closed("The conversation stopped while handling this. Try again.").coded("chat_stopped"),
            )
            raise

    async def _dispatch(self, message: m.ToConversation) -> None:
        ledger, generation = self._ledger, self._generation
        match message:
            case m.Send():
                message.answer(await self._send(message))
                # The sender runs first, so that its acknowledgement goes out ahead of the turn's start.
                await trio.lowlevel.checkpoint()
            case m.SlotGranted():
                self._has_slot = True
                if (prompt := self._next_prompt) and not self._merges.is_running:
                    await self._start(prompt)
            case events.StreamDone() | events.StreamError():
                # After a restart, the crashed generation's report finds its turn already ended.
                if generation and generation.name == message.generation_id:
                    await self._conclude(message)
            case m.Stop(generation_id, subagent_id) if subagent_id:
                is_it = generation and generation.name == generation_id
                message.answer(bool(generation and is_it and generation.halt_subagent(subagent_id)))
            case m.Stop(generation_id):
                running = generation is not None and generation.name == generation_id
                if generation and running:
                    generation.halt("user_cancelled")
                    self._hold_queue()
                undos = [undoing for undoing in self._undos if undoing.stop(generation_id)]
                message.answer(running or bool(undos) or self._merges.stop(generation_id))
            case m.Decide() | m.AnswerSpending():
                if generation is None or generation.name != message.generation_id:
                    raise NotFound("That generation is not running.").coded("not_running")
                generation.tell(message)
            case m.EditPrompt():
                self._ports.note_prompt(message.text or "")
                await ledger.commit(turns.edit_queued(ledger.state, message.client_request_id, message.text))
                message.answer(None)
            case m.HoldPrompts():
                for record in turns.hold_queued(ledger.state, message.client_request_ids, message.held):
                    ledger.record(record)
                message.answer(None)
            case m.ReleasePrompts():
                ledger.record(journal.QueueHeld(False))
                message.answer(None)
            case m.ClearUnread():
                self._mark(None)
                message.answer(None)
            case m.Update(title, choices, binding):
                if binding and generation:
                    raise Busy(
                        "Stop the running turn before moving its conversation to another workspace."
                    ).coded("stop_first")
                await ledger.commit(
                    events.ConversationUpdated(self.name, self._ports.now(), title, choices, binding)
                )
                if choices:
                    self._settings.note_mode_chosen(self.name)
                message.answer(None)
            case m.UndoneElsewhere(event):
                turns.check_undoable(ledger.state, event.generation_id)
                ledger.record(event)
                message.answer(None)
            case m.Undo(request):
                for generation_id in request.generation_ids:
                    turns.check_undoable(ledger.state, generation_id)
                self._undos.append(undoing := UndoActor(message, ledger, self._ports, self._locks, self.tell))
                self.spawn(self._nursery, undoing)
            case m.Copy(before, with_running):
                message.answer(turns.turns_before(ledger.state, before, with_running=with_running))
            case m.Revoke(rule):
                await ledger.commit(journal.Revoked(rule))
                message.answer(None)
            case m.Recover():
                message.answer(ledger.state.conversation)
            case m.Delete():
                self._deletes.append(message)
                self._wind_down("deleted")
            case m.Shutdown():
                self._closing = True
                self._wind_down("shutdown")
            case m.Isolate(isolated):
                if ledger.state.conversation.messages:
                    raise Busy("Only a conversation that has not begun can be isolated, or stop being so.")
                await ledger.commit(events.CheckoutChanged(self.name, CheckoutState() if isolated else None))
                message.answer(None)
            case m.DiscardWork() if generation:
                raise Busy("Stop the running turn before discarding its changes.").coded("stop_first")
            case m.MergeWork() | m.UnmergeWork() | m.UpdateWork() | m.DiscardWork() | m.MeasureCheckout():
                self._merges.add(message)
                if self._closing or self._deletes:
                    self._merges.stop()
            case m.MergeFinished():
                pass  # What waited for it starts as the loop goes round.
            case m.UndoFinished():
                self._merges.note_change()
                self._undos = [undoing for undoing in self._undos if undoing.alive]
            case _:
                assert_never(message)

    # Turns

    @property
    def _next_prompt(self) -> Prompt | None:
        if self._closing or self._deletes:
            return None
        return self._ledger.state.conversation.next_prompt

    async def _send(self, send: m.Send) -> int:
        state, generation = self._ledger.state, self._generation
        request_id = send.prompt.client_request_id
        if self._deletes:
            raise NotFound("That conversation is being deleted.").coded("being_deleted")
        if not turns.has_request(state, request_id):
            if send.prompt.replacing and generation:
                raise Busy("Stop the running turn before retrying or editing an earlier one.").coded(
                    "stop_first"
                )
            prompt = turns.admit(
                state, send.prompt, send.seen, steerable=bool(generation and generation.steerable)
            )
            await self._store(send, *self._title_without_secrets(prompt), journal.PromptQueued(prompt))
            if generation and prompt.task == "guide":
                generation.halt("steered")
        elif released := turns.release_draft(state, send.prompt):
            await self._store(send, released)
        return turns.position_of(state, request_id)

    async def _store(self, send: m.Send, *records: journal.Record) -> None:
        chosen = [events.ConversationUpdated(self.name, self._ports.now(), choices=send.choices)]
        await self._ledger.commit(*(chosen if send.choices else ()), *records)
        if send.choices:
            self._settings.note_mode_chosen(self.name)

    def _title_without_secrets(self, prompt: Prompt) -> list[events.ConversationUpdated]:
        """A first prompt gives the title, which must not show even the start of a key."""
        masked = self._ports.note_prompt(prompt.text)
        if masked == prompt.text or self._ledger.state.conversation.title:
            return []
        return [events.ConversationUpdated(self.name, self._ports.now(), title_of(masked))]

    def _line_up(self) -> None:
        """Between turns: give back a slot that it has had, and keep the place of its next prompt."""
        if self._generation is None:
            prompt = self._next_prompt if self.ledger else None
            unread = (message.prompt.queued_at for message in self._mail if isinstance(message, m.Send))
            since = turns.waiting_since(prompt) if prompt else next(unread, None)
            if self.ledger and self._merges.is_running:
                since = None
            self._slots.line_up(self, since, releases=self._has_slot)
            self._has_slot = False

    async def _start(self, prompt: Prompt) -> None:
        state, now = self._ledger.state, self._ports.now
        # No wait comes between a rewind and its turn, so one line of the journal holds both.
        failure = await self._rewind(prompt)
        assignment = self._assign(prompt)
        generation = self._generation = Generation(assignment)
        self._ledger.record(turns.acceptance(state, prompt, generation.name, assignment.settings, now()))
        if failure:
            text = f"{failure} No turn was dropped."
            await self._conclude(events.StreamError(self.name, generation.name, text, "internal", now()))
        else:
            # Otherwise a crash could turn a prompt whose answer has been seen back into a draft.
            await self._ledger.flush()
            self.spawn(self._nursery, generation)

    def _assign(self, prompt: Prompt) -> Assignment:
        ports, settings, conversation = self._ports, self._settings, self._ledger.state.conversation
        return Assignment(
            prompt=prompt,
            settings=settings.of(conversation),
            mode=lambda: settings.mode_of(conversation),
            log=TurnLog(self._ledger, str(uuid4()), lambda: self._slots.note_asking(self)),
            gateway=self._gateway,
            open_workspace=ports.workspaces.open,
            locks=self._locks,
            slot=HeldSlot(self._slots, self, turns.waiting_since(prompt)),
            callers=self._callers,
            report=self.tell,
            now=ports.now,
            redact=ports.redact,
            attended=ports.attended,
            allowed=ports.allowed,
            tracer=ports.tracer_for(conversation, prompt),
        )

    def _start_merge(self, request: m.ForCheckout) -> MergeActor:
        settings = self._settings.of(self._ledger.state.conversation)
        merging = MergeActor(request, self._ledger, self._ports, self._locks, settings, self.tell)
        self.spawn(self._nursery, merging)
        return merging

    async def _rewind(self, prompt: Prompt) -> StorageError | None:
        """If it is a retry, drop the turns that it replaces, once the trash has them."""
        state = self._ledger.state
        if prompt.replacing and turns.still_rewinds(state, prompt):
            copy = turns.as_new(turns.turns_before(state, None))
            try:
                await self._ports.store.keep_rewound(copy, self.name)
            except StorageError as error:
                return error
            self._ledger.record(events.ConversationRewound(self.name, prompt.replacing, copy.id))
        return None

    async def _conclude(self, terminal: events.Terminal) -> None:
        self._close_calls()
        self._mark(None if self._ports.is_awaited(terminal.generation_id) else turns.mark_for(terminal))
        if self._ports.resumes_queues and turns.would_repeat(terminal):
            self._hold_queue()
        await self._ledger.conclude(terminal)
        self._merges.note_change()
        if self._generation and self._generation.name == terminal.generation_id:
            self._generation = None

    def _close_calls(self) -> None:
        for record in turns.loose_ends(self._ledger.state):
            self._ledger.record(record)

    def _mark(self, unread: Unread | None) -> None:
        if self._ledger.state.conversation.unread != unread:
            self._ledger.record(journal.Marked(unread))

    def _hold_queue(self) -> None:
        if self._ledger.state.conversation.queue:
            self._ledger.record(journal.QueueHeld(True))

    def _wind_down(self, reason: StopReason) -> None:
        self._hold_queue()
        if self._generation:
            self._generation.halt(reason)
        self._merges.stop()
        for undoing in self._undos:
            undoing.give_up_waiting()
