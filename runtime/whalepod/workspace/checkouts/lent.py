"""Lent folders as the file tools meet them: the same files that commands see, found without a mount."""

import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from whalepod_actors.ports.tools import ToolError

from ...system.sandbox.paths import is_within, make_like
from ...system.sandbox.shared_mounts import Mounter, is_mounted
from ...system.sandbox.stand_in import StandIn, is_whiteout

_MAX_LINKS = 40


class Lent(NamedTuple):
    """Paths are real ones in the checkout, unless it is said otherwise. All of it looks at the disk."""

    stand_in: StandIn
    mounter: Mounter

    def followed(self, path: Path, locate: Callable[[Path], Path], *, to_the_end: bool) -> Path:
        """Past links in the workspace's halves too. `locate` follows those that the checkout has."""
        for _ in range(_MAX_LINKS):
            # A command makes links to the path at which it sees the checkout.
            if (real := self.in_checkout(path)) != path:
                path = locate(real)
                continue
            if (folder := self._folder_of(path)) is None:
                return path
            steps = [*reversed(path.parents), path][len(Path(folder).parts) : None if to_the_end else -1]
            if (link := next((each for each in steps if self.source(each).is_symlink()), None)) is None:
                return path
            target = self.stand_in.real(os.path.normpath(link.parent / self.source(link).readlink()))
            path = locate(target / path.relative_to(link))
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))

    def reach(self, path: Path, shown: str, *, write: bool, removing: bool) -> Path:
        """The file that a tool is to open."""
        if write:
            self._take(path, shown, removing=removing)
        elif self._folder_of(path) and self.is_removed(path):
            raise ToolError(f"{shown} does not exist.")
        return path if write else self.source(path)

    def in_checkout(self, path: Path) -> Path:
        return Path(self.stand_in.real(str(path)))

    def in_workspace(self, path: Path) -> Path:
        return Path(self.stand_in.shown(str(path)))

    def halves(self, folder: Path) -> list[Path]:
        """Those whose entries it shows, the upper one first."""
        return [folder, below] if (below := self.below(folder)) and below.is_dir() else [folder]

    def source(self, path: Path) -> Path:
        """Where it is to be read: in the checkout, or else in the workspace."""
        return path if os.path.lexists(path) else self.below(path) or path

    def below(self, path: Path) -> Path | None:
        """The workspace's half of it, if it is lent and has one."""
        below = (folder := self._folder_of(path)) and self.stand_in.below(folder, str(path))
        return Path(below) if below else None

    def is_removed(self, path: Path) -> bool:
        return is_whiteout(str(path))

    def inside(self, path: Path) -> list[Path]:
        return [Path(each) for each in self.stand_in.lent() if is_within(os.path.dirname(each), str(path))]

    def _take(self, path: Path, shown: str, *, removing: bool) -> None:
        """Give the checkout a copy of its own to change, which differs in nothing that anyone sees."""
        if (folder := self._folder_of(path)) is None:
            return
        below = self.below(path)
        if (removing and below) or self.is_removed(path):
            raise ToolError(
                f"{shown} is lent by the workspace. Use a command to remove it, move it or make it again."
            )
        # Its mount would not notice the change.
        if is_mounted(self.stand_in):
            raise ToolError(f"{shown} is in a lent folder. While a job runs, change it with a command.")
        for step in [*reversed(path.parents), path][len(Path(folder).parts) :]:
            if not os.path.lexists(step) and (source := self.below(step)):
                if source.is_dir():
                    make_like(str(source), str(step))
                elif source.is_file():
                    shutil.copy2(source, whole := Path(self.stand_in.state, os.urandom(8).hex()))
                    whole.replace(step)

    def _folder_of(self, path: Path) -> str | None:
        folder = next((each for each in self.stand_in.offered if is_within(str(path), each)), None)
        return folder if folder and self.stand_in._replace(offered=(folder,)).lent() else None
