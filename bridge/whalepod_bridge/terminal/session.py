"""The open chats. It hears the runtime, and tells the screen what to show, at most once a frame."""

import argparse
import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from whalepod import Busy, WhalepodError, aio
from whalepod_protocol import events as ev
from whalepod_protocol.history import Conversation
from whalepod_protocol.status import StatusChange

from ..cli.conversing import choices_in
from ..cli.hosting import SETTINGS_SECONDS
from ..cli.ids import SHORT_ID
from ..text import counted
from .folded import FoldedOutput
from .frame import Frame, Lines
from .painting import line, note, styled
from .questions import OpenQuestion, open_questions
from .reader import RECENT_TURNS
from .screen import ChatScreen
from .status import STATUSES, activity, status_line, tab_strip
from .tab import SideTask, Tab

FRAME_SECONDS = 1 / 20
SPINNER_SECONDS = 1 / 8


class ChatSession:
    front: Tab

    def __init__(self, runtime: aio.Runtime, screen: ChatScreen, arguments: argparse.Namespace) -> None:
        self.runtime, self.screen, self._arguments = runtime, screen, arguments
        self.tabs: list[Tab] = []
        self.folded = FoldedOutput()
        self.asked: OpenQuestion | None = None
        self.has_ended = False
        self._settings = runtime.settings
        self._jobs = 0
        self._finished: Lines = []
        self._live: Lines | None = None
        """None if it must be rendered again."""
        self._stale = asyncio.Event()
        self._tasks = asyncio.TaskGroup()
        self._running: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self, first_chat: str) -> AsyncIterator[None]:
        runtime = self.runtime
        self.screen.on_resize = self.refresh
        with (
            runtime.events.listening(self._hear),
            runtime.status_changes.listening(self._hear_status),
            runtime.changes.listening(self._hear_change),
        ):
            # The first look only notes how things stand, so it comes before anything is read.
            await runtime.look_elsewhere()
            async with self._tasks:
                await self.open(first_chat)
                self.start(self._draw_frames())
                self.start(self._follow_other_windows())
                try:
                    yield
                finally:
                    self.has_ended = True
                    for task in self._running:
                        task.cancel()
                    await runtime.shut_down()
                    self._draw()

    def start(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        self._running.add(task := self._tasks.create_task(work))
        task.add_done_callback(self._running.discard)
        return task

    def start_side_task(
        self, tab: Tab, label: str, work: Coroutine[Any, Any, None], *, stoppable: bool = False
    ) -> None:
        """For what may take long. The input stays live meanwhile."""
        if tab.side_task:
            work.close()
            raise Busy(f"This must end first: {tab.side_task.label}")

        async def run() -> None:
            try:
                await work
            except WhalepodError as error:
                tab.say(str(error), "red")

        def end(task: "asyncio.Task[None]") -> None:
            work.close()
            if task.cancelled():
                tab.say(f"■ Stopped: {label}", "yellow")
            tab.side_task, tab.side_task_output = None, ""
            self.refresh()

        tab.side_task = SideTask(label, self.start(run()), stoppable)
        tab.side_task.task.add_done_callback(end)

    # The chats

    def tab_of(self, conversation_id: str) -> Tab | None:
        return next((tab for tab in self.tabs if tab.chat.id == conversation_id), None)

    async def open_new(self, *, isolated: bool = False) -> None:
        """As the command line's options say."""
        given = self._arguments
        chat = await self.runtime.new_conversation(
            private=given.private, choices=choices_in(given), isolated=isolated or given.isolated
        )
        await self.open(chat.id)

    async def open(self, conversation_id: str) -> None:
        if (tab := self.tab_of(conversation_id)) is None:
            chat = await self.runtime.chat(conversation_id)
            view = await chat.view()
            window = await self.runtime.context_window(view.conversation)
            tab = Tab(chat, view.conversation, window, self.folded)
            if mode := view.withheld_mode:
                tab.say(f"Its own mode, {mode}, is not in force. To use it: /mode {mode}", "yellow")
            self.tabs.append(tab)
        self.bring_to_front(tab)

    def bring_to_front(self, tab: Tab) -> None:
        if len(self.tabs) > 1 or tab.conversation.messages:
            heading = styled(f"── {self.tabs.index(tab) + 1} {tab.title}", "bold magenta")
            self._finished += ["", line(heading, width=self.screen.width)]
        if len(tab.conversation.messages) > 2 * RECENT_TURNS:
            self._finished += note(f"Earlier turns: whalepod history show {tab.chat.id[:SHORT_ID]}")
        self.front, self.asked = tab, None
        tab.start_over()
        self._mark_read(tab)
        self.refresh()

    def _mark_read(self, tab: Tab) -> None:
        async def mark() -> None:
            with suppress(WhalepodError):
                await tab.chat.mark_read()

        if tab.status in ("completed", "error", "interrupted") and not self.has_ended:
            self.start(mark())

    # The runtime

    def _hear(self, event: ev.Event) -> None:
        if tab := self.tab_of(event.conversation_id):
            tab.hear(event)
            if tab is self.front:
                self.refresh()

    def _hear_status(self, change: StatusChange) -> None:
        if not (tab := self.tab_of(change.conversation.id)) or self.has_ended:
            return
        is_news = tab.status != change.conversation.status
        tab.hear_status(change.conversation)
        if change.from_elsewhere:
            self.start(self._reload(tab))
        if tab is self.front:
            self._mark_read(tab)
        elif is_news and tab.status in ("waiting_user", "completed", "error"):
            self._announce(tab)
        if is_news and tab.status == "waiting_user":
            self.screen.ring()
        self._stale.set()

    def _announce(self, tab: Tab) -> None:
        """Only beside an idle chat: the strip says the same, and cuts no answer in two."""
        if not self.front.state.running:
            mark, style, meaning = STATUSES[tab.status]
            said = styled(f" Chat {self.tabs.index(tab) + 1} {meaning}: {tab.title}", "dim")
            self._finished.append(line(styled(mark, style), said, width=self.screen.width))

    def _hear_change(self, _: str) -> None:
        async def count_jobs() -> None:
            self._jobs = sum(job.running for job in await self.runtime.jobs())
            self._stale.set()

        if not self.has_ended:
            self._settings = self.runtime.settings
            self.start(count_jobs())

    async def _reload(self, tab: Tab) -> None:
        with suppress(WhalepodError):
            conversation = (await tab.chat.view()).conversation
            if _last_message_id(conversation) != _last_message_id(tab.conversation) and not tab.state.running:
                tab.load(conversation)
                if tab is self.front:
                    self._finished += ["", *note("It has changed in another window.", "yellow")]
                    self.bring_to_front(tab)

    async def _follow_other_windows(self) -> None:
        while True:
            await asyncio.sleep(SETTINGS_SECONDS)
            with suppress(WhalepodError):
                await self.runtime.reload_settings()
                await self.runtime.look_elsewhere()

    # The screen

    def refresh(self) -> None:
        self._live = None
        self._stale.set()

    def print_notes(self) -> None:
        """A frame puts the timeline before the notes. This gets them ahead of the next turn."""
        self.refresh()
        self._draw()

    async def _draw_frames(self) -> None:
        while True:
            self._stale.clear()
            began = time.perf_counter()
            self._draw()
            # However heavy a frame is, most of the time is left for keys.
            await asyncio.sleep(max(FRAME_SECONDS, 4 * (time.perf_counter() - began)))
            with suppress(TimeoutError):
                async with asyncio.timeout(SPINNER_SECONDS - FRAME_SECONDS if self.front.is_busy else None):
                    await self._stale.wait()

    def _draw(self) -> None:
        tab, width = self.front, self.screen.width
        finished, self._finished = self._finished, []
        if self._live is None:
            finished += tab.reader.take(width)
            self._live = tab.reader.live(width)
        finished += tab.notes
        tab.notes = []
        questions = open_questions(tab.state)
        if self.asked not in questions:
            self.asked = questions[0] if questions else None
            if self.asked:
                finished += self.asked.preview(self.folded)
                tab.reader.previewed.add(self.asked.call_id or "")
        remarks = [counted(self._jobs, "job")] if self._jobs else []
        if tab.status == "elsewhere":
            remarks.append(STATUSES["elsewhere"].meaning)
        frame = Frame(
            [*([] if self.asked else self._live), *activity(tab, width)],
            self.asked,
            self.asked.choices(width, len(questions) - 1) if self.asked else (),
            [status_line(tab, self._settings, remarks, width), *tab_strip(self.tabs, tab, width)],
            self._placeholder(),
        )
        self.screen.show(finished, frame)

    def _placeholder(self) -> str:
        if self.asked:
            return "Answer, then Enter. Anything else is queued as a prompt"
        return "Enter queues, Ctrl-G guides" if self.front.state.running else ""


def _last_message_id(conversation: Conversation) -> str | None:
    return conversation.messages[-1].id if conversation.messages else None
