"""One conversation, as the client has it open: its prompts, its commands and its replay."""

from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

import trio

from whalepod import Chat, Outcome, Runtime, Turn
from whalepod.ports import Command, Roots, beside
from whalepod_protocol import events as ev
from whalepod_protocol.history import FailureCode
from whalepod_protocol.skills import Skill

from . import commands, shapes
from .cards import text_block
from .prompts import read_prompt
from .questions import Questions
from .rpc import AUTHENTICATION_REQUIRED, INTERNAL_ERROR, Json, Peer, RpcError
from .updates import SessionUpdates

_NO_SUCH_SUBAGENT = "Give the number of a subagent that is running."
_STOP_REASONS: dict[FailureCode | None, str] = {
    "output_limit": "max_tokens",
    "content_refused": "refusal",
    "spending_limit": "max_turn_requests",
}


class AcpSession:
    def __init__(self, runtime: Runtime, chat: Chat, roots: Roots, peer: Peer) -> None:
        self.id, self.chat, self.roots = chat.id, chat, roots
        self._runtime, self._peer = runtime, peer
        self._running: tuple[Turn, SessionUpdates] | None = None
        self._one_at_a_time = trio.Lock()
        self._cancelled = trio.Event()
        self._skills: Sequence[Skill] = []
        self._offered: list[Json] = []

    def update(self, kind: str, fields: Json) -> None:
        update = {"sessionUpdate": kind, **fields}
        self._peer.notify("session/update", {"sessionId": self.id, "update": update})

    def offer(self, skills: Sequence[Skill], *, if_changed: bool = False) -> None:
        """The client has no slash commands until it is told, and each list replaces the last."""
        delegating = bool(self._running and self._running[1].delegations)
        offered = commands.available(skills, isolated=bool(self.roots.checkout), delegating=delegating)
        if offered != self._offered or (offered and not if_changed):
            self.update("available_commands_update", {"availableCommands": offered})
        self._skills, self._offered = skills, offered

    def is_working_on(self, path: Path) -> bool:
        """By a turn or by a merge, which reaches from its checkout into the workspace."""
        return self._one_at_a_time.locked() and bool(self.roots.shown(self.roots.counterpart(path)))

    def owns(self, command: Command) -> bool:
        # A checkout's set-up command and a merge's check are no turn's.
        if self.roots.checkout:
            return command.cwd.is_relative_to(self.roots.checkout.tree)
        return bool(self._running and self._running[0].generation_id == command.generation_id)

    def show_terminal(self, line: str, terminal_id: str) -> None:
        if self._running:
            self._running[1].show_terminal(line, terminal_id)

    async def stop_subagent(self, which: str) -> bool:
        """By its number or its card's id. False if it is not running."""
        if self._running:
            turn, updates = self._running
            for number, (card_id, call_id) in enumerate(updates.delegations.items(), 1):
                if which in (str(number), card_id) and turn.generation_id:
                    return await self.chat.stop(turn.generation_id, call_id)
        return False

    def cancel(self) -> None:
        """Ends every prompt that has been received, and none that follows."""
        self._cancelled.set()
        self._cancelled = trio.Event()

    async def replay(self) -> None:
        views = [await self.chat.view()]
        while views[-1].start:
            views.append(await self.chat.view(before=views[-1].start))
        for view in reversed(views):
            for message in view.conversation.messages:
                SessionUpdates(self.update, self.roots).replay(message)
            await trio.lowlevel.checkpoint()

    async def prompt(self, blocks: Sequence[shapes.Block]) -> str:
        """The stop reason."""
        cancelled, (name, rest) = self._cancelled, commands.command_in(blocks)
        if name == "/stop" and (rest.isdecimal() or self._running):
            stopped = await self.stop_subagent(rest)
            self._say(f"Stopped subagent {rest}." if stopped else _NO_SUCH_SUBAGENT)
            return "end_turn"
        # Not the conversation's queue: Stop holds that, and with it a prompt sent just after a cancel.
        async with self._one_at_a_time:
            if cancelled.is_set():
                return "cancelled"
            if name in ("/merge", "/commit") and self.roots.checkout:
                commit = name == "/commit"
                self._say(await commands.merge(self._runtime, self.chat, rest, cancelled, commit=commit))
                outcome = Outcome("completed")
            else:
                outcome = await self._run(blocks, cancelled)
        # The protocol wants this reason after a cancel, whatever else has happened.
        return "cancelled" if cancelled.is_set() else _stop_reason(outcome)

    def _say(self, text: str) -> None:
        self.update("agent_message_chunk", {"messageId": str(uuid4()), "content": text_block(text)})

    async def _run(self, blocks: Sequence[shapes.Block], cancelled: trio.Event) -> Outcome:
        text, attachments = await read_prompt(blocks, self.chat, self.roots)
        turn = await self.chat.send(text, attachments=attachments)
        updates = SessionUpdates(self.update, self.roots)
        self._running = turn, updates

        async def stop_when_cancelled() -> None:
            await cancelled.wait()
            await turn.stop()

        try:
            async with beside(stop_when_cancelled) as nursery, turn.events() as events:
                questions = Questions(self.chat, self._peer, updates, nursery)
                async for event in events:
                    updates.hear(event)
                    questions.hear(event)
                    if isinstance(event, ev.ToolGroupAdded) and updates.delegations:
                        self.offer(self._skills, if_changed=True)
        finally:
            self._running = None
        return await turn.wait()


def _stop_reason(outcome: Outcome) -> str:
    if outcome.status != "error":
        return "end_turn" if outcome.status == "completed" else "cancelled"
    if reason := _STOP_REASONS.get(outcome.error_code):
        return reason
    number = AUTHENTICATION_REQUIRED if outcome.error_code in ("no_key", "bad_key") else INTERNAL_ERROR
    raise RpcError(number, outcome.error, {"code": outcome.error_code})
