"""What is known of one folder's files just before a command, and when Git has to be asked for more.

Stamps tell which files changed. Clean files are in Git already, so only the others are copied. What Git
ignores, and all of a folder outside Git, is only listed, but for small files with secrets.
"""

import os
import time
from pathlib import Path

import trio

from ..system.git import Git, GitError
from . import comparison, copies
from .comparison import Comparison, Differences, too_many_changes
from .copies import Copies
from .tracked import GitFacts, Unwatchable, originals, signs_of_head, status
from .tree import Tree, parent_of

_BYTES_A_STAMP = 500
"""With its path and its blob's name."""


class Baseline:
    """It is carried from one command to the next, so that only what has changed is looked into.

    The methods that are not async block. Without `facts` all of the folder is like an ignored one.
    """

    def __init__(self, folder: Path, home: Path) -> None:
        self.folder, self._root, self._home = folder, os.path.join(folder, ""), os.path.join(home, "")
        self.facts: GitFacts | None = None
        self.copies = Copies()
        self.tree = self._seen = Tree(self._root, self._home, {self._root}, 0)
        """The copies and Git's blobs go with this one. `_seen` is the latest look."""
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
        stamps = sum(len(each.files) for each in self.tree.listings.values())
        return self.copies.size + _BYTES_A_STAMP * stamps

    @property
    def _blobs(self) -> dict[str, str]:
        return self.facts.blobs if self.facts else {}

    # Before a command

    def prepare_alone(self) -> bool:
        """False if that takes `prepare_with_git`."""
        self._is_stale |= not self.facts.rules.hold() if self.facts else bool(Git.find(self.folder))
        return not self._is_stale and self._look() and self._catch_up()

    async def prepare_with_git(self) -> None:
        if not self._is_stale:
            await self._ask_git()
            if await trio.to_thread.run_sync(self._catch_up):
                return
        git = await trio.to_thread.run_sync(Git.find, self.folder)
        if facts := git and await GitFacts.read(git):
            _check_count(facts.unclean)
        await trio.to_thread.run_sync(self._start_from, facts)

    def _catch_up(self) -> bool:
        self._move_on(self._changed())
        # Git may find that some of them need no copy.
        is_too_many = len(self.copies.sizes) > comparison.MAX_FILES
        self._is_stale = self._is_stale or is_too_many or not self.copies.fill()
        return not self._is_stale

    def _start_from(self, facts: GitFacts | None) -> None:
        ignored = facts.ignored if facts else {self._root}
        tree = Tree(self._root, self._home, ignored, facts.moment if facts else time.time_ns())
        tree.walk([self._root], self.tree, asked=True)
        earlier = self.copies.contents
        for path in tree.changed_since(self.tree) if earlier else ():
            earlier.pop(path, None)
        self.facts, self.tree, self.copies, self._is_stale = facts, tree, Copies(), False
        self.copies.want(tree, (path for path in tree.files() if path not in self._blobs))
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
        if found.blobs and self.facts:
            try:
                held = await originals(self.facts.git, found.blobs, copies.MAX_COPIED_BYTES)
            except GitError as error:
                held, found.failure = {}, error
            for path, data in held.items():
                file = found.files[path]
                found.files[path] = file._replace(before=file.before and file.before._replace(data=data))
        return found

    def _differences(self, found: Differences) -> Differences:
        comparing = Comparison(self.tree, self._seen, self._blobs, self.copies, found)
        changed = comparing.add_files(self._changed())
        comparing.add_folders()
        self._move_on(changed)
        return found

    # Both times

    def _look(self) -> bool:
        """False if there is something to ask Git."""
        self._seen = Tree(self._root, self._home, self.tree.ignored, time.time_ns())
        self._unknown = self._seen.walk([self._root], self.tree, asked=False)
        self._head_in_doubt = bool(self.facts and not self.facts.refs.hold())
        return not (self._unknown or self._head_in_doubt)

    async def _ask_git(self) -> bool:
        """Whether HEAD has moved."""
        unknown, self._unknown, old = self._unknown, [], self.facts
        if not (old and (unknown or self._head_in_doubt)):
            return False
        refs = await trio.to_thread.run_sync(signs_of_head, old.git)
        if unknown:
            now = await status(await old.git.disarmed(), unknown)
            if now.untracked - len(self.copies.sizes) > comparison.MAX_FILES:
                raise too_many_changes()
            head, self._seen.ignored, self._unknown = now.head, {*self._seen.ignored, *now.ignored}, unknown
        else:
            head = (await old.git.head()).strip()
        self.facts = old._replace(head=head, refs=refs)
        return head != old.head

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
        self.copies.want(tree, changed)


def _check_count(files: int) -> None:
    if files > comparison.MAX_FILES:
        most = f"{comparison.MAX_FILES:,}"
        raise Unwatchable(f"more than {most} files there are modified, untracked or filtered")
