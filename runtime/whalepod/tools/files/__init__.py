"""The tools that read, search and change a workspace's files."""

from whalepod_actors.ports.tools import Tool

from ..context import ToolContext
from .desk import Desk, KeepImage
from .listing import find_files, list_directory
from .reading import read_file
from .searching import search_content
from .versions import Versions
from .writing import apply_patch, create_file, delete_file, edit_file, move_file

__all__ = ["Versions", "file_tools"]

_TOOLS = (
    read_file,
    list_directory,
    find_files,
    search_content,
    create_file,
    edit_file,
    apply_patch,
    move_file,
    delete_file,
)


def file_tools(site: ToolContext, versions: Versions, keep_image: KeepImage | None = None) -> list[Tool]:
    """`keep_image` is given when the model can see. A run with no folder gets no tools."""
    desk = Desk(site, versions, keep_image)
    return [tool.of(desk) for tool in _TOOLS] if site.roots.folders else []
