"""One of the chats that are open in this terminal."""

import asyncio
import time
from typing import NamedTuple
from uuid import uuid4

from whalepod import Attachment, Decision, aio
from whalepod_protocol import events as ev
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation, Message, Status, Summary

from ..words import ATTEMPT_REPLACED, waiting_for
from .folded import FoldedOutput
from .frame import Lines
from .mentions import mentioned
from .painting import remark
from .questions import OpenQuestion
from .reader import TimelineReader

_LIVE_CHARACTERS = 4000


class SideTask(NamedTuple):
    """What the user has started beside the turns, such as a `!command`."""

    label: str
    task: "asyncio.Task[None]"
    stoppable: bool
    """Cancelling the task ends the work. Of an undo it would end only the wait."""
    undo_id: str = ""
    """Set once an undo waits for the write lock, where the runtime can stop it."""


class Tab:
    def __init__(self, chat: aio.Chat, conversation: Conversation, window: int, folded: FoldedOutput) -> None:
        self.chat, self.context_window, self._folded = chat, window, folded
        self.status: Status = conversation.status
        self.began = time.monotonic()
        """When the running turn did."""
        self.attachments: list[Attachment] = []
        self.notes: Lines = []
        """To be printed when it is in front."""
        self.side_task: SideTask | None = None
        self.side_task_output = ""
        self.merging: ev.MergeProgress | None = None
        self.last_entry = ""
        self.to_confirm: object = None
        self.load(conversation)

    def load(self, conversation: Conversation) -> None:
        self.state = State(conversation)
        self.start_over()

    def start_over(self) -> None:
        self.reader = TimelineReader(self.conversation, self._folded)

    @property
    def conversation(self) -> Conversation:
        return self.state.conversation

    @property
    def title(self) -> str:
        return self.conversation.title or "New chat"

    @property
    def answers(self) -> list[Message]:
        return [message for message in self.conversation.messages if message.role == "assistant"]

    @property
    def is_busy(self) -> bool:
        return bool(self.state.running or self.conversation.next_prompt or self.side_task)

    def say(self, text: str, style: str = "dim") -> None:
        self.notes += remark(text, style)

    def show_output(self, text: str) -> None:
        if self.side_task:
            self.side_task_output = (self.side_task_output + text)[-_LIVE_CHARACTERS:]

    def confirms(self, warning: object) -> bool:
        """Whether the last entry was this one too, and got this warning."""
        warned, self.to_confirm = self.to_confirm, warning
        return warned == warning

    async def send(self, text: str, *, guiding: str | None = None) -> None:
        attached = list(self.attachments)
        await self.chat.enqueue(
            str(uuid4()),
            text,
            attachments=list(dict.fromkeys([*attached, *await mentioned(self.chat, text)])),
            task="guide" if guiding else None,
            source=guiding,
        )
        del self.attachments[: len(attached)]

    async def answer(self, asked: OpenQuestion, decision: Decision) -> None:
        if asked.call_id is None:
            await self.chat.answer_spending_limit(asked.generation_id, decision.approved)
        else:
            await self.chat.decide(asked.generation_id, asked.call_id, decision)

    def hear_status(self, summary: Summary) -> None:
        self.status = summary.status
        self.conversation.title = summary.title or self.conversation.title

    def hear(self, event: ev.Event) -> None:
        match event:
            case ev.QueueChanged():
                self.conversation.queue = event.queue
            case ev.GenerationAccepted():
                self.began = time.monotonic()
            case ev.Reset():
                self.reader.forget(event.event_ids)
                self.say(ATTEMPT_REPLACED, "yellow")
            case ev.MergeProgress():
                self.merging = None if event.phase == "done" else event
                self.show_output(event.output)
            case ev.UndoWaiting() if self.side_task:
                label = waiting_for(event.holder)
                self.side_task = self.side_task._replace(label=label, undo_id=event.undo_id)
            case ev.SaveStateChanged(saved=False):
                self.say(f"Not saved: {event.error}", "red")
        self.state.apply(event)
        if isinstance(event, ev.ConversationRewound):
            self.reader.rewind()
