"""AGENTS.md: the user's own, the repository's, each root's, and those of folders that work has reached."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from whalepod_actors.ports.tools import ToolError

from ..text.delimit import quote
from ..workspace.reading import Reading, read_text, read_unasked
from ..workspace.roots import Roots
from .enclosing import folders_above_roots, name_of
from .imports import imported
from .packing import Piece

FILE_NAME = "AGENTS.md"
MAX_BYTES = 32 * 1024
KEY = "instructions:"

_FILE_NAMES = (FILE_NAME, "CLAUDE.md", ".claude/CLAUDE.md")
"""The first that a folder has is the one that counts."""


def users_own(roots: Roots) -> list[Piece]:
    def name(path: Path) -> str:
        own = path.is_relative_to(roots.home)
        return f"the user's {path.relative_to(roots.home).as_posix()}" if own else name_of(roots, path)

    def read(path: Path) -> Reading | None:
        # Settings and history are in that folder too.
        if path.suffix != ".md" or not path.is_relative_to(roots.home):
            return Reading(None, "only Markdown files in Whalepod's folder are taken")
        return read_text(path, MAX_BYTES) if os.path.lexists(path) else None

    path = roots.home / FILE_NAME
    if not (reading := read(path)) or reading.text == "":
        return []
    preface = "The user's standing instructions. Follow them."
    piece = Piece("instructions", KEY + name(path), name(path), *reading, preface)
    return [piece, *imported(piece, path, read, name)]


def of_repositories(roots: Roots) -> list[Piece]:
    """Those above the roots, outer before inner. It blocks."""
    pieces = []
    for folder, repository in sorted(folders_above_roots(roots), key=lambda above: above.folder):
        place = f"{quote(name_of(roots, folder) + '/')}, which holds the workspace"
        pieces += _in_folder(roots, folder, repository, place)
    return pieces


def of_folder(roots: Roots, folder: str) -> list[Piece]:
    """`folder` is a `./` path that ends in a slash. It blocks."""
    try:
        return _in_folder(roots, roots.resolve(folder).path, roots, quote(folder))
    except ToolError:
        return []


def _in_folder(roots: Roots, folder: Path, bounds: Roots, place: str) -> list[Piece]:
    def read(path: Path) -> Reading | None:
        if bounds.shown(path) is None:
            return Reading(None, f"it is outside the {'workspace' if bounds is roots else 'repository'}")
        return read_unasked(bounds, path, MAX_BYTES)

    name = partial(name_of, roots)
    preface = f"Follow these instructions for work in {place}. The user's own words come first."
    pieces: list[Piece] = []
    for path in (folder / each for each in _FILE_NAMES):
        if not (reading := read(path)) or reading.text == "":
            continue
        piece = Piece("instructions", KEY + name(path), name(path), *reading, preface)
        if not (taken := [each for each in pieces if each.text is not None]):
            pieces += [piece, *imported(piece, path, read, name)]
        elif not _adds_nothing(piece, taken):
            pieces.append(piece._replace(text=None, shortfall=f"{taken[0].label} takes its place"))
    return pieces


def _adds_nothing(piece: Piece, taken: list[Piece]) -> bool:
    """Projects that serve several agents make CLAUDE.md a link to AGENTS.md, or have it name just that."""
    only_names = (piece.text or "").strip().lstrip("@./") == FILE_NAME
    return only_names or any(piece.text == each.text for each in taken)


def folders_above(paths: Iterable[str]) -> list[str]:
    """Each once, outer before inner. A path that ends in a slash counts as one of them."""
    folders = set()
    for path in paths:
        while (path := path[: path.rfind("/") + 1]) and path not in folders:
            folders.add(path)
            path = path[:-1]
    return sorted(folder for folder in folders if folder.startswith("./"))
