"""A checkout that commands find at the workspace's own path, with ignored folders lent to it. Linux only.

A lent folder is an overlay: the workspace's folder below, and the checkout's of the same name above. So what
a command writes there is in the checkout, where any program can find it. Everything here blocks.
"""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..atomic import write_atomically
from .paths import entries_of, is_opaque, is_within, make_like, mount_points, text_of

MAX_LENT = 256


class StandIn(NamedTuple):
    """All paths are real."""

    tree: str
    place: str
    """The workspace's path, at which `tree` is shown."""
    offered: tuple[str, ...]
    """Folders, by their paths in `tree`."""
    state: str
    """A folder for what the mounts need."""

    def shown(self, path: str) -> str:
        """Where commands find a path of the checkout. Outside their view, that is the workspace's file."""
        return self.place + path.removeprefix(self.tree) if is_within(path, self.tree) else path

    def real(self, path: str) -> str:
        return self.tree + path.removeprefix(self.place) if is_within(path, self.place) else path

    def offering(self, names: Iterable[str]) -> "StandIn":
        """With as many of these, from the top, as can be lent."""
        points = mount_points()

        def can_be_lent(below: str) -> bool:
            # The workspace may be anyone's, so a link is believed only where it leads to an environment.
            if (real := os.path.realpath(below)) != below and not (
                os.path.isfile(f"{real}/pyvenv.cfg") or os.path.basename(real) == "node_modules"
            ):
                return False
            # The kernel lays no overlay on a folder that holds a mount, or one of the overlay's own layers.
            holds_either = any(each != real and is_within(each, real) for each in (*points, self.tree))
            return os.path.isdir(real) and os.access(real, os.R_OK | os.X_OK) and not holds_either

        # Those near the top are the ones that a project most needs.
        fit = sorted((n for n in names if can_be_lent(f"{self.place}/{n}")), key=lambda n: n.count("/"))
        return self._replace(offered=tuple(f"{self.tree}/{name}" for name in fit[:MAX_LENT]))

    def lent(self) -> list[str]:
        """Those that are still lent. Each then has its folder in the checkout."""
        returned = self._returned()
        return [folder for folder in self.offered if folder not in returned and self._make_ready(folder)]

    def set_lent(self, folders: Iterable[str], *, lent: bool) -> None:
        """None may be mounted."""
        before = self._returned()
        if (after := before.difference(folders) if lent else before.union(folders)) != before:
            names = "".join(f"{folder.removeprefix(self.tree)}\0" for folder in after)
            write_atomically(Path(self.state, "returned"), [os.fsencode(names)])

    def _returned(self) -> set[str]:
        return {self.tree + name for name in text_of(f"{self.state}/returned").split("\0") if name}

    def _make_ready(self, folder: str) -> bool:
        """A command may have put a link on the way, through which nothing must be mounted."""
        below = self.shown(folder)
        if os.path.realpath(folder) != folder or not os.path.isdir(below):
            return False
        if not os.path.lexists(folder):
            with suppress(OSError):
                os.makedirs(os.path.dirname(folder), exist_ok=True)
                make_like(below, folder)
                # Our Git sees only the upper half, and must ignore that as it would the whole.
                rules = text_of(f"{below}/.gitignore") or "*\n" * os.path.exists(f"{below}/pyvenv.cfg")
                if rules:
                    with open(f"{folder}/.gitignore", "xb") as file:
                        file.write(os.fsencode(rules))
        return os.path.isdir(folder)

    def return_emptied(self) -> list[str]:
        """A mount cannot be removed, so one that `rm -r` has emptied is lent no more. None may be mounted."""
        emptied = []
        for folder in self.lent():
            entries = entries_of(folder)
            if not entries or not all(is_whiteout(entry.path) for entry in entries):
                continue
            if {each.name for each in entries_of(self.shown(folder))} <= {each.name for each in entries}:
                self.set_lent([folder], lent=False)
                for entry in entries:
                    os.unlink(entry.path)
                emptied.append(os.path.relpath(folder, self.tree))
        return emptied

    def below(self, folder: str, path: str) -> str | None:
        """The workspace's half of a path in a lent folder, unless it has none or a command took it away."""
        step = path
        while step != folder:
            if is_whiteout(step) or is_opaque(step):
                return None
            if step != path and os.path.lexists(step) and not os.path.isdir(step):
                return None
            step = os.path.dirname(step)
        return self.shown(path) if os.path.lexists(self.shown(path)) else None


def is_whiteout(path: str) -> bool:
    """This device is how an overlay says that a name is gone."""
    try:
        return stat.S_ISCHR(os.lstat(path).st_mode)
    except OSError:
        return False
