"""The repository around a root. Its instructions and skills count, though no tool can reach them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..system.git import top_of
from ..workspace.roots import Roots, printable


class Above(NamedTuple):
    folder: Path
    repository: Roots
    """What a file in that folder may lead to, by a link or by naming it."""


def folders_above_roots(roots: Roots) -> list[Above]:
    """From each root's parent up to the top of its repository, each once. It blocks."""
    found = {each.folder: each for root in roots.folders.values() for each in _above(roots, root)}
    return [each for each in found.values() if roots.shown(each.folder) is None]


def _above(roots: Roots, root: Path) -> Iterator[Above]:
    top = roots.checkout.tree if roots.checkout else top_of(root)
    if top is None or top == root:
        return
    try:
        # Anyone can make a repository of a shared folder such as /tmp.
        if not roots.checkout and (top / ".git").stat().st_uid != root.stat().st_uid:
            return
    except OSError:
        return
    # A repository of dotfiles would make the user's whole home a part of each project in it.
    if top != Path(os.path.realpath(os.path.expanduser("~"))):
        repository = Roots({"": top}, roots.home, checkout=roots.checkout)
        yield from (Above(folder, repository) for folder in root.parents if folder.is_relative_to(top))


def name_of(roots: Roots, path: Path) -> str:
    """Its `./` name, or `../../AGENTS.md` for what is above the only root, or else its whole path."""
    if shown := roots.shown(path):
        return shown
    if len(roots.folders) == 1 and path.anchor == (root := next(iter(roots.folders.values()))).anchor:
        path = Path(os.path.relpath(path, root))
    return printable(path.as_posix())
