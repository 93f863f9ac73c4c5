"""Tells a client of a turn, live or from history, as session updates."""

from collections.abc import Callable, Sequence

from whalepod.ports import Roots
from whalepod_protocol import events as ev
from whalepod_protocol.history import Message
from whalepod_protocol.text import fenced
from whalepod_protocol.timeline import Text, TextKind, ToolCall, ToolGroup, rejoined

from .cards import Card, text_block
from .rpc import Json

Update = Callable[[str, Json], None]

TAKEN_BACK = "*The reply above broke off and does not count. Trying again.*"
_CHUNKS = {"content": "agent_message_chunk", "reasoning": "agent_thought_chunk"}


class SessionUpdates:
    def __init__(self, update: Update, roots: Roots) -> None:
        self._update, self._roots = update, roots
        self.cards: dict[str, Card] = {}
        """Those that have not ended, by the model's id of the call."""
        self.delegations: dict[str, str] = {}
        """The ids of the calls that start subagents, by their cards' ids, in the order of their numbers."""
        self._subagents: dict[str, SessionUpdates] = {}
        self._kinds: dict[str, TextKind] = {}
        self._cut_message = ""
        """The message that the output limit has cut, in which the content goes on."""

    def hear(self, event: ev.GenerationEvent) -> None:
        match event:
            case ev.Delta():
                self._kinds[event.event_id] = event.event_type
                resumed = self._cut_message if event.event_type == "content" else ""
                self._say(event.event_type, resumed or event.event_id, event.content)
            case ev.TextCut():
                self._cut_message = self._cut_message or event.event_id
            case ev.Reset():
                self._cut_message = ""
                # The protocol cannot take text back, so the reader is told where the good text starts.
                kinds = {self._kinds.get(key) for key in event.event_ids}
                kind: TextKind = "content" if "content" in kinds else "reasoning"
                self._say(kind, event.event_ids[-1] + "/retry", f"\n\n{TAKEN_BACK}\n\n")
            case ev.ToolGroupAdded():
                self._cut_message = ""
                self._open(event.event, event.tool_calls)
            case ev.ToolCallMoved(status="running"):
                self.change(self.cards[event.tool_call_id].started(event.access))
            case ev.ToolOutput() if event.tool_call_id in self.cards:
                self.change(self.cards[event.tool_call_id].writing(event.content))
            case ev.ToolCallResult() if card := self.cards.pop(event.tool_call_id, None):
                self._end(card, event, {})
            case ev.SubagentEvent() if card := self.cards.get(event.subagent_id):
                if isinstance(event.event, ev.GenerationAccepted):
                    self._subagents[event.subagent_id] = self._inside(card)
                elif isinstance(event.event, ev.UsageReported):
                    self.change(card.spent(event.event.usage))
                self._subagents[event.subagent_id].hear(event.event)
            case ev.NoticeAdded():
                self._remark(event.notice.text)
            case ev.ContextGathered():
                for item in event.items:
                    if item.status == "omitted":
                        self._remark(f"Left out: {item.label} ({item.note}).")
            case ev.StreamDone() | ev.StreamError():
                for card in self.cards.values():
                    self.change(card.ended(False, "The turn ended before this call did."))
                if not event.saved:
                    self._remark("This turn could not be saved.")

    def replay(self, message: Message) -> None:
        if message.role == "user":
            unnamed = (f"[{each.name}]" for each in message.attachments if each.name not in message.content)
            chunk = {"messageId": message.id, "content": text_block(" ".join([message.content, *unnamed]))}
            self._update("user_message_chunk", chunk)
            return
        if not message.timeline and message.role in ("assistant", "error") and message.content:
            self._say("content", message.id, message.content)
        calls = {(call.round, call.tool_call_id): call for call in message.tool_calls}
        for step in rejoined(message.timeline):
            if isinstance(step, Text):
                self._say(step.type, step.id, step.content)
                continue
            made = [call for key in step.tool_call_ids if (call := calls.get((step.round, key)))]
            for card, call in zip(self._open(step, made), made, strict=True):
                for answer in (each for each in message.subagents if each.id == call.tool_call_id):
                    self._inside(card).replay(answer)
                    self.change(card.spent(answer.usage) if answer.usage else None)
                self._end(card, call, card.started(call.access))
        if message.error:
            self._remark(message.error)

    def asking(self, call: ev.Approval) -> Json | None:
        """The call's card, with its question. None if the call has ended."""
        card = self._subagents.get(call.subagent_id, self).cards.get(call.id)
        fields, parent = card.asking(call) if card else None, self.cards.get(call.subagent_id)
        return parent.nested(fields) if parent and fields else fields

    def _inside(self, card: Card) -> "SessionUpdates":
        """For a subagent: its calls get cards of their own, and its text goes on its card."""

        def update(kind: str, fields: Json) -> None:
            if kind == _CHUNKS["content"]:
                self.change(card.writing(fields["content"]["text"]))
            elif kind not in (_CHUNKS["reasoning"], "plan"):
                self._update(kind, card.nested(fields))

        return SessionUpdates(update, self._roots)

    def show_terminal(self, line: str, terminal_id: str) -> None:
        """On the card of that command. Read-only ones run several at a time."""
        cards = (card for each in (self, *self._subagents.values()) for card in each.cards.values())
        if card := next((card for card in cards if card.awaits_terminal_for(line)), None):
            self.change(card.in_terminal(terminal_id))

    def add(self, fields: Json) -> None:
        self._update("tool_call", fields)

    def change(self, fields: Json | None) -> None:
        if fields:
            self._update("tool_call_update", fields)

    def _open(self, group: ToolGroup, calls: Sequence[ToolCall]) -> list[Card]:
        # Some servers use a call's id again, and the protocol needs one that is unique in the session.
        cards = [Card(f"{group.id}/{call.tool_call_id}", call, self._roots) for call in calls]
        for card, call in zip(cards, calls, strict=True):
            self.cards[call.tool_call_id] = card
            if call.kind == "delegate":
                self.delegations[card.id] = call.tool_call_id
                card.number(len(self.delegations))
            self.add(card.opened())
        return cards

    def _end(self, card: Card, call: ev.ToolCallResult | ToolCall, unsent: Json) -> None:
        succeeded = call.status == "completed"
        self.change(unsent | card.ended(succeeded, call.result, call.changes))
        if succeeded and card.todos is not None:
            plan = [
                {"content": todo.content, "status": todo.status, "priority": "medium"} for todo in card.todos
            ]
            self._update("plan", {"entries": plan})

    def _say(self, kind: TextKind, message_id: str, text: str) -> None:
        self._update(_CHUNKS[kind], {"messageId": message_id, "content": text_block(text)})

    def _remark(self, text: str) -> None:
        """In a code block, since it may quote a server or a file."""
        self._update(_CHUNKS["content"], {"content": text_block(f"\n\n{fenced(text, 'text')}\n\n")})
