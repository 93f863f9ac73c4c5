"""Getting leave for one tool call: from the mode, the reviewer, a rule or a person."""

from collections.abc import Awaitable, Callable

from whalepod_protocol import events, journal
from whalepod_protocol.transcript import Call

from .assignment import Assignment
from .messages import Decision
from .ports.tools import Action
from .rules import allowing, notes
from .rules.failure import Refused
from .rules.permissions import Authority, Verdict, authority_for, may_be_covered

AskUser = Callable[[events.Approval], Awaitable[Decision]]


async def authorise(
    turn: Assignment, call: Call, action: Action, verdict: Verdict, ask: AskUser
) -> Authority:
    """Say what lets the action run, or raise `Refused`."""
    coverable = may_be_covered(action, verdict)
    rules = await _rules_in_force(turn, call, action) if coverable else set()
    authority = authority_for(action, verdict, turn.mode(), rules)
    if authority == "revise":
        raise Refused(notes.revise(verdict.reason))
    if authority:
        return authority
    if not turn.attended:
        raise Refused(notes.NO_ONE_TO_ASK)

    offers = allowing.offers_for(action, rules) if coverable else []
    # Rules are stored, and secrets never are.
    offers = [offer for offer in offers if all(turn.workspace.mask(rule) == rule for rule in offer)]
    decision = await ask(
        events.Approval(
            action.preview,
            bool(offers),
            verdict.risk,
            verdict.reason,
            scopes=tuple(map(allowing.coverage, offers)),
            conversation_only=turn.log.private,
            cause=verdict.cause,
            id=call.id,
            function=events.Function(call.name, call.arguments),
        )
    )
    if not decision.approved:
        raise Refused(notes.rejected(decision.note))
    for rule in allowing.chosen(offers, action, decision.scope) if decision.always else ():
        if decision.always == "workspace" and not turn.log.private:
            await turn.workspace.allow(rule)
        else:
            turn.log.record(journal.Allowed(rule))
    return "person"


async def _rules_in_force(turn: Assignment, call: Call, action: Action) -> set[str]:
    rules = set(turn.allowed)
    # A host names a tool, and cannot know how its own rule is spelt.
    if action.rule and allowing.tool_rule(call.name) in rules:
        rules.add(action.rule)
    # What was saved was meant for work that someone watches.
    if turn.attended:
        rules.update(turn.log.allowed, await turn.workspace.rules())
    return rules
