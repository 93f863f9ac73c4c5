"""From what the model wrote to an action."""

from collections.abc import Mapping

from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.text import clip
from whalepod_protocol.timeline import ToolCall
from whalepod_protocol.transcript import Call

from ..ports.tools import Action, Tool, ToolError
from . import notes


async def prepare(tools: Mapping[str, Tool], call: Call, *, may_be_cut: bool = False) -> Action:
    try:
        # Some servers send nothing for no arguments, but so does a reply that was cut off.
        arguments = loads(call.arguments if may_be_cut or call.arguments.strip() else "{}")
    except InvalidInput as error:
        raise ToolError(
            notes.CALL_CUT_OFF if may_be_cut else f"Nothing ran. The arguments are not JSON. {error}."
        ) from None
    if call.name not in tools:
        raise ToolError(f"There is no tool {call.name!r}. The tools are: {', '.join(tools) or 'none'}.")
    if not isinstance(arguments, dict):
        raise ToolError("Nothing ran. The arguments must be one JSON object.")
    return await tools[call.name].prepare(arguments)


def outline(calls: list[ToolCall]) -> list[str]:
    return [f"{call.tool_name[:60]} {clip(call.arguments, 160)} -> {call.status}" for call in calls]
