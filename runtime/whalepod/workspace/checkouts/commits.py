"""A merge's commit in the user's repository. Unlike our other Git calls, these run the user's programs."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio
from attrs import frozen

from whalepod_protocol.errors import WhalepodError

from ...system.git import Git, GitError, joined, split
from ...text.decoding import as_text
from ..secrets import is_secret
from . import trees
from .layout import CheckoutLayout
from .trees import SUBMODULE, Blob, word

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
# Upkeep would go on in the background, and be ended with the commit's other processes.
_NO_UPKEEP = ("gc.auto=0", "maintenance.auto=false")
_INDEX_ATTEMPTS = 20


class CommitFailed(WhalepodError):
    def __init__(self, reason: str, names: Sequence[str] = (), output: str = "") -> None:
        super().__init__(reason)
        self.names, self.output = list(names), output


@frozen
class BranchMove:
    """Written down before it is made. It has happened once HEAD has moved."""

    old_head: str
    staged: str
    """The tree that the user's index is to have."""
    old_staged: str
    tree: str = ""
    at: int = 0
    """The commit's tree and its author's time, by either of which it is known. Hooks can change the rest."""
    back_to: str | None = None
    """If a commit is being taken off: its parent, or nothing for a first one."""


def as_user(git: Git, environment: Mapping[str, str], mark: int) -> Git:
    """With the user's identity, filters, hooks and signing."""
    variables = {name: value for name, value in environment.items() if name not in _LOCATIONS}
    return git._replace(overrides=_NO_UPKEEP, variables=variables, mark=mark, seconds=trees.TIMEOUT_SECONDS)


def plumbing(git: Git) -> Git:
    """For calls that leave no process behind. Looking for any costs far more than such a call."""
    return git._replace(mark=None)


class Committer:
    """`prepare` comes before the files are written. After `CommitFailed` there is no commit."""

    def __init__(self, git: Git, layout: CheckoutLayout, message: str) -> None:
        self.git, self._mark, self._layout, self.message = plumbing(git), git.mark, layout, message

    async def prepare(self, changes: Sequence[trees.TreeDifference]) -> None:
        git, self._changes = self.git, changes
        self._index, self._head, self._old_staged = await _standing(git, self._layout)
        self._head_tree = await _tree_of(git, self._head)
        listed = (each.partition("\t") for each in split(await git.run("ls-files", "-z", "--stage")))
        tracked = {name: header for header, _, name in listed}
        modules = tuple(f"{name}/" for name, header in tracked.items() if header.startswith(SUBMODULE))
        if inside := [each.name for each in changes if each.name.startswith(modules)]:
            raise CommitFailed(
                "These files are in a submodule, so this repository cannot commit them", inside
            )
        written = [each.name for each in changes if each.after.exists]
        if secrets := [name for name in written if name not in tracked and is_secret(name)]:
            raise CommitFailed("The commit would take untracked files that may hold secrets", secrets)
        self._before = await self._as_git_would_store([each.name for each in changes if each.before.exists])

    async def plan(self) -> BranchMove:
        """The files may also hold the user's uncommitted lines, so only their change is carried over."""
        git = self.git
        after = await self._as_git_would_store([each.name for each in self._changes if each.after.exists])
        tree = await _carried(git, self._before, after, self._head_tree)
        staged = await _carried(git, self._before, after, self._old_staged)
        return BranchMove(self._head, staged, self._old_staged, tree, int(time.time()))

    async def make(self, move: BranchMove) -> None:
        git = self.git
        if move.tree == self._head_tree:
            return
        with trees.with_index(git, self._layout, self._index) as committing:
            await committing.run("read-tree", "--reset", move.tree)
            if await head_of(git) != move.old_head:
                raise CommitFailed("The branch moved meanwhile")
            done = await committing._replace(mark=self._mark).attempt(
                "commit", "--quiet", f"--date=@{move.at}", "--file=-", stdin=self.message.encode()
            )
        if done.status:
            raise CommitFailed("git commit failed", output=as_text(done.stdout + done.stderr))
        # A hook may stage more. It may tidy what was being committed whole, and nothing else.
        mixed = {each.name for each in await trees.differences(git, self._before, self._head_tree)}
        whole = {each.name for each in self._changes} - mixed
        added = await trees.differences(git, move.tree, await _tree_of(git, await made(git, move) or ""))
        if taken := [each.name for each in added if each.name not in whole]:
            await take_back(git, move)
            raise CommitFailed("A hook added changes that are not this conversation's to the commit", taken)

    async def _as_git_would_store(self, present: list[str]) -> str:
        """HEAD's tree, with the changed files as they are on disk."""
        with trees.with_index(self.git, self._layout) as git:
            await git.run("read-tree", self._head_tree)
            gone = joined({each.name for each in self._changes} - set(present))
            await git.run("update-index", "--force-remove", "-z", "--stdin", stdin=gone)
            added = await git._replace(mark=self._mark if present else None).attempt(
                "update-index", "--add", "--replace", "-z", "--stdin", stdin=joined(present)
            )
            if added.status:
                raise CommitFailed("A filter failed", output=as_text(added.stderr))
            return await word(git, "write-tree")


