"""Reads `hooks`, which is often pasted from another agent's settings. What will not run is reported."""

import re
from typing import Any, get_args

from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.hooks import HookEvent

EVERY_TOOL = ("", "*")
_EVENTS = get_args(HookEvent)
_HARMLESS_KEYS = {"type", "command", "timeout", "statusMessage"}


def known_hooks(given: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    """Without the events and the kinds of hook that we do not have. A wrong shape is left to the decoder."""
    known = {}
    for event, groups in given.items():
        if event not in _EVENTS:
            problems.append(f"hooks[{event!r:.80}] never runs. The events are {', '.join(_EVENTS)}.")
        elif isinstance(groups, list):
            known[event] = [_group(each, f"hooks[{event!r}]", problems) for each in groups]
        else:
            raise InvalidInput(f"hooks[{event!r}] must be a list.")
    return known


def _group(group: Any, where: str, problems: list[str]) -> Any:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        raise InvalidInput(f'Each entry of {where} must be like {{"hooks": [{{"command": "..."}}]}}.')
    if isinstance(matcher := group.get("matcher"), str) and matcher not in EVERY_TOOL:
        try:
            re.compile(matcher)
        except re.error as error:
            raise InvalidInput(f"A matcher in {where} is not a regular expression: {error}.") from None
    ignored, commands = group.keys() - {"matcher", "hooks"}, []
    for hook in group["hooks"]:
        if isinstance(hook, dict) and hook.get("type", "command") != "command":
            problems.append(f"A hook in {where} never runs, as its type is not command.")
        else:
            commands.append(hook)
            ignored |= hook.keys() - _HARMLESS_KEYS if isinstance(hook, dict) else set()
    problems += (f"{key!r:.80} in {where} is ignored." for key in sorted(ignored))
    return group | {"hooks": commands}
