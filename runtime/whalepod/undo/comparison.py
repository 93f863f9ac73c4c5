"""What differs between the looks at one folder before and after a command. It blocks."""

import os
from collections.abc import Mapping
from stat import S_ISREG

from attrs import Factory, define

from .changes import Difference
from .copies import Copies, needs_copy
from .stamps import INODE, MODE, SIZE, FullStamp, file_stamps, uncopied
from .tracked import Unwatchable, is_blob
from .tree import Tree, folder_stamp, parent_of

MAX_FILES = 10_000


@define
class Differences:
    files: dict[str, Difference] = Factory(dict)
    blobs: dict[str, tuple[int, str]] = Factory(dict)
    """The size and blob of those whose earlier content Git has."""
    secrets: set[bytes | None] = Factory(set)
    """What the secret files held beforehand, as far as they were copied."""
    inodes: set[int] = Factory(set)
    """Of the files that were at the changed paths, also where their like has taken their place."""
    head_moved: bool = False
    new_repositories: list[str] = Factory(list)
    failure: Exception | None = None
    """Why only the files that were copied or listed beforehand could be compared."""
    lost_caches: list[str] = Factory(list)
    unlisted: dict[str, bool] = Factory(dict)
    """The changed folders that held too much to list, and whether each is gone."""


class Comparison:
    def __init__(
        self, old: Tree, new: Tree, blobs: Mapping[str, str], copies: Copies, found: Differences
    ) -> None:
        """The `blobs` and `copies` go with `old`. It adds to `found`."""
        self._old, self._new, self._blobs, self._copies, self._found = old, new, blobs, copies, found

    def add_files(self, changed: list[str]) -> list[str]:
        """Gives `changed` without the clean files that have a new stamp and nothing else."""
        old, new, found = self._old, self._new, self._found
        try:
            unlisted = file_stamps(path for path in changed if not new.stamp(path))
        except OSError as error:
            changed = [path for path in changed if parent_of(path) in new.listings]
            unlisted, found.failure = {}, error
        found.secrets = self._copies.secrets()
        found.inodes = {stamp[INODE] for stamp in map(old.stamp, changed) if stamp}
        changed = [path for path in changed if not self._is_still_clean(path)]
        unforeseen = {path for path in changed if path not in self._copies.sizes and not new.ignores(path)}
        if len(unforeseen) > MAX_FILES:
            found.failure = found.failure or too_many_changes()
        # Where the disk ignores case, a file still answers to its old name, and so is not a new one.
        respelt = {*unlisted.values()} - {None}
        for path in set(changed) - unforeseen if found.failure else changed:
            if (now := new.stamp(path)) not in respelt or old.stamp(path):
                self._add_file(path, now or unlisted.get(path))
        return changed

    def add_folders(self) -> None:
        """Those that a look does not enter."""
        old, new, found = self._old, self._new, self._found
        found.new_repositories = [
            path for path in new.repositories if path in old.listings or old.missing_folders(path + ".git")
        ]
        found.lost_caches += (path for path in old.caches if not os.path.lexists(os.path.dirname(path)))
        for path, stamp in old.unlisted.items():
            if (present := new.unlisted.get(path) or folder_stamp(path)) != stamp:
                found.unlisted[path] = present is None

    def _is_still_clean(self, path: str) -> bool:
        blob, was, now = self._blobs.get(path), self._old.stamp(path), self._new.stamp(path)
        if not (blob and was and now and S_ISREG(now[MODE])):
            return False
        return (was[MODE], was[SIZE]) == (now[MODE], now[SIZE]) and is_blob(path, now[SIZE], blob)

    def _add_file(self, path: str, now: FullStamp | None) -> None:
        blob, was, found = self._blobs.get(path), self._old.stamp(path), self._found
        covered = bool(was and blob) or path in self._copies.sizes
        if not covered and self._new.is_cache(path) and self._new.ignores(path):
            if now is None:
                found.lost_caches.append(path)
        elif was:
            before = self._copies.contents.get(path) or uncopied(was)
            found.files[path] = Difference(before, was, now, covered)
            if blob:
                found.blobs[path] = was[SIZE], blob
        # One that was in a cache, or in a repository of its own, is not new for being seen.
        elif now and (made := self._old.missing_folders(path)) is not None:
            found.files[path] = Difference(None, None, now, needs_copy(self._new, path, now), made)


def too_many_changes() -> Unwatchable:
    return Unwatchable(f"a command changed more than {MAX_FILES:,} files")
