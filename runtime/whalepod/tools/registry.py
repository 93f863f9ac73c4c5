"""The built-in tools. Requests list them in this order, so to change it is to lose every cached prefix."""

from collections.abc import Collection

from whalepod_actors.ports.tools import Tool

from . import commands, images, skills, subagent, todos
from .builtin import BoundBuiltin
from .context import ToolContext
from .files import listing, reading, searching, writing
from .web import tools as web

BUILTIN_TOOLS = {
    tool.signature.spec.name: tool
    for tool in (
        reading.read_file,
        listing.list_directory,
        listing.find_files,
        searching.search_content,
        writing.create_file,
        writing.edit_file,
        writing.apply_patch,
        writing.move_file,
        writing.delete_file,
        commands.run_terminal_command,
        commands.start_job,
        commands.read_job,
        commands.stop_job,
        todos.todo_write,
        web.search_web,
        web.read_web,
        skills.load_skill,
        images.analyze_images,
        subagent.subagent,
    )
}

REPLACEABLE = ("subagent", "todo_write")
"""A host that has written its own tool by one of these names keeps it."""


def offered_tools(context: ToolContext, wanted: Collection[str] | None = None) -> list[Tool]:
    """Those that a turn has, out of all or of the ones that the host wants."""
    return [
        BoundBuiltin(tool, context)
        for name, tool in BUILTIN_TOOLS.items()
        if (wanted is None or name in wanted) and tool.offered(context)
    ]
