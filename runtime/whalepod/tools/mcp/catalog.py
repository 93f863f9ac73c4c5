"""A server's tools, as the model is offered them."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from whalepod_actors.ports.tools import ToolSpec
from whalepod_protocol.codec import dumps
from whalepod_protocol.settings import McpServer
from whalepod_protocol.text import clip

from .schema import acceptable

MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 4000
MAX_CATALOG_BYTES = 512 * 1024


class ToolCatalog(NamedTuple):
    specs: dict[str, ToolSpec]
    """By the server's own names, in order."""
    left_out: int
    not_found: list[str]
    """Names in the entry's filters. One that is misspelt leaves a tool on which the user meant to be off."""


def catalog_of(server: str, listed: Sequence[Mapping[str, Any]], entry: McpServer) -> ToolCatalog:
    by_name = {tool["name"]: tool for tool in listed if entry.offers(tool["name"])}
    not_found = {*entry.disabled_tools, *(entry.enabled_tools or ())} - {tool["name"] for tool in listed}
    specs, room = {}, MAX_CATALOG_BYTES
    for name, tool in sorted(by_name.items()):
        description = clip(tool.get("description") or tool.get("title") or name, MAX_DESCRIPTION_LENGTH)
        spec = ToolSpec(tool_name(server, name), description, acceptable(tool.get("inputSchema")))
        if (size := len(dumps(list(spec)))) <= room:
            specs[name] = spec
            room -= size
    return ToolCatalog(specs, len(by_name) - len(specs), sorted(not_found))


def tool_name(server: str, tool: str) -> str:
    """It depends on nothing else, so a tool keeps its name when other servers come and go."""
    name = f"mcp__{server}__{tool}"
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if valid == name and len(name) <= MAX_NAME_LENGTH and "__" not in f"{server}_":
        return name
    suffix = "_" + hashlib.sha256(dumps([server, tool])).hexdigest()[:8]
    room = MAX_NAME_LENGTH - len(suffix)
    # The end is the tool's own name, which tells the model most.
    return (valid if len(valid) <= room else valid[:16] + valid[16 - room :]) + suffix
