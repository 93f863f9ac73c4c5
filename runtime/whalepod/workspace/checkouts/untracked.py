"""What is kept out of a checkout's trees: ignored files, untracked secrets and virtual environments."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ...system.git import Git, split
from ..secrets import is_secret
from . import files
from .layout import CheckoutLayout

MAX_COPIED_FILE_BYTES = 64 * 2**20
MAX_COPIED_BYTES = 256 * 2**20
_ENVIRONMENT = "/pyvenv.cfg"


class LeftOut(NamedTuple):
    folders: list[str]
    files: list[str]


class Sieve:
    """Chooses the untracked files that enter a tree, and remembers the rest."""

    def __init__(
        self, layout: CheckoutLayout, top: Path, copied: Collection[str], *, takes_secrets: bool
    ) -> None:
        self._copied, self._takes_secrets = set(copied), takes_secrets
        inside = layout.home.is_relative_to(top)
        self._home = (f"{layout.home.relative_to(top).as_posix()}/",) if inside else ()
        self._left_out = LeftOut([], [])

    def __call__(self, names: list[str]) -> list[str]:
        names = [name for name in names if not name.startswith(self._home)]
        environments = [name.removesuffix(_ENVIRONMENT) for name in names if name.endswith(_ENVIRONMENT)]
        names = list(_outside(environments, names))
        kept_out = {n for n in names if n in self._copied or (not self._takes_secrets and is_secret(n))}
        self._left_out = LeftOut(environments, sorted(kept_out))
        return [name for name in names if name not in kept_out]

    async def left_out(self, git: Git) -> LeftOut:
        """Once it has chosen, and with the index that it chose for."""
        listed = await git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        names = {name for name in split(listed) if not name.startswith(self._home)}
        # Git also lists a folder that merely has nothing else in it. One that ignores itself is a whole.
        above = {f"{each.as_posix()}/" for name in names for each in Path(name).parents}
        whole = (n for n in names if n.endswith("/") and (n not in above or f"{n}.gitignore" in names))
        folders = {*(name[:-1] for name in whole), *self._left_out.folders}
        single = {*(name for name in names if not name.endswith("/")), *self._left_out.files}
        return LeftOut(sorted(_outside(folders, folders)), sorted(_outside(folders, single)))


def copy_files(top: Path, layout: CheckoutLayout, names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Gives those that were copied, and those that were not. It blocks."""
    copied, missing, room = [], [], MAX_COPIED_BYTES
    # Secrets first: they are small, and what a project most needs.
    for name in sorted(names, key=lambda name: not is_secret(name)):
        try:
            # A link to a folder, such as a shared environment, would lead out of the checkout.
            size = os.path.getsize(top / name) if os.path.isfile(top / name) else None
            if size is not None and size <= min(room, MAX_COPIED_FILE_BYTES):
                files.copy(Path(os.path.realpath(top / name)), layout.tree / name)
                copied.append(name)
                room -= size
                continue
        except OSError:
            pass
        missing.append(name)
    return copied, missing


def _outside(folders: Iterable[str], names: Iterable[str]) -> Iterable[str]:
    prefixes = tuple(f"{folder}/" for folder in folders)
    return (name for name in names if not name.startswith(prefixes))
