"""Getting leave for one tool call: from the mode, the reviewer, a rule or a person."""

from collections.abc import Awaitable, Callable

from whalepod_protocol import events, journal
from whalepod_protocol.transcript import Call

from .messages import Decision
from .ports.tools import Action
from .rules import notes
from .rules.failure import Refused
from .rules.permissions import TABLE, Verdict, kind_of
from .run import Run

Ask = Callable[[events.Approval], Awaitable[Decision]]


async def authorise(run: Run, call: Call, action: Action, verdict: Verdict, ask: Ask) -> bool:
    """Return if the action may run: True if a person said so."""
    kind = kind_of(action, verdict)
    if kind and TABLE[run.mode][kind] == "run":
        return False
    rule = None if action.sensitive or verdict.risk == "critical" else action.rule
    if rule and run.services.redact(rule) != rule:
        rule = None  # Rules are stored, and keys never are.
    if rule and (rule in run.state.conversation.allowed or await run.workbench.allows(rule)):
        return False
    if verdict.is_sure and verdict.decision == "revise":
        raise Refused(notes.revise(verdict.reason))
    if not run.services.attended:
        raise Refused(notes.NO_ONE_TO_ASK)
    function = events.Function(call.name, call.arguments)
    decision = await ask(
        events.Approval(
            action.preview, bool(rule), verdict.risk, verdict.reason, id=call.id, function=function
        )
    )
    if not decision.approved:
        raise Refused(notes.rejected(decision.note))
    if rule and decision.always == "conversation":
        run.ledger.record(journal.Allowed(rule))
    elif rule and decision.always == "workspace":
        await run.workbench.allow(rule)
    return True
