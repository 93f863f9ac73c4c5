"""What may run unasked in each mode."""

from collections.abc import Collection, Mapping
from typing import Literal

from attrs import evolve

from whalepod_protocol.classes import frozen
from whalepod_protocol.errors import Cause
from whalepod_protocol.settings import Mode
from whalepod_protocol.timeline import Risk

from ..ports.tools import Action
from .allowing import covering

Kind = Literal["read", "web", Risk]

Authority = Literal["mode", "reviewer", "words", "rule", "person"]
"""What let a call run. `words` is a rule by leading words, which no one has seen the rest of, and `rule` is
any other. `mode` is for reads and the web."""

# ruff: noqa: E501
# fmt: off
TABLE: Mapping[Mode, Mapping[Kind, Literal["run", "ask", "refuse"]]] = {
    "plan":         {"read": "run", "web": "ask", "routine": "refuse", "elevated": "refuse", "critical": "refuse"},
    "default":      {"read": "run", "web": "ask", "routine": "ask",    "elevated": "ask",    "critical": "ask"},
    "auto-approve": {"read": "run", "web": "run", "routine": "run",    "elevated": "ask",    "critical": "ask"},
    "full-access":  {"read": "run", "web": "run", "routine": "run",    "elevated": "run",    "critical": "ask"},
}
# fmt: on

AUTOMATIC_MODES = {mode for mode, row in TABLE.items() if row["routine"] == "run"}


@frozen
class Verdict:
    """The change reviewer's. The default stands for no review, or one that failed."""

    decision: Literal["approve", "revise", "manual_confirmation"] = "manual_confirmation"
    risk: Risk | None = None
    confidence: Literal["very_low", "low", "medium_low", "medium", "medium_high", "high", "very_high"] = (
        "very_low"
    )
    reason: str = ""
    cause: Cause | None = None
    """Why there was no review."""

    @property
    def is_sure(self) -> bool:
        return self.confidence in ("medium_high", "high", "very_high")

    def for_action(self, action: Action) -> "Verdict":
        return evolve(self, risk="elevated") if action.elevated and self.risk == "routine" else self


def kind_of(action: Action, verdict: Verdict) -> Kind | None:
    """The action's column in the table, or None if only a person can say."""
    if action.sensitive or action.warns:
        return None
    if action.effect != "change":
        return action.effect
    return verdict.risk if verdict.is_sure and verdict.decision == "approve" else None


def may_be_covered(action: Action, verdict: Verdict) -> bool:
    """Whether any rule could stand in for a person."""
    return action.rule is not None and not action.sensitive and verdict.risk != "critical"


def authority_for(
    action: Action, verdict: Verdict, mode: Mode, rules: Collection[str]
) -> Authority | Literal["revise"] | None:
    """What lets the action run, or None if a person must say. Of several, the one that grants the most."""
    if verdict.is_sure and verdict.decision == "revise":
        return "revise"
    cover = covering(action, rules) if may_be_covered(action, verdict) else None
    kind = kind_of(action, verdict)
    if cover != "rule" and kind and TABLE[mode][kind] == "run":
        return "reviewer" if action.effect == "change" else "mode"
    return cover


def as_authorised(action: Action, authority: Authority, mode: Mode) -> Action:
    """The action with no more rights than were granted."""
    unseen = authority == "words" or (authority == "reviewer" and mode != "full-access")
    if unseen and action.run_confined:
        return action._replace(run=action.run_confined, access="confined")
    return action
