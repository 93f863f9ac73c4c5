"""A subagent, with its own calls nested under it."""

from whalepod_protocol.history import Message
from whalepod_protocol.text import dollars
from whalepod_protocol.timeline import ToolCall

from ..text import counted, one_line
from ..words import subject_of
from .cards import call_title, changes_card
from .folded import FoldedOutput
from .frame import Lines
from .painting import note

LIVE_CALLS = 3
_ENDINGS = {"cancelled": "stopped", "interrupted": "interrupted", "error": "failed"}


def subagent_numbers(turn: Message) -> dict[str, str]:
    """Their ids, by the numbers that `/stop` takes."""
    calls = (call for call in turn.tool_calls if call.kind == "delegate")
    return {str(number): call.tool_call_id for number, call in enumerate(calls, 1)}


def subagent_name(turn: Message, subagent_id: str) -> str:
    calls = (call for call in turn.tool_calls if call.tool_call_id == subagent_id)
    return next((one_line(f"Subagent {subject_of(call)}", 60) for call in calls), "")


def live_subagent(turn: Message, call: ToolCall, width: int) -> Lines:
    stops = (f"/stop {number}" for number, key in subagent_numbers(turn).items() if key == call.tool_call_id)
    calls, totals = _work_of(turn, call)
    if call.status != "running":
        return [call_title(call, width, *totals)]
    return [call_title(call, width, *totals, *stops), *_nested(calls[-LIVE_CALLS:], width)]


def subagent_card(turn: Message, call: ToolCall, width: int, folded: FoldedOutput) -> Lines:
    calls, totals = _work_of(turn, call)
    whole = folded.keep(lambda: [*_nested(calls, width), *note(call.result, "")])
    return [call_title(call, width, *totals, whole), *changes_card(call, folded, previewed=False)]


def _work_of(turn: Message, call: ToolCall) -> tuple[list[ToolCall], list[str]]:
    """Its calls, and what to say of it."""
    for answer in turn.subagents:
        if answer.id == call.tool_call_id:
            cost = answer.usage.cost_usd if answer.usage else 0
            ending = _ENDINGS.get(answer.generation_status or "", "")
            return answer.tool_calls, [ending, counted(len(answer.tool_calls), "call"), dollars(cost)]
    return [], ["waits for a slot"] if call.status == "running" else []


def _nested(calls: list[ToolCall], width: int) -> Lines:
    return [f"    {call_title(call, width - 4)}" for call in calls]
