"""A reader's place in a conversation. Live turns and stored ones are told by the same steps."""

from collections.abc import Iterator

from whalepod_protocol.history import Conversation, Message
from whalepod_protocol.timeline import Text, ToolCall, ToolGroup

from . import cards
from .folded import FoldedOutput
from .frame import Lines
from .markdown import MarkdownStream
from .painting import note, remark
from .subagents import live_subagent, subagent_card

RECENT_TURNS = 3


class TimelineReader:
    """Starts at the last few turns."""

    def __init__(self, conversation: Conversation, folded: FoldedOutput) -> None:
        self._conversation, self._folded = conversation, folded
        self.previewed: set[str] = set()
        """The calls whose diff was shown with their question."""
        self._go_to(max(0, len(conversation.messages) - 2 * RECENT_TURNS))

    def _go_to(self, message: int) -> None:
        self._message = message
        self._event = 0
        self._within = 0
        """Characters of a text, or calls of a group."""
        self._notices = self._context = 0
        self._answer = MarkdownStream()
        self._in_cards = False

    def rewind(self) -> None:
        """After turns have been dropped."""
        self._go_to(min(self._message, len(self._conversation.messages)))

    def forget(self, event_ids: list[str]) -> None:
        """Before these leave the timeline, as their attempt has failed."""
        messages = self._conversation.messages
        if self._message == len(messages) - 1:
            timeline = messages[-1].timeline
            if any(event.id in event_ids for event in timeline[self._event : self._event + 1]):
                self._within, self._answer = 0, MarkdownStream()
            self._event = sum(event.id not in event_ids for event in timeline[: self._event])

    def take(self, width: int) -> Lines:
        """What has been finished since the last call."""
        lines: Lines = []
        for message in self._conversation.messages[self._message :]:
            if message.role == "user":
                lines += cards.prompt_card(message, width, self._folded)
            else:
                lines += self._take_answer(message, width)
                if message.generation_status == "running":
                    break
            self._go_to(self._message + 1)
        return lines

    def live(self, width: int) -> Lines:
        """What is not finished, as of the last `take`."""
        lines = self._answer.live(width)
        for answer in self._conversation.messages[self._message :][:1]:
            for event in answer.timeline[self._event :][:1]:
                if isinstance(event, ToolGroup):
                    lines += [] if self._in_cards else [""]
                    for call in _calls(answer, event)[self._within :]:
                        if call.kind == "delegate":
                            lines += live_subagent(answer, call, width)
                        else:
                            lines += cards.live_call(call, width)
                elif event.type == "reasoning":
                    lines += cards.live_thought(event.content, width)
        return lines

    def _take_answer(self, answer: Message, width: int) -> Iterator[str]:
        running = answer.generation_status == "running"
        yield from self._take_remarks(answer)
        for event in answer.timeline[self._event :]:
            if isinstance(event, ToolGroup):
                yield from self._answer.finish(width)
                yield from self._take_calls(answer, event, width)
                if running and self._within < len(event.tool_call_ids):
                    return
            else:
                growing = running and event is answer.timeline[-1]
                yield from self._take_text(event, width, growing=growing)
                if growing:
                    return
            self._event, self._within = self._event + 1, 0
        if not running:
            self._answer.feed("" if answer.timeline else answer.content)
            yield from self._answer.finish(width)
            if answer.generation_status:
                # `/continue` sends the queue if there is one, and else goes on with the last turn.
                is_last = answer is self._conversation.messages[-1]
                yield from cards.outcome_card(answer, can_continue=is_last and not self._conversation.queue)

    def _take_remarks(self, answer: Message) -> Iterator[str]:
        for item in answer.context[self._context :]:
            if item.status != "included":
                yield from note(f"  {item.label}: {item.status}. {item.note}", "yellow")
        for notice in answer.notices[self._notices :]:
            yield from remark(notice.text, "yellow")
        self._context, self._notices = len(answer.context), len(answer.notices)

    def _take_text(self, text: Text, width: int, *, growing: bool) -> Lines:
        self._in_cards = False
        if text.type == "reasoning":
            return [] if growing else cards.thought_card(text.content, width, self._folded)
        self._answer.feed(text.content[self._within :])
        self._within = len(text.content)
        return self._answer.take(width) if growing or text.cut else self._answer.finish(width)

    def _take_calls(self, answer: Message, group: ToolGroup, width: int) -> Iterator[str]:
        for call in _calls(answer, group)[self._within :]:
            if call.status in ("pending", "awaiting_confirmation", "running"):
                return
            previewed = call.tool_call_id in self.previewed
            yield from [] if self._in_cards else [""]
            if call.kind == "delegate":
                yield from subagent_card(answer, call, width, self._folded)
            else:
                yield from cards.call_card(call, width, self._folded, previewed=previewed)
            self._within, self._in_cards = self._within + 1, True


def _calls(answer: Message, group: ToolGroup) -> list[ToolCall]:
    calls = answer.tool_calls
    return [call for call in calls if call.round == group.round and call.tool_call_id in group.tool_call_ids]
