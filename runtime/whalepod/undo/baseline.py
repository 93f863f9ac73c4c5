"""One folder's files just before a command, and what differs from them afterwards.

Stamps tell which files changed. Clean files are in Git already, so only the others are copied. What Git
ignores, and all of a folder outside Git, is only listed, but for small files with secrets: those are often
the only copy, and hard to make again.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from stat import S_ISREG

import trio
from attrs import Factory, define

from ..system.git import Git, GitError
from ..workspace.secrets import is_secret
from . import copies
from .changes import Difference
from .copies import Copies
from .stamps import INODE, MODE, SIZE, Stamp, file_stamps, uncopied
from .tracked import Repository, Unwatchable, is_blob, originals, signs_of_head, status
from .tree import Tree, folder_stamp, parent_of

MAX_FILES = 10_000
MAX_SECRET_BYTES = 2**20
_BYTES_A_STAMP = 500
"""With its path and its blob's name."""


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


class Baseline:
    """It is carried from one command to the next, so that only what has changed is looked into.

    The methods that are not async block. Without a `repository` all of the folder is like an ignored one.
    """

    def __init__(self, folder: Path, home: Path) -> None:
        self.folder, self._root, self._home = folder, os.path.join(folder, ""), os.path.join(home, "")
        self.repository: Repository | None = None
        self.copies = Copies()
        self.tree = self._seen = Tree(self._root, self._home, {self._root}, 0)
        """The copies and the repository's blobs go with this one. `_seen` is the latest look."""
        self._unknown: list[str] = []
        """Its paths of which Git has yet to say whether it ignores them."""
        self._head_in_doubt = False
        self._is_stale = False
        """Whether Git has to be asked about all of the folder again."""

    @property
    def is_ignored(self) -> bool:
        return self._root in self.tree.ignored

    @property
    def size(self) -> int:
        return self.copies.size + _BYTES_A_STAMP * sum(
            len(each.files) for each in self.tree.listings.values()
        )

    @property
    def _blobs(self) -> dict[str, str]:
        return self.repository.blobs if self.repository else {}

    # Before a command

    def prepare_alone(self) -> bool:
        """False if that takes `prepare_with_git`."""
        self._is_stale |= not self.repository.rules.hold() if self.repository else bool(Git.find(self.folder))
        return not self._is_stale and self._look() and self._catch_up()

    async def prepare_with_git(self) -> None:
        if not self._is_stale:
            await self._ask_git()
            if await trio.to_thread.run_sync(self._catch_up):
                return
        git = await trio.to_thread.run_sync(Git.find, self.folder)
        if repository := git and await Repository.read(git):
            _check_count(len(repository.status.modified) + repository.status.untracked)
        await trio.to_thread.run_sync(self._start_from, repository)

    def _catch_up(self) -> bool:
        self._move_on(self._changed())
        # Git may find that some of them need no copy.
        self._is_stale = self._is_stale or len(self.copies.sizes) > MAX_FILES or not self.copies.fill()
        return not self._is_stale

    def _start_from(self, repository: Repository | None) -> None:
        ignored = repository.status.ignored if repository else {self._root}
        tree = Tree(self._root, self._home, ignored, repository.moment if repository else time.time_ns())
        tree.walk([self._root], self.tree, asked=True)
        earlier = self.copies.contents
        for path in tree.changed_since(self.tree) if earlier else ():
            earlier.pop(path, None)
        self.repository, self.tree, self.copies, self._is_stale = repository, tree, Copies(), False
        self._want(path for path in tree.files() if path not in self._blobs)
        _check_count(len(self.copies.sizes))
        self.copies.keep(earlier)
        self.copies.fill()

    # After it

    def compare_alone(self) -> Differences | None:
        """None if that takes `compare_with_git`."""
        if self._look() and not any(map(self._blobs.__contains__, self._changed())):
            return self._differences(Differences())
        return None

    async def compare_with_git(self) -> Differences:
        found = Differences()
        try:
            found.head_moved = await self._ask_git()
        except (Unwatchable, GitError, OSError) as error:
            found.failure = error
        await trio.to_thread.run_sync(self._differences, found)
        if found.blobs and self.repository:
            try:
                held = await originals(self.repository.git, found.blobs, copies.MAX_COPIED_BYTES)
            except GitError as error:
                held, found.failure = {}, error
            for path, data in held.items():
                file = found.files[path]
                found.files[path] = file._replace(before=file.before and file.before._replace(data=data))
        return found

    def _differences(self, found: Differences) -> Differences:
        changed, old, new = self._changed(), self.tree, self._seen
        blobs = self._blobs
        try:
            unlisted = file_stamps(path for path in changed if not new.stamp(path))
        except OSError as error:
            changed = [path for path in changed if parent_of(path) in new.listings]
            unlisted, found.failure = {}, error
        found.inodes = {stamp[INODE] for stamp in map(old.stamp, changed) if stamp}
        changed = [path for path in changed if not (path in blobs and self._is_touched(path, blobs[path]))]
        unforeseen = {path for path in changed if path not in self.copies.sizes and not new.ignores(path)}
        if len(unforeseen) > MAX_FILES:
            found.failure = found.failure or _too_many_changes()
        # Where the disk ignores case, a file still answers to its old name, and so is not a new one.
        respelt = {*unlisted.values()} - {None}
        for path in set(changed) - unforeseen if found.failure else changed:
            if (now := new.stamp(path)) not in respelt or old.stamp(path):
                self._compare(path, now or unlisted.get(path), blobs.get(path), found)
        found.new_repositories = [
            path for path in new.repositories if path in old.listings or old.missing_folders(path + ".git")
        ]
        found.lost_caches += (path for path in old.caches if not os.path.lexists(os.path.dirname(path)))
        for path, stamp in old.unlisted.items():
            if (present := new.unlisted.get(path) or folder_stamp(path)) != stamp:
                found.unlisted[path] = present is None
        found.secrets = self.copies.secrets()
        self._move_on(changed)
        return found

    def _is_touched(self, path: str, blob: str) -> bool:
        """Whether a clean file has a new stamp and nothing else."""
        old, new = self.tree.stamp(path), self._seen.stamp(path)
        if not (old and new and S_ISREG(new[MODE]) and (old[MODE], old[SIZE]) == (new[MODE], new[SIZE])):
            return False
        return is_blob(path, new[SIZE], blob)

    def _compare(self, path: str, now: Stamp | None, blob: str | None, found: Differences) -> None:
        old, tree = self.tree.stamp(path), self._seen
        covered = bool(old and blob) or path in self.copies.sizes
        if not covered and tree.is_cache(path) and tree.ignores(path):
            found.lost_caches += [path] * (now is None)
        elif old:
            before = self.copies.contents.get(path) or uncopied(old)
            found.files[path] = Difference(before, old, now, covered)
            if blob:
                found.blobs[path] = old[SIZE], blob
        # One that was in a cache, or in a repository of its own, is not new for being seen.
        elif now and (made := self.tree.missing_folders(path)) is not None:
            found.files[path] = Difference(None, None, now, _needs_copy(tree, path, now), made)

    # Both times

    def _look(self) -> bool:
        """False if there is something to ask Git."""
        self._seen = Tree(self._root, self._home, self.tree.ignored, time.time_ns())
        self._unknown = self._seen.walk([self._root], self.tree, asked=False)
        self._head_in_doubt = bool(self.repository and not self.repository.refs.hold())
        return not (self._unknown or self._head_in_doubt)

    async def _ask_git(self) -> bool:
        """Whether HEAD has moved."""
        unknown, self._unknown, old = self._unknown, [], self.repository
        if not (old and (unknown or self._head_in_doubt)):
            return False
        refs = await trio.to_thread.run_sync(signs_of_head, old.git)
        if unknown:
            now = await status(await old.git.disarmed(), unknown)
            if now.untracked - len(self.copies.sizes) > MAX_FILES:
                raise _too_many_changes()
            head, self._seen.ignored, self._unknown = now.head, {*self._seen.ignored, *now.ignored}, unknown
        else:
            head = (await old.git.head()).strip()
        self.repository = old._replace(status=old.status._replace(head=head), refs=refs)
        return head != old.status.head

    def _changed(self) -> list[str]:
        self._seen.walk((path for path in self._unknown if path.endswith(os.sep)), self.tree, asked=True)
        return [*self._seen.changed_since(self.tree)]

    def _move_on(self, changed: list[str]) -> None:
        """A file that has changed is copied from here on, as if Git had called it modified."""
        old, tree = self.tree, self._seen
        for path in changed:
            self.copies.drop(path)
            self._blobs.pop(path, None)
            self._is_stale |= path.endswith(".gitignore") and not tree.ignores(parent_of(path))
        self._is_stale |= not {*old.repositories} <= {*tree.repositories} or not tree.listings
        self.tree = tree
        self._want(changed)

    def _want(self, paths: Iterable[str]) -> None:
        for path in paths:
            if (stamp := self.tree.stamp(path)) and _needs_copy(self.tree, path, stamp):
                self.copies.want(path, stamp[SIZE], secret=is_secret(path))


def _needs_copy(tree: Tree, path: str, stamp: Stamp) -> bool:
    return not tree.ignores(path) or (
        stamp[SIZE] <= MAX_SECRET_BYTES and is_secret(path) and not tree.is_cache(path)
    )


def _check_count(files: int) -> None:
    if files > MAX_FILES:
        raise Unwatchable(f"more than {MAX_FILES:,} files there are modified, untracked or filtered")


def _too_many_changes() -> Unwatchable:
    return Unwatchable(f"a command changed more than {MAX_FILES:,} files")
