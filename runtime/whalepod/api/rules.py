"""Approval rules, as a host passes, lists and revokes them."""

import shlex
from collections.abc import Collection, Sequence

from whalepod_actors.ports.tools import Tool, ToolError
from whalepod_actors.rules import allowing
from whalepod_protocol.errors import InvalidInput, NotFound

from ..system.shell import is_powershell
from ..tools.registry import BUILTIN_TOOLS

_FILE_TOOLS = [
    name for name, tool in BUILTIN_TOOLS.items() if tool.look.kind in ("create", "edit", "move", "delete")
]


def passed_rules(allow: Collection[str], tools: Sequence[Tool]) -> frozenset[str]:
    """What `allow=` and `--allow` were given, spelt as stored rules are."""
    own = {each.spec.name for each in tools}
    return frozenset(_passed_rule(text.strip(), own) for text in allow)


def rule_with_id(rule_id: str, rules: Collection[str]) -> str:
    for rule in rules:
        if allowing.id_of(rule) == rule_id:
            return rule
    raise NotFound(f"There is no rule with the id {rule_id!r:.40}.").coded("no_rule")


def _passed_rule(text: str, own_tools: Collection[str]) -> str:
    name = text.removeprefix("tool:")
    if text == allowing.EDITS:
        return text
    if name in own_tools or name in _FILE_TOOLS or name.startswith("mcp__"):
        return allowing.tool_rule(name)
    if name != text or name in BUILTIN_TOOLS:
        known = ", ".join([*_FILE_TOOLS, *sorted(own_tools), "mcp__SERVER__TOOL"])
        raise InvalidInput(f"No rule can allow the tool {name!r}. Those that one can are: {known}.")
    return _command_rule(text)


def _command_rule(text: str) -> str:
    from ..commands.leading import leading_words
    from ..commands.syntax import parse

    if is_powershell():
        raise InvalidInput(f"Cannot allow {text!r:.80}: rules need bash, so install Git for Windows.")
    exact = text.removeprefix("exact:").strip()
    try:
        line = parse(exact)
    except (ToolError, UnicodeError) as error:
        raise InvalidInput(f"Cannot allow {text!r:.80}: {error}") from None
    if not line.parsed or not line.commands:
        raise InvalidInput(f"Cannot allow {text!r:.80}: it is not a command line that can be parsed.")
    commands = leading_words(exact, line)
    if exact != text or len(commands) != 1:
        return allowing.exact_rule(exact, "./")
    if (words := shlex.join(line.commands[0])) in commands[0].covering:
        return allowing.words_rule(words)
    raise InvalidInput(
        f"Cannot allow all that starts with {text!r:.80}. Leading words are plain words, such "
        "as 'npm test', and never `rm` or just a shell, an interpreter or a wrapper. To allow this very "
        "line, put exact: before it."
    )
