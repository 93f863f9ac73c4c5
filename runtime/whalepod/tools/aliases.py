"""A call as we would have written it. Models know the tools of other agents, and slip into their names."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from attrs import evolve

from whalepod_actors.ports.tools import Tool
from whalepod_protocol.codec import dumps, loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.transcript import Call

from .coercion import coerced, parsed, respelt, unwrapped

_TOOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "bash": ("run_terminal_command", {}),
    "read": ("read_file", {}),
    "write": ("create_file", {}),
    "edit": ("edit_file", {}),
    "glob": ("find_files", {}),
    "grep": ("search_content", {"regex": True}),
}
"""Those of DeepSeek's own harness, each with ours and with what its name implies."""
_ARGUMENTS = {
    "file_path": "path",
    "workdir": "cwd",
    "old_string": "search",
    "new_string": "replace",
    "pattern": "query",
    "include": "filePattern",
    "glob": "filePattern",
    "source": "path",
    "from": "path",
    "old_path": "path",
    "destination": "to",
    "new_path": "to",
    "-i": "ignoreCase",
    "start_line": "offset",
}
_REMARKS = ("description", "explanation", "justification", "reason")
"""Other agents' tools take these to show them. They change nothing."""
_MAX_TIMEOUT_SECONDS = 1800
_AUTOLINK = re.compile(r"\[([^\[\]]+)\]\(https?://\1/?\)")
"""What a chat window makes of `notes.md`, and what models have learnt from it."""


def as_meant(call: Call, tools: Mapping[str, Tool], builtin: Collection[str], *, may_write: bool) -> Call:
    """`builtin` names those of the `tools` that are ours. A call that is right keeps its bytes."""
    name, implied = call.name, dict[str, Any]()
    if name not in tools:
        name, implied = _TOOLS.get(name.lower(), ("", {}))
        if name not in builtin:
            return call
    schema = tools[name].spec.parameters
    arguments = unwrapped(parsed(call.arguments), call.name, schema)
    if not isinstance(arguments, dict):
        return evolve(call, name=name)
    if name in builtin:
        arguments = _in_our_terms(_in_our_words(arguments, schema["properties"]), schema["properties"])
        if not may_write and "readOnly" in schema["properties"] and "unconfined" not in arguments:
            implied = implied | {"readOnly": True}
        arguments |= {key: value for key, value in implied.items() if key not in arguments}
    if name == "run_terminal_command" and name in builtin:
        background = coerced(arguments.get("run_in_background"), {"type": "boolean"})
        if background is False or (background is True and "start_job" in builtin):
            del arguments["run_in_background"]
            if background:
                name = "start_job"
                arguments.pop("timeoutMs", None)
    written = dumps(coerced(arguments, schema))
    return evolve(call, name=name, arguments=call.arguments if _says(call, written) else written.decode())


def _in_our_words(arguments: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    names = {theirs: ours for theirs, ours in _ARGUMENTS.items() if ours in known} | {k: k for k in known}
    return {
        key: _AUTOLINK.sub(r"\1", value) if key in ("path", "to", "cwd") and isinstance(value, str) else value
        for key, value in respelt(arguments, names).items()
        if key in known or key not in _REMARKS
    }


def _in_our_terms(arguments: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Options that ours differ from by more than a name. One that clashes with ours stays, to be refused."""
    result = dict(arguments)

    def number(key: str) -> int:
        value = coerced(arguments.get(key), {"type": "integer"})
        return value if type(value) is int else 0

    def replace(theirs: Collection[str], ours: str, value: int) -> None:
        if value > 0 and ours in known and ours not in arguments:
            for key in theirs:
                del result[key]
            result[ours] = value

    # Agents differ on the unit. This takes the longer reading that we allow, so nothing is ended early.
    timeout = number("timeout")
    replace(["timeout"], "timeoutMs", timeout * 1000 if timeout <= _MAX_TIMEOUT_SECONDS else timeout)
    for key in ("end_line", "endLine"):
        replace([key], "limit", number(key) - max(number("offset"), 1) + 1)
    around = [key for key in ("-A", "-B", "-C") if number(key)]
    replace(around, "context", max(map(number, around), default=0))
    if "context" in known:
        # Matches always come with their lines and numbers, which tells all that these ask for.
        result.pop("-n", None)
        if result.get("output_mode") in ("content", "files_with_matches"):
            del result["output_mode"]
    return result


def _says(call: Call, written: bytes) -> bool:
    try:
        return dumps(loads(call.arguments)) == written
    except InvalidInput:
        return False