class Uncommitter:
    """Takes the branch's tip off, in the steps of a `Committer`."""

    def __init__(self, git: Git, layout: CheckoutLayout, commit: str) -> None:
        self.git, self._layout, self._commit = plumbing(git), layout, commit

    async def prepare(self, changes: Sequence[trees.TreeDifference]) -> None:
        git = self.git
        _, _, old_staged = await _standing(git, self._layout)
        parent = await word(git, "rev-parse", "--revs-only", f"{self._commit}^")
        staged = await _carried(
            git, await _tree_of(git, self._commit), await _tree_of(git, parent), old_staged
        )
        self._move = BranchMove(self._commit, staged, old_staged, back_to=parent)

    async def plan(self) -> BranchMove:
        return self._move

    async def make(self, move: BranchMove) -> None:
        await _move_head(self.git, move.old_head, move.back_to or "")


BranchMover = Committer | Uncommitter


async def is_unpushed_tip(git: Git, commit: str) -> bool:
    if await head_of(git) != commit:
        return False
    return not await git.run("for-each-ref", "--count=1", "--contains", commit, "refs/remotes")


async def made(git: Git, move: BranchMove) -> str | None:
    """The commit that the move has put on the branch, or None if it has not happened."""
    if (head := await head_of(git)) == move.old_head:
        return None
    if move.back_to is not None:
        return head if head == move.back_to else None
    since = [f"^{move.old_head}"] if move.old_head else []
    later = (await word(git, "rev-list", "--first-parent", head, *since)).split() if head else []
    if not later:
        return None
    *_, tree, at = (await word(git, "rev-list", "-1", "--format=%T %at", later[-1])).split()
    return later[-1] if tree == move.tree or at == str(move.at) else None


async def take_back(git: Git, move: BranchMove) -> None:
    if (commit := await made(git, move)) is not None:
        await _move_head(git, commit, move.old_head)


async def stage(git: Git, move: BranchMove, commit: str) -> None:
    """Give the user's index the change, and leave its other entries alone."""
    if await head_of(git) != commit:
        return  # The user has gone on since a crash.
    entries: dict[str, Blob] = {}
    steps = [(move.old_staged, move.staged)]
    if move.back_to is None:
        steps.append((move.tree, await _tree_of(git, commit)))  # What a hook has tidied.
    for before, after in steps:
        entries |= {each.name: each.after for each in await trees.differences(git, before, after)}
    # An editor's own `git status` takes the index's lock for a moment whenever a file changes.
    for left in reversed(range(_INDEX_ATTEMPTS)):
        try:
            await trees.set_entries(git, entries.items())
            break
        except GitError:
            if not left:
                raise
            await trio.sleep(0.1)
    await git.attempt("update-index", "-q", "--refresh")


async def _standing(git: Git, layout: CheckoutLayout) -> tuple[Path, str, str]:
    """The index's path, HEAD, and the tree of what is staged."""
    folder = Path(await word(git, "rev-parse", "--absolute-git-dir"))
    if any((folder / name).exists() for name in _UNDER_WAY):
        raise CommitFailed("The repository is in the middle of a merge, rebase, cherry-pick or revert")
    with trees.with_index(git, layout, folder / "index") as copy:
        try:
            return folder / "index", await head_of(git), await word(copy, "write-tree")
        except GitError:
            raise CommitFailed("The repository's index has unresolved conflicts") from None


async def _carried(git: Git, before: str, after: str, onto: str) -> str:
    merged = await trees.merge(git, before, onto, after)
    if merged.conflicts:
        raise CommitFailed("The commit cannot be told apart from your uncommitted lines in", merged.conflicts)
    return merged.tree


async def head_of(git: Git) -> str:
    return (await git.head()).decode().strip()


async def _tree_of(git: Git, commit: str) -> str:
    return await (word(git, "rev-parse", f"{commit}^{{tree}}") if commit else word(git, "mktree"))


async def _move_head(git: Git, old: str, new: str) -> None:
    moving = ("HEAD", new, old) if new else ("-d", "HEAD", old)
    await git.run("update-ref", "-m", "whalepod: take back a merge", *moving)
