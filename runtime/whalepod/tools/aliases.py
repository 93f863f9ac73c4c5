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
}
_REMARKS = ("description", "explanation", "justification", "reason")
"""Other agents' tools take these to show them. They change nothing."""
_AUTOLINK = re.compile(r"\[([^\[\]]+)\]\(https?://\1/?\)")
"""What a chat window makes of `notes.md`, and what models have learnt from it."""


def as_meant(call: Call, tools: Mapping[str, Tool], builtin: Collection[str]) -> Call:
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
        arguments = _in_our_words(arguments, schema["properties"])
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


def _says(call: Call, written: bytes) -> bool:
    try:
        return dumps(loads(call.arguments)) == written
    except InvalidInput:
        return False
