"""The ignored files that `.worktreeinclude` names, which a checkout gets copies of."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import trio

from ...system.git import Git, split
from . import files, trees
from .layout import CheckoutLayout

FILE_NAME = ".worktreeinclude"
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


async def named(git: Git, layout: CheckoutLayout, top: Path, absent: Sequence[str]) -> list[str]:
    """The workspace's files among these files and folders."""
    if not absent or not await trio.Path(patterns := top / FILE_NAME).is_file():
        return []
    options = ("-z", "--others", "--ignored", f"--exclude-from={patterns}")
    with trees.with_index(trees.store_git(git.program, layout, top), layout) as workspace:
        listed = await workspace.run("ls-files", *options, "--", *(f":(literal){name}" for name in absent))
    return split(listed)


def without_environments(top: Path, names: Sequence[str]) -> list[str]:
    """An environment names its own path and the project's, so a copy would run the workspace's code."""

    @cache
    def is_in_one(folder: Path) -> bool:
        if folder in (top, folder.parent):
            return False
        return any(os.path.exists(folder / each) for each in _ENVIRONMENT_MARKS) or is_in_one(folder.parent)

    def is_fit(path: Path) -> bool:
        if path.is_symlink():
            return not is_in_one(path.parent) and not is_in_one(Path(os.path.realpath(path)))
        return path.is_file() and not is_in_one(path.parent)

    return [name for name in names if is_fit(top / name)]


def copy(top: Path, layout: CheckoutLayout, names: Sequence[str]) -> None:
    for name in files.absent(layout.tree, names):
        files.copy(top / name, copied := layout.tree / name)
        if copied.is_symlink() and (target := copied.readlink()).is_relative_to(top):
            copied.unlink()
            copied.symlink_to(layout.tree / target.relative_to(top))
    # A folder that ignores itself must do so here too, or its files would merge.
    for folder in {folder for name in names for folder in Path(name).parents[:-1]}:
        if (top / (rules := folder / ".gitignore")).is_file() and not os.path.lexists(layout.tree / rules):
            files.copy(top / rules, layout.tree / rules)
