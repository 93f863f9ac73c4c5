"""Which files a search covers."""

import copy
import os
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

import trio

from whalepod_actors.ports.tools import ToolError

from ...system.ripgrep import Scan, names_in, ripgrep
from ...workspace.globs import Glob
from ...workspace.roots import Place, Roots, printable
from .disk import missing

TIMED_OUT = "The search ran out of time, so there may be more. Narrow it with a path."
_PROBE_SECONDS = 1.0

T = TypeVar("T")


class Scope:
    """One file or folder. Making one blocks."""

    def __init__(self, roots: Roots, place: Place, glob: Glob | None, include_ignored: bool) -> None:
        self._roots, self._glob = roots, glob
        if place.path.is_dir():
            self.folder, target = place.path, "./"
        elif place.path.is_file():
            self.folder, target = place.path.parent, f"./{place.path.name}"
        elif place.path.exists():
            raise ToolError(f"{place.shown} is neither a folder nor a regular file.")
        else:
            raise missing(place)
        filters = glob.ripgrep_filter() if glob else []
        self._arguments = [*(["--no-ignore"] if include_ignored else []), *filters, "--", target]
        """The last of ripgrep's, when it is run in `folder`."""
        self._real = roots.lent.in_checkout(self.folder) if roots.lent else self.folder
        """Differs from `folder` where that is the workspace's half of what is lent to a checkout."""
        self._prefix = roots.shown_folder(self._real)
        self._inner_roots: tuple[str, ...] = ()
        """These have scopes of their own."""
        self._holds_home = Path(f"{roots.home}".casefold()).is_relative_to(f"{self.folder}".casefold())

    @classmethod
    def all_at(cls, roots: Roots, path: str, glob: Glob | None, include_ignored: bool) -> list["Scope"]:
        places = roots.resolve_all(path)
        scopes = [cls(roots, place, glob, include_ignored) for place in places]
        for scope in scopes:
            inner = (place.path for place in places if scope.folder in place.path.parents)
            scope._inner_roots = tuple(f"{each.relative_to(scope.folder).as_posix()}/" for each in inner)
        return [each for scope in scopes for each in (scope, *scope._lent_halves(include_ignored))]

    def _lent_halves(self, include_ignored: bool) -> list["Scope"]:
        """For the files that the workspace lends to this folder of a checkout."""
        lent = self._roots.lent
        if not lent or self._arguments[-1] != "./" or self.folder != self._real:
            return []
        inside = lent.inside(self.folder) if include_ignored else []
        targets = (
            ["./"] if lent.below(self.folder) else [f"./{each.relative_to(self.folder)}" for each in inside]
        )
        half = copy.copy(self)
        half.folder, half._arguments = lent.in_workspace(self.folder), [*self._arguments[:-1], *targets]
        return [half] if targets else []

    async def scan(self, options: Sequence[str], read: Callable[[IO[bytes]], T]) -> Scan[T]:
        return await ripgrep(self._roots, self.folder, [*options, *self._arguments], read)

    async def files(self, most: int) -> Scan[list[str]]:
        """The `./` names of the first that ripgrep finds."""

        def admitted(output: IO[bytes]) -> list[str]:
            return list(islice(filter(None, map(self.admit, names_in(output))), most))

        return await self.scan(["--files"], admitted)

    def admit(self, name: str) -> str | None:
        """The `./` name of a file that ripgrep found, unless it is to be left out."""
        if name.startswith(self._inner_roots):
            return None
        shown = self._prefix + name
        # A pattern may be meant from the workspace's root or from the folder searched.
        if self._glob and not self._glob.matches(name, shown[2:]):
            return None
        if self._holds_home and self._roots.in_home(Path(os.path.join(self.folder, name))):
            return None
        lent = self._roots.lent
        if lent and self.folder != self._real and lent.source(self._real / name) != self.folder / name:
            return None
        return printable(shown)


async def has_files(scopes: Sequence[Scope]) -> bool:
    for scope in scopes:
        scan = await scope.files(most=1)
        if scan.found or scan.timed_out:
            return True
    return False


async def ignored_note(is_among_ignored: Callable[[], Awaitable[bool]]) -> str:
    """For an empty result. Ignored folders can be huge, so they get only a moment."""
    with trio.move_on_after(_PROBE_SECONDS):
        found = await is_among_ignored()
        await trio.lowlevel.checkpoint()  # A look that was cut short has shown nothing.
        return " Files that Git ignores do match: set includeIgnored." if found else ""
    return " Files that Git ignores were left out; includeIgnored takes them in."
