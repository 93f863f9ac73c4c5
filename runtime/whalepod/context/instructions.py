"""AGENTS.md: the user's own, each root's, and those of the folders that work has reached."""

import os
from collections.abc import Iterable

from whalepod_actors.ports.tools import ToolError

from ..text.delimit import quote
from ..workspace.reading import read_text, read_unasked
from ..workspace.roots import Roots
from .packing import Piece

FILE_NAME = "AGENTS.md"
MAX_BYTES = 32 * 1024
KEY = "instructions:"

_USERS_OWN = f"the user's {FILE_NAME}"


def users_own(roots: Roots) -> list[Piece]:
    path = roots.home / FILE_NAME
    if not os.path.lexists(path):
        return []
    reading = read_text(path, MAX_BYTES)
    preface = "The user's standing instructions. Follow them."
    return (
        [Piece("instructions", KEY + _USERS_OWN, _USERS_OWN, *reading, preface)] if reading.text != "" else []
    )


def of_folder(roots: Roots, folder: str) -> Piece | None:
    """`folder` is a `./` path that ends in a slash. It blocks."""
    try:
        reading = read_unasked(roots, roots.resolve(folder).path / FILE_NAME, MAX_BYTES)
    except ToolError:
        return None
    if reading is None or reading.text == "":
        return None
    name = folder + FILE_NAME
    preface = f"Follow these instructions for work in {quote(folder)}. The user's own words come first."
    return Piece("instructions", KEY + name, name, *reading, preface)


def folders_above(paths: Iterable[str]) -> list[str]:
    """Each once, outer before inner. A path that ends in a slash counts as one of them."""
    folders = set()
    for path in paths:
        while (path := path[: path.rfind("/") + 1]) and path not in folders:
            folders.add(path)
            path = path[:-1]
    return sorted(folder for folder in folders if folder.startswith("./"))
