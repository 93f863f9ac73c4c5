"""One conversation, as the client has it open: its prompts, its questions and its replay."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

import trio

from whalepod import Chat, Decision, Outcome, Turn, WhalepodError
from whalepod.ports import Roots, beside
from whalepod_protocol import events as ev
from whalepod_protocol.history import FailureCode
from whalepod_protocol.skills import Skill

from ..words import always_answers
from . import commands, shapes
from .cards import text_block
from .prompts import read_prompt
from .rpc import AUTHENTICATION_REQUIRED, INTERNAL_ERROR, Json, Peer, RpcError
from .updates import SessionUpdates

_Options = dict[str, tuple[str, str, Decision]]
"""By option id: its label, its kind, and what it decides."""

_ANSWERS: _Options = {
    "allow": ("Allow", "allow_once", Decision(True)),
    "reject": ("Reject", "reject_once", Decision(False)),
}
_STOP_REASONS: dict[FailureCode | None, str] = {
    "output_limit": "max_tokens",
    "content_refused": "refusal",
    "spending_limit": "max_turn_requests",
}


class AcpSession:
    def __init__(self, chat: Chat, roots: Roots, peer: Peer) -> None:
        self.id, self.chat, self.roots, self._peer = chat.id, chat, roots, peer
        self.running: tuple[Turn, SessionUpdates] | None = None
        self._one_at_a_time = trio.Lock()
        self._cancelled = trio.Event()
        self._skills: Sequence[Skill] = []
        self._offered: list[Json] = []

    def update(self, kind: str, fields: Json) -> None:
        self._peer.notify(
            "session/update", {"sessionId": self.id, "update": {"sessionUpdate": kind, **fields}}
        )

    def offer(self, skills: Sequence[Skill], *, if_changed: bool = False) -> None:
        """The client has no slash commands until it is told, and each list replaces the last."""
        delegating = bool(self.running and self.running[1].delegations)
        offered = commands.available(skills, isolated=bool(self.roots.checkout), delegating=delegating)
        if offered != self._offered or (offered and not if_changed):
            self.update("available_commands_update", {"availableCommands": offered})
        self._skills, self._offered = skills, offered

    async def obey(self, blocks: Sequence[shapes.Block]) -> bool:
        """False if the prompt is for the model. A command does not wait in line behind other prompts."""
        name, rest = commands.command_in(blocks)
        if name in ("/merge", "/commit") and self.roots.checkout:
            said = await commands.merge(self.chat, rest, commit=name == "/commit")
        elif name == "/stop" and (rest.isdecimal() or self.running):
            stopped = await self.stop_subagent(rest)
            said = (
                f"Stopped subagent {rest}." if stopped else "Give the number of a subagent that is running."
            )
        else:
            return False
        self.update("agent_message_chunk", {"messageId": str(uuid4()), "content": text_block(said)})
        return True

    async def stop_subagent(self, which: str) -> bool:
        """By its number or its card's id. False if it is not running."""
        if self.running:
            turn, updates = self.running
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
        cancelled = self._cancelled
        # Not the conversation's queue: Stop holds that, and with it a prompt sent just after a cancel.
        async with self._one_at_a_time:
            outcome = None if cancelled.is_set() else await self._run(blocks, cancelled)
        # The protocol wants this reason after a cancel, whatever else has happened.
        return "cancelled" if outcome is None or cancelled.is_set() else _stop_reason(outcome)

    async def _run(self, blocks: Sequence[shapes.Block], cancelled: trio.Event) -> Outcome:
        text, attachments = await read_prompt(blocks, self.chat, self.roots)
        turn = await self.chat.send(text, attachments=attachments)
        updates = SessionUpdates(self.update, self.roots)
        self.running = turn, updates

        async def stop_when_cancelled() -> None:
            await cancelled.wait()
            await turn.stop()

        try:
            async with beside(stop_when_cancelled) as nursery, turn.events() as events:
                async for event in events:
                    updates.hear(event)
                    match event:
                        case ev.ToolGroupAdded() if updates.delegations:
                            self.offer(self._skills, if_changed=True)
                        case ev.ConfirmationRequired(tool_calls=[call]):
                            nursery.start_soon(self._approve, event, call, updates)
                        case ev.PhaseChanged(spent_usd=float(spent)):
                            nursery.start_soon(self._go_on_spending, event, spent)
        finally:
            self.running = None
        return await turn.wait()

    async def _approve(self, event: ev.GenerationEvent, call: ev.Approval, updates: SessionUpdates) -> None:
        if fields := updates.asking(call):
            updates.change(fields)
            decision = await self._ask(event, fields, _always_options(call))
            with suppress(WhalepodError):  # The question has lapsed.
                await self.chat.decide(event.generation_id, call.id, decision)

    async def _go_on_spending(self, event: ev.GenerationEvent, spent: float) -> None:
        """A permission is the only question that every client can put, and it needs a tool call."""
        card = {"toolCallId": str(uuid4()), "title": f"Go on? This turn has cost ${spent:.2f}"}
        self.update("tool_call", card | {"kind": "other", "status": "pending"})
        proceed = False
        try:
            proceed = (await self._ask(event, card, {})).approved
        finally:
            self.update("tool_call_update", card | {"status": "completed" if proceed else "failed"})
        with suppress(WhalepodError):
            await self.chat.answer_spending_limit(event.generation_id, proceed)

    async def _ask(self, event: ev.GenerationEvent, card: Json, always: _Options) -> Decision:
        offered = {"allow": _ANSWERS["allow"], **always, "reject": _ANSWERS["reject"]}
        options = [{"optionId": key, "name": name, "kind": kind} for key, (name, kind, _) in offered.items()]
        response = None
        with suppress(RpcError):
            response = await self._peer.ask(
                "session/request_permission", {"sessionId": self.id, "toolCall": card, "options": options}
            )
        match response:
            case {"outcome": {"outcome": "selected", "optionId": str(key)}} if key in offered:
                return offered[key][2]
            case {"outcome": {"outcome": "cancelled"}}:
                await self.chat.stop(event.generation_id)
        return Decision(False, note="The editor gave no answer.")


def _always_options(call: ev.Approval) -> _Options:
    """The narrowest scope comes first, and its ids are just the places."""
    return {
        f"{decision.always}:{decision.scope}" if index else f"{decision.always}": (
            f"Always allow in this {decision.always}: {description}",
            "allow_always",
            decision,
        )
        for index, (description, answers) in enumerate(always_answers(call))
        for decision in answers.values()
    }


def _stop_reason(outcome: Outcome) -> str:
    if outcome.status != "error":
        return "end_turn" if outcome.status == "completed" else "cancelled"
    if reason := _STOP_REASONS.get(outcome.error_code):
        return reason
    number = AUTHENTICATION_REQUIRED if outcome.error_code in ("no_key", "bad_key") else INTERNAL_ERROR
    raise RpcError(number, outcome.error, {"code": outcome.error_code})
