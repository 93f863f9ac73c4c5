"""A host's functions as hooks. One that fails lets nothing pass that it was there to check."""

from collections.abc import Callable
from functools import partial
from typing import Any

from whalepod_actors.messages import Decision
from whalepod_actors.ports.workspace import TurnFacts
from whalepod_actors.rules.failure import TurnFailed
from whalepod_protocol.errors import InvalidInput, reason_of
from whalepod_protocol.hooks import HookEvent

from ...system.host_calls import call_host
from ...system.logs import log
from ..arguments import expect
from . import Hooks, TurnEnd
from .contract import NO_REASON, Hook, HookInput, HookOutput


def functions_for(event: HookEvent, hooks: Hooks, turn: TurnFacts) -> list[Hook]:
    if event == "PreToolUse" and hooks.before_tool:
        return [partial(_before_tool, hooks.before_tool)]
    if event == "PostToolUse" and hooks.after_tool:
        return [partial(_after_tool, hooks.after_tool)]
    if event in ("Stop", "SubagentStop") and hooks.turn_end:
        return [partial(_turn_end, hooks.turn_end, turn)]
    return []


async def _before_tool(function: Callable[..., Any], given: HookInput) -> HookOutput:
    try:
        answer = await _answer("before_tool", partial(function, given.request), Decision | bool | None)
    except InvalidInput as error:
        return HookOutput("The host could not decide.", for_user=str(error))
    decision = answer if isinstance(answer, Decision) else Decision(answer is not False)
    return HookOutput(note=decision.note) if decision.approved else HookOutput(decision.note or NO_REASON)


async def _after_tool(function: Callable[..., Any], given: HookInput) -> HookOutput:
    call = partial(function, given.request, given.result)
    try:
        # A thread cannot be stopped. One that may change files is waited for, or it would outlive the lease.
        answer = await _answer("after_tool", call, str | Decision | None, waits=given.under_lease)
    except InvalidInput as error:
        return HookOutput(for_user=str(error))
    return HookOutput(note=answer.note if isinstance(answer, Decision) else answer or "")


async def _turn_end(function: Callable[..., Any], turn: TurnFacts, given: HookInput) -> HookOutput:
    end = TurnEnd(turn.conversation_id, turn.generation_id, turn.subagent_id, given.text, given.sent_back)
    try:
        return HookOutput(await _answer("turn_end", partial(function, end), str | None) or "")
    except InvalidInput as error:
        raise TurnFailed("hook", str(error)) from None


async def _answer(name: str, call: partial[Any], hint: Any, *, waits: bool = False) -> Any:
    try:
        answer = await call_host(call, abandon_on_cancel=not waits)
        expect("its answer", answer, hint)
    except (Exception, SystemExit) as error:
        log.exception("the hook %s failed", name)
        raise InvalidInput(f"The hook {name} failed: {reason_of(error)}") from None
    return answer
