"""Rules that let a call run unasked: how they are spelt, what they cover, and which to offer.

A rule is stored as a string: `words:npm test`, `command in './': make`, `edits`, or a tool's name.
"""

import ast
import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from attrs import evolve

from whalepod_protocol.looks import ToolKind, stored_look
from whalepod_protocol.rules import Always, Coverage, Rule, Scope

from ..ports.tools import Action

EDITS = "edits"
_WORDS = "words:"
_TOOL = "tool:"
_ISOLATED = ", also from an isolated conversation"
_EXACT = re.compile(r"""(command|job) in ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"): (.*)""", re.DOTALL)
_BY_KIND: dict[ToolKind | None, str] = {"delete": "deleting any file", "move": "moving any file"}


def words_rule(words: str) -> str:
    return _WORDS + words


def exact_rule(line: str, cwd: str, *, job: bool = False) -> str:
    return f"{'job' if job else 'command'} in {cwd!r}: {line}"


def tool_rule(name: str) -> str:
    return _TOOL + name


def from_a_checkout(rule: str) -> str:
    """For a tool that is not given the checkout's path."""
    return rule + _ISOLATED


def covering(action: Action, rules: Collection[str]) -> Literal["rule", "words"] | None:
    """`words` if the action is covered, but only by leading words."""
    if action.rule in rules or (action.is_edit and EDITS in rules):
        return "rule"
    covered = (any(words_rule(words) in rules for words in each.covering) for each in action.commands)
    return "words" if action.commands and all(covered) else None


def offers_for(action: Action, rules: Collection[str]) -> list[tuple[str, ...]]:
    """Each offer is the rules that it would add to `rules`. The widest comes first, the action's own last."""
    if action.rule is None:
        return []
    lacking = [each for each in action.commands if not any(words_rule(w) in rules for w in each.covering)]
    offers: list[tuple[str, ...]] = [(EDITS,)] if action.is_edit else []
    if lacking and all(each.usual for each in lacking):
        offers.append(tuple(dict.fromkeys(words_rule(each.usual) for each in lacking)))
    return [*offers, (action.rule,)]


def chosen(offers: Sequence[tuple[str, ...]], action: Action, scope: Scope | None) -> tuple[str, ...]:
    """The rules of the offer with that scope, or else none. No scope means the action's own rule."""
    matching = (
        offer for offer in offers if (coverage(offer).scope == scope if scope else offer == (action.rule,))
    )
    return next(matching, ())


def coverage(rules: Sequence[str]) -> Coverage:
    """Of one rule, or of several by leading words."""
    rule = rules[0]
    if rule.endswith(_ISOLATED) and not _EXACT.fullmatch(rule) and not rule.startswith(_WORDS):
        plain = coverage([rule.removesuffix(_ISOLATED)])
        return evolve(plain, description=plain.description + _ISOLATED)
    if rule == EDITS:
        return Coverage("edits", "all edits: creating and changing files, but not moving or deleting them")
    if rule.startswith(_WORDS):
        subjects = tuple(each.removeprefix(_WORDS) for each in rules)
        starts = " or ".join(f"`{each}`" for each in subjects)
        return Coverage("words", f"any command or job that starts with {starts}", subjects)
    if match := _EXACT.fullmatch(rule):
        kind, cwd, line = match[1], _unquoted(match[2]), match[3]
        return Coverage("exact", f"exactly the {kind} `{line}` in {cwd}", (line,), cwd, kind == "job")
    # An MCP tool's name is followed by a digest of its server's address.
    name = re.sub(r" [0-9a-f]{16}$", "", rule.removeprefix(_TOOL))
    return Coverage("tool", _BY_KIND.get(stored_look(name).kind, f"any call of the tool {name}"), (name,))


def listed(rules: Iterable[str], kept_for: Always) -> list[Rule]:
    return [Rule(id_of(rule), kept_for, coverage([rule])) for rule in dict.fromkeys(rules)]


def id_of(rule: str) -> str:
    return hashlib.sha256(rule.encode(errors="surrogatepass")).hexdigest()[:8]


def _unquoted(literal: str) -> str:
    try:
        return str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):  # People edit rules by hand.
        return literal
