"""Folders whose writes go elsewhere, and reading afterwards what those writes were. Linux only."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from .paths import entries_of, is_opaque, is_within, make_like, mount_points, text_of
from .policy import Discarded
from .scratch import Scratch
from .survey import HOLDS_ONLY_PACKAGES

_LARGEST_COPY = 4 * 2**20


class Overlay(NamedTuple):
    """`source`, shown at `target`. Its other folders are named after `upper`, which takes the writes."""

    source: str
    target: str
    upper: str
    lender: str | None = None
    """The workspace's folder, which lies below a checkout's."""

    @property
    def halves(self) -> list[str]:
        return [self.source, self.lender] if self.lender else [self.source]

    @property
    def work(self) -> str:
        return f"{self.upper}.work"

    @property
    def mask(self) -> str:
        """Lies over `source`. It exists only if there is something to hide or replace."""
        return f"{self.upper}.mask"

    @property
    def lower(self) -> list[str]:
        """From the top down."""
        return [self.mask, *self.halves] if os.access(self.mask, os.F_OK) else self.halves


class Bind(NamedTuple):
    source: str
    target: str
    writable: bool = False


class Layers:
    def __init__(
        self, scratch: Scratch, hidden: Set[str], replaced: Mapping[str, bytes], lent: Sequence[str]
    ) -> None:
        self.overlays: list[Overlay] = []
        self.binds: list[Bind] = []
        self._scratch, self._hidden, self._replaced = scratch, hidden, replaced
        self._lent = lent

    @cached_property
    def _obstacles(self) -> list[str]:
        """The kernel lays no overlay on a folder that holds a mount, or one of that overlay's own layers."""
        return [*mount_points(), self._scratch.path]

    def add(self, source: str, target: str, lender: str | None = None) -> None:
        upper = f"{self._scratch.path}/{len(self.overlays) + len(self.binds)}"
        make_like(source, upper)
        if any(point != source and is_within(point, source) for point in self._obstacles):
            self._add_in_pieces(source, target, upper)
            return
        overlay = Overlay(source, target, upper, lender)
        os.mkdir(overlay.work)
        for path in (each for each in self._hidden if each != source and is_within(each, source)):
            has_own_mask = not lender and is_within(os.path.dirname(path), *self._lent)
            if not has_own_mask:
                # This device is how an overlay says that a name is gone.
                os.mknod(_place_for(path, overlay), stat.S_IFCHR, 0)
        for path in self._replaced:
            if is_within(path, source):
                self._write_replacement(path, _place_for(path, overlay))
        self.overlays.append(overlay)

    def _add_in_pieces(self, source: str, target: str, copy: str) -> None:
        """Each of its folders gets layers of its own. Its files are copied, or if large cannot be written."""
        self.binds.append(Bind(copy, target, writable=True))
        for entry in entries_of(source):
            if entry.path in self._hidden:
                continue
            if entry.path in self._replaced:
                self._write_replacement(entry.path, f"{copy}/{entry.name}")
            elif entry.is_symlink():
                os.symlink(os.readlink(entry.path), f"{copy}/{entry.name}")
            elif entry.is_dir():
                self.add(entry.path, f"{target}/{entry.name}")
            elif entry.is_file() and entry.stat().st_size <= _LARGEST_COPY and os.access(entry, os.R_OK):
                shutil.copy2(entry.path, copy)
            elif entry.is_file():
                self.binds.append(Bind(entry.path, f"{target}/{entry.name}"))

    def _write_replacement(self, path: str, copy: str) -> None:
        with open(copy, "wb") as file:
            file.write(self._replaced[path])
        shutil.copystat(path, copy)

    def changes(self, *folders: str) -> Iterator[Discarded]:
        """What was written under these targets, apart from packages and caches."""
        layers = [(each.source, each.target, each.upper, False) for each in self.overlays if not each.lender]
        layers += [(each.target, each.target, each.source, True) for each in self.binds if each.writable]
        elsewhere = {
            *(each.target for each in self.overlays),
            *(each.target for each in self.binds),
            *self._hidden,
        }
        ahead = [layer for layer in layers if is_within(layer[1], *folders)]
        while ahead:
            source, target, upper, is_whole = ahead.pop()
            written = {entry.name: entry for entry in entries_of(upper)}
            if os.path.basename(target) in HOLDS_ONLY_PACKAGES or _ignores_itself(upper):
                continue
            if is_whole := is_whole or is_opaque(upper):
                for entry in entries_of(source):
                    is_shown = entry.is_file() or entry.is_dir()
                    if is_shown and entry.name not in written and f"{target}/{entry.name}" not in elsewhere:
                        yield Discarded(f"{target}/{entry.name}", "deleted")
            for name, entry in written.items():
                before, path = f"{source}/{name}", f"{target}/{name}"
                if path in elsewhere and path not in self._hidden:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    ahead.append((before, path, entry.path, is_whole))
                elif stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode):
                    if os.path.lexists(before) and path not in self._hidden:
                        yield Discarded(path, "deleted")
                elif not os.path.lexists(before) or path in self._hidden:
                    yield Discarded(path, "created")
                elif _differs(before, entry.path):
                    yield Discarded(path, "modified")


def _place_for(path: str, overlay: Overlay) -> str:
    *folders, name = os.path.relpath(path, overlay.source).split("/")
    halves, mask = overlay.halves, overlay.mask
    os.makedirs(mask, exist_ok=True)
    for folder in folders:
        halves, mask = [f"{each}/{folder}" for each in halves], f"{mask}/{folder}"
        if not os.path.isdir(mask):
            make_like(next(filter(os.path.isdir, halves), halves[0]), mask)
    return f"{mask}/{name}"


def _ignores_itself(folder: str) -> bool:
    """As the caches of pytest, mypy and the like do, in files that Git outside cannot see."""
    return os.path.lexists(f"{folder}/CACHEDIR.TAG") or "*" in text_of(f"{folder}/.gitignore").split("\n")


def _differs(before: str, after: str) -> bool:
    try:
        mode = os.lstat(before).st_mode
        if mode != os.lstat(after).st_mode:
            return True
        if stat.S_ISLNK(mode):
            return os.readlink(before) != os.readlink(after)
        return not filecmp.cmp(before, after)
    except OSError:
        return True
