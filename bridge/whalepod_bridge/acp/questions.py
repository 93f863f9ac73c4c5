"""A turn's questions, as requests for the client's permission."""

from contextlib import suppress
from uuid import uuid4

import trio

from whalepod import Chat, Decision, WhalepodError
from whalepod_protocol import events as ev
from whalepod_protocol.text import dollars

from ..words import always_answers
from .rpc import Json, Peer, RpcError
from .updates import SessionUpdates

_Options = dict[str, tuple[str, str, Decision]]
"""By option id: its label, its kind, and what it decides."""

_ALLOW: _Options = {"allow": ("Allow", "allow_once", Decision(True))}
_REJECT: _Options = {"reject": ("Reject", "reject_once", Decision(False))}


class Questions:
    """A request is withdrawn when its call ends unanswered, as when its subagent is stopped."""

    def __init__(self, chat: Chat, peer: Peer, updates: SessionUpdates, nursery: trio.Nursery) -> None:
        self._chat, self._peer, self._updates, self._nursery = chat, peer, updates, nursery
        self._open: dict[str, trio.CancelScope] = {}
        """By call id."""

    def hear(self, event: ev.GenerationEvent) -> None:
        match event:
            case ev.ConfirmationRequired(tool_calls=[call]):
                scope = self._open[call.id] = trio.CancelScope()
                self._nursery.start_soon(self._approve, event.generation_id, call, scope)
            case ev.PhaseChanged(spent_usd=float(spent)):
                self._nursery.start_soon(self._go_on_spending, event.generation_id, spent)
            case ev.ToolCallResult() if event.tool_call_id in self._open:
                self._open.pop(event.tool_call_id).cancel()
            case ev.SubagentEvent(event=ev.ToolCallResult()):
                self.hear(event.event)

    async def _approve(self, generation_id: str, call: ev.Approval, scope: trio.CancelScope) -> None:
        # An error here means that the question has lapsed.
        with scope, suppress(WhalepodError):
            if card := self._updates.asking(call):
                self._updates.change(card)
                decision = await self._ask(generation_id, card, _ALLOW | _always_options(call) | _REJECT)
                await self._chat.decide(generation_id, call.id, decision)

    async def _go_on_spending(self, generation_id: str, spent: float) -> None:
        """A permission is the only question that every client can put, and it needs a tool call."""
        card = {"toolCallId": str(uuid4()), "title": f"Go on? This turn has cost {dollars(spent)}"}
        self._updates.add(card | {"kind": "other", "status": "pending"})
        proceed = False
        try:
            proceed = (await self._ask(generation_id, card, _ALLOW | _REJECT)).approved
        finally:
            self._updates.change(card | {"status": "completed" if proceed else "failed"})
        with suppress(WhalepodError):
            await self._chat.answer_spending_limit(generation_id, proceed)

    async def _ask(self, generation_id: str, card: Json, offered: _Options) -> Decision:
        options = [{"optionId": key, "name": name, "kind": kind} for key, (name, kind, _) in offered.items()]
        request = {"sessionId": self._chat.id, "toolCall": card, "options": options}
        with suppress(RpcError):
            match await self._peer.ask("session/request_permission", request):
                case {"outcome": {"outcome": "selected", "optionId": str(key)}} if key in offered:
                    return offered[key][2]
                case {"outcome": {"outcome": "cancelled"}}:
                    await self._chat.stop(generation_id)
        return Decision(False, note="The editor gave no answer.")


def _always_options(call: ev.Approval) -> _Options:
    """The narrowest scope comes first, and its ids are just the places."""
    options: _Options = {}
    for index, (description, answers) in enumerate(always_answers(call)):
        for decision in answers.values():
            key = f"{decision.always}:{decision.scope}" if index else f"{decision.always}"
            options[key] = f"Always allow in this {decision.always}: {description}", "allow_always", decision
    return options
