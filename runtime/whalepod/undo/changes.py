"""From the files that differ after a command to the steps that undo can walk back. It blocks."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from ..system.platform import born_ns
from . import copies, disk
from .disk import Content
from .journal import Change, Uncovered
from .report import NO_COPY, NOT_FOR_REDO
from .stamps import INODE, MODE, SIZE, WRITTEN, FullStamp, identity_of, is_before, uncopied

MAX_HASHED_BYTES = 2**30
_MOVED_IN = "it was moved here from a place that undo does not cover, and may be the only copy"


class Difference(NamedTuple):
    """A file that a command may have changed."""

    before: Content | None
    was: FullStamp | None
    now: FullStamp | None
    covered: bool
    """False if undo can do no more than name it, or move it back."""
    made: int = 0
    """How many of the nearest folders are new."""

    @property
    def identity(self) -> str:
        """Of what was there before."""
        return identity_of(self.was) if self.was else ""


class CommandChanges:
    def __init__(self, files: Mapping[str, Difference], inodes: Collection[int], started: int) -> None:
        """A file with one of the `inodes` was in the workspace before the command."""
        self.steps: list[Change] = []
        self.uncovered: list[Uncovered] = []
        self.irreversible: dict[str, list[Path]] = defaultdict(list)
        """By reason."""
        self.contents: dict[str, Content] = {}
        """What was read, so that the next command need not read it again."""
        self._started, self._to_read, self._to_hash = started, copies.MAX_COPIED_BYTES, MAX_HASHED_BYTES
        self._inodes = inodes
        self._kept = {each.before.data for each in files.values() if each.before} - {None}
        sources = {each.identity: each for each in files.values() if each.before}
        # A renamed file needs no copy, so this is undone whatever its size, and though it is ignored.
        self._moved = {
            mark: self._as_moved(Path(path), each.now, sources[mark])
            for path, each in files.items()
            if each.now and (mark := identity_of(each.now)) in sources and mark != each.identity
        }
        for path, each in sorted(files.items(), key=lambda item: item[1].now[SIZE] if item[1].now else 0):
            self._add(Path(path), each)
        self.steps.sort(key=lambda change: change.path)

    def _add(self, path: Path, file: Difference) -> None:
        now, mark = file.now, identity_of(file.now) if file.now else ""
        left, arrived = self._moved.get(file.identity), self._moved.get(mark)
        if not (file.covered or left or arrived):
            if now != file.was:
                sizes = (stamp[SIZE] if stamp else None for stamp in (file.was, now))
                self.uncovered.append(Uncovered(path, *sizes))
            return
        before, after = file.before, None
        if before and before.data is None and left:
            before = left._replace(mode=before.mode)
        if now:
            same = before if before and before.data is None and mark == file.identity else arrived
            if same and same.data is None:
                after = same._replace(mode=disk.mode_of(now[MODE]))
            else:
                after = self._read(path, now, is_free=bool(arrived) or mark == file.identity)
        if before == after or (before and after and before.data is not None and before[:2] == after[:2]):
            return
        obstacle = _MOVED_IN if after and not arrived and self._was_moved_in(path, file, after) else ""
        self.steps.append(Change(path, before, after, file.made, obstacle))
        if obstacle:
            self.irreversible[obstacle].append(path)
        elif before and before.data is None and not left and mark != file.identity:
            self.irreversible[NO_COPY].append(path)
        elif after and after.data is None and not arrived and mark != file.identity:
            self.irreversible[NOT_FOR_REDO].append(path)

    def _as_moved(self, path: Path, stamp: FullStamp, source: Difference) -> Content:
        assert source.before
        small = S_ISREG(stamp[MODE]) and stamp[SIZE] <= min(disk.MAX_FILE_BYTES, self._to_hash)
        if source.before.data is None and small:
            # Another step of the turn may have a copy, and knows it by its content.
            self._to_hash -= stamp[SIZE]
            with suppress(OSError):
                return source.before._replace(mark=disk.digest_of(path))
        return source.before

    def _read(self, path: Path, stamp: FullStamp, *, is_free: bool) -> Content:
        """It `is_free` if it looks like a file that was copied before the command."""
        if is_free or stamp[SIZE] <= self._to_read:
            with suppress(OSError):
                if content := disk.read(path):
                    self._to_read -= 0 if is_free else stamp[SIZE]
                    self.contents[str(path)] = content
                    return content
        return uncopied(stamp)

    def _was_moved_in(self, path: Path, file: Difference, content: Content) -> bool:
        """Such a file looks as if the command had made it, but it is older than the command."""
        assert file.now
        if content.data in self._kept or file.now[INODE] in self._inodes:
            return False
        if file.before and (content.mark == file.identity or not is_before(file.now[WRITTEN], self._started)):
            return False
        with suppress(OSError):
            return is_before(born_ns(path), self._started) and os.lstat(path).st_nlink == 1
        return False
