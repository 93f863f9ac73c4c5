"""How a tool call looks. The tool says so, and each call carries it, so no front end lists the tools."""

from typing import Literal, NamedTuple

ToolKind = Literal[
    "read", "list", "find", "search", "create", "edit", "move", "delete", "execute", "job",
    "web_search", "fetch", "consult", "delegate", "todo",
]  # fmt: skip
"""`job` looks after a command that is running. `consult` takes advice, from a skill or another model.
`delegate` starts a subagent, and `todo` sets the checklist that `todos.py` reads."""


class Look(NamedTuple):
    kind: ToolKind | None = None
    """None for a host's tool or an MCP server's."""
    subject: str = ""
    """The name of the argument that says what a call acts on."""


_STORED_BY_NAME = {
    "read_file": Look("read", "path"),
    "list_directory": Look("list", "path"),
    "find_files": Look("find", "pattern"),
    "search_content": Look("search", "query"),
    "create_file": Look("create", "path"),
    "edit_file": Look("edit", "path"),
    "apply_patch": Look("edit", "path"),
    "move_file": Look("move", "path"),
    "delete_file": Look("delete", "path"),
    "run_terminal_command": Look("execute", "command"),
    "start_job": Look("execute", "command"),
    "read_job": Look("job", "id"),
    "stop_job": Look("job", "id"),
    "search_web": Look("web_search", "query"),
    "read_web": Look("fetch", "url"),
    "load_skill": Look("consult", "name"),
    "analyze_images": Look("consult", "question"),
}


def stored_look(tool_name: str) -> Look:
    """For what was stored or imported with only its tool's name. A new tool needs no line here."""
    return _STORED_BY_NAME.get(tool_name, Look())
