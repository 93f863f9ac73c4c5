"""One checkout, and what passes between it and the workspace. The caller holds the write locks."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import trio
from attrs import evolve

from whalepod_protocol.checkouts import CheckoutState, Merge, MergeReport, MergeStatus, Obstacle, Unmerged
from whalepod_protocol.errors import NotFound, WorkspaceError
from whalepod_protocol.text import first_of

from ...host import Editor, unsaved_among
from ...system import disk
from ...system.git import Git, GitError, joined, split, together
from ...system.programs import find_program
from ..roots import printable
from . import commits, files, landing, notes, repository, trees
from .commits import BranchMover, CommitFailed, Committer, Uncommitter
from .creation import index_clone, keep_index
from .landing import LandingPlan, Stale
from .layout import CheckoutLayout, Landed, Record
from .repository import Repository
from .trees import TreeDifference
from .untracked import LeftOut, Sieve, copy_files

MAX_MERGES = 100
"""Older ones cannot be undone."""
_SIDES = ("this-chat", "workspace")
_MARKER = re.compile(rb"^(?:<{7,} this-chat|>{7,} workspace)", re.MULTILINE)


class TreeSnapshot(NamedTuple):
    tree: str
    left_out: LeftOut


class GitCheckout:
    """Made for one operation."""

    def __init__(self, layout: CheckoutLayout, record: Record, program: str, editor: Editor) -> None:
        self.layout, self.record, self._editor = layout, record, editor
        self.git = trees.store_git(program, layout, layout.tree)

    @classmethod
    async def open(cls, layout: CheckoutLayout, editor: Editor) -> Self:
        record, program = await disk.in_thread(
            "read the checkout", lambda: (layout.read(), find_program("git"))
        )
        if not program:
            raise WorkspaceError("An isolated conversation needs Git, which is not installed.")
        return cls(layout, record, program, editor)

    async def meet(self, folders: Sequence[Path]) -> Git:
        """Find the workspace, which may have moved, and give Git at its top. All that changes needs this."""
        git, prefixes = await trio.to_thread.run_sync(repository.find, folders)
        if prefixes != self.record.prefixes:
            raise WorkspaceError(
                f"This checkout was made for other folders of its repository than {folders[0]}."
            )
        cut = await trio.to_thread.run_sync(landing.cut_short, self.layout)
        if cut and not cut.exists():
            await landing.repair(self.layout, git)
        self.record = evolve(await trio.to_thread.run_sync(self.layout.read), top=str(git.top))
        self._users_git, self._workspace = git, trees.store_git(git.program, self.layout, git.top)
        return git

    # Looking

    def shown(self, names: Iterable[str]) -> list[str]:
        """As `./` paths: from the workspace's folder, or with several from the repository's top."""
        prefix = self.record.prefixes[0] if len(self.record.prefixes) == 1 else ""
        up = "../" * prefix.count("/")
        return [printable(f"./{n[len(prefix) :]}" if n.startswith(prefix) else up + n) for n in names]

    async def snapshot(self, *, listing: bool = False) -> TreeSnapshot:
        return await self._snapshot(self.git, listing)

    async def state(self) -> CheckoutState:
        tree, rows = (await self.snapshot()).tree, []
        if tree != self.record.base:
            counted = await self.git.run("diff-tree", "-r", "--numstat", "-z", self.record.base, tree)
            rows = [row.split("\t", 2) for row in split(counted)]
        added, removed = (sum(int(row[side]) for row in rows if row[side] != "-") for side in (0, 1))
        return CheckoutState(
            Unmerged(len(rows), added, removed),
            tuple(self.shown(await self.unresolved())),
            tuple(each.merge for each in self.record.landed),
        )

    async def changes(self) -> list[TreeDifference]:
        return await trees.differences(self.git, self.record.base, (await self.snapshot()).tree)

    async def _snapshot(self, git: Git, listing: bool) -> TreeSnapshot:
        """The base's files, also those that are ignored by now, and new ones that are not."""
        layout, record = self.layout, self.record
        sieve = Sieve(layout, Path(record.top), record.copied, takes_secrets=git is self.git)
        with trees.with_index(git, layout, index := self._index_for(git)) as git:
            await git.run("read-tree", "--reset", record.base)
            tree = await trees.take_in(git, sieve)
            left_out = await sieve.left_out(git) if listing else LeftOut([], [])
            keep_index(git, index)
        return TreeSnapshot(tree, left_out)

    def _index_for(self, git: Git) -> Path:
        return self.layout.checkout_index if git is self.git else self.layout.workspace_index

    async def _both(self) -> list[TreeSnapshot]:
        workspace = partial(self._snapshot, self._workspace, True)
        return await together(partial(self.snapshot, listing=True), workspace)

    async def unresolved(self) -> list[str]:
        def has_markers(name: str) -> bool:
            path = self.layout.tree / name
            return path.is_file() and bool(_MARKER.search(path.read_bytes()))

        return await trio.to_thread.run_sync(lambda: list(filter(has_markers, self.record.conflicts)))

    # From the workspace to the checkout

    async def update(self, *, with_conflicts: bool) -> tuple[MergeReport, str]:
        """Also gives the checkout's new tree."""
        if refusal := await self._refusal_for_markers():
            return refusal, ""
        source = await Repository.read(self._users_git)
        await trio.to_thread.run_sync(source.share_excludes, self.layout)
        own, theirs = await self._both()
        merged = await trees.merge(self.git, self.record.base, own.tree, theirs.tree, _SIDES)
        if merged.conflicts and not with_conflicts:
            return self._report("conflict", conflicts=merged.conflicts, note=merged.explanation), ""
        new = files.absent(self.layout.tree, theirs.left_out.files)
        changes = await trees.differences(self.git, own.tree, merged.tree)
        # A file that was copied is tracked by now, and the copy gives way.
        adopted = {each.name for each in changes} & {*self.record.copied}
        for name in adopted:
            (self.layout.tree / name).unlink(missing_ok=True)
        copied, missing = await trio.to_thread.run_sync(copy_files, self._workspace.top, self.layout, new)
        record = evolve(
            self.record,
            base=theirs.tree,
            conflicts=tuple(merged.conflicts),
            ignored_folders=tuple(theirs.left_out.folders),
            copied=tuple(sorted({*self.record.copied, *copied} - adopted)),
            missing=tuple(missing),
        )
        plan = LandingPlan(str(self.git.top), own.tree, merged.tree, record)
        if not (report := await self._land("updated", self.git, plan)):
            raise WorkspaceError("The checkout changed while it was being updated. Try again.")
        if report.status != "updated":
            return report, ""
        with trio.CancelScope(shield=True):
            await self._follow_branch(source, copied)
        return evolve(report, conflicts=self.shown(merged.conflicts), note=merged.explanation), merged.tree

    async def _follow_branch(self, source: Repository, copied: list[str]) -> None:
        """Or the checkout's own Git would show the workspace's commits as the model's changes."""
        # The model may have done anything to that Git folder, and the update stands either way.
        with suppress(GitError, OSError):
            await trio.to_thread.run_sync(repository.exclude_secrets, self.layout, copied)
            clone = Git(self.git.program, self.layout.tree, self.layout.tree)
            clone = clone._replace(variables={"GIT_DIR": str(self.layout.tree / ".git")})
            if source.head and await commits.head_of(clone) != source.head:
                await trio.to_thread.run_sync(source.lend_objects, self.layout)
                await clone.run(
                    "update-ref", "-m", "whalepod: update from the workspace", "HEAD", source.head
                )
                await index_clone(self.git, self.layout, source.head)

    async def put_back(self, tree: str, since: float) -> str:
        """Take away what a check has written, but not what the user has saved meanwhile. Gives a note."""
        saved, now = await self._editor.saved_since(since), (await self.snapshot()).tree
        changes = await trees.differences(self.git, now, tree)
        if not (changes := [each for each in changes if self.git.top / each.name not in saved]):
            return ""
        # It may have been someone's work after all.
        await self._save_patch(tree, now, patch := self.layout.folder / "last-check.patch")
        await files.put(self.git, self.layout, changes)
        names = first_of(self.shown(each.name for each in changes), 10)
        return f"\n[These changed during the check, and were put back: {names}. The changes are in {patch}.]"

    async def take_over(self, other: "GitCheckout") -> None:
        """Become a copy of another, as for a fork."""
        wanted = (await other.snapshot()).tree
        await disk.in_thread(
            "copy the checkout", partial(repository.link_objects_of, other.layout, self.layout)
        )
        await files.put(self.git, self.layout, await trees.differences(self.git, self.record.base, wanted))
        record = evolve(self.record, base=other.record.base, conflicts=other.record.conflicts)
        await disk.in_thread("copy the checkout", partial(self.layout.write, record))

    async def save_patch(self) -> None:
        if (tree := (await self.snapshot()).tree) != self.record.base:
            await self._save_patch(self.record.base, tree, self.layout.discarded)

    async def _save_patch(self, before: str, after: str, path: Path) -> None:
        await self.git.run("diff-tree", "-r", "--patch", "--binary", f"--output={path}", before, after)

    # From the checkout to the workspace

    async def merge(self, merge: Merge, checked: str, committer: Committer | None) -> MergeReport | None:
        """None if the workspace has moved: since the tree that was `checked` was made, or just now."""
        if refusal := await self._refusal_for_markers():
            return refusal
        record, (own, theirs) = self.record, await self._both()
        if checked and theirs.tree != record.base:
            return None
        work = checked or own.tree
        merged = await trees.merge(self.git, record.base, work, theirs.tree, _SIDES)
        if merged.conflicts:
            return self._report("conflict", conflicts=merged.conflicts, note=merged.explanation)
        names = [each.name for each in await trees.differences(self.git, theirs.tree, merged.tree)]
        left_behind = await trio.to_thread.run_sync(
            notes.changed_outside_trees, self.layout, record, own.left_out
        )
        record = evolve(record, base=work, conflicts=())
        if names:
            subject = committer.message.partition("\n")[0] if committer else ""
            landed = Landed(
                evolve(merge, files=len(names)), theirs.tree, merged.tree, self.record.base, work, subject
            )
            record = evolve(record, landed=(*record.landed, landed)[-MAX_MERGES:])
        plan = LandingPlan(record.top, theirs.tree, merged.tree, record, names_commit=True)
        report = await self._land("merged", self._workspace, plan, committer if names else None)
        if not report or report.status != "merged":
            return report
        if report.commit:
            with trio.CancelScope(shield=True):
                await self._note_hooks_work()
        left_behind = self.shown(left_behind)
        return evolve(
            report,
            merge_id=merge.id if names else "",
            note=notes.after_merge(names, left_behind),
            left_behind=tuple(left_behind),
            needs_install=notes.needs_install(names, left_behind),
        )

    async def _note_hooks_work(self) -> None:
        """Undo must know the files as a formatter has left them."""
        *earlier, last = (record := await trio.to_thread.run_sync(self.layout.read)).landed
        names = [each.name for each in await trees.differences(self.git, last.before, last.after)]
        with trees.with_index(self._workspace, self.layout) as git:
            await git.run("read-tree", last.after)
            await git.run("update-index", "--remove", "-z", "--stdin", stdin=joined(names), fine=(128,))
            after = await trees.word(git, "write-tree")
        if after != last.after:
            record = evolve(record, landed=(*earlier, evolve(last, after=after)))
            await trio.to_thread.run_sync(self.layout.write, record)

    async def undo(self, merge_id: str | None, as_user: Git, *, revert: bool) -> MergeReport | None:
        """None if the workspace has moved just now. The work counts as unmerged again."""
        record = self.record
        standing = [e for e in record.landed if not e.merge.undone and merge_id in (None, e.merge.id)]
        if not standing:
            raise NotFound("There is no such merge to undo.")
        landed = standing[-1]
        merge = landed.merge
        branch: BranchMover | None = None
        if merge.commit and await commits.is_unpushed_tip(commits.plumbing(as_user), merge.commit):
            branch = Uncommitter(as_user, self.layout, merge.commit)
        elif merge.commit and revert:
            message = f'Revert "{landed.subject}"\n\nThis reverts commit {merge.commit}.\n'
            branch = Committer(as_user, self.layout, message)
        elif merge.commit:
            note = (
                f"Commit {merge.commit[:7]} is pushed, or is not the branch's tip. A revert can take it back."
            )
            return MergeReport("needs_revert", [], [], merge.id, merge.commit, note=note)
        now = (await self._snapshot(self._workspace, False)).tree
        undone = await trees.merge(self.git, landed.after, now, landed.before)
        if undone.conflicts:
            return self._refusal("changed_since", undone.conflicts)
        base = await self._base_without(landed)
        marked = (evolve(e, merge=evolve(merge, undone=True)) if e is landed else e for e in record.landed)
        plan = LandingPlan(record.top, now, undone.tree, evolve(record, base=base, landed=tuple(marked)))
        if not (report := await self._land("undone", self._workspace, plan, branch)):
            return None
        return evolve(
            report, merge_id=merge.id, commit=report.commit if isinstance(branch, Committer) else ""
        )

    async def _base_without(self, landed: Landed) -> str:
        """With the work still in the base, the next update would take it out of the checkout too."""
        if self.record.base == landed.work:
            return landed.base
        merged = await trees.merge(self.git, landed.after, self.record.base, landed.before)
        return landed.base if merged.conflicts else merged.tree

    # Both ways

    async def _land(
        self, status: MergeStatus, git: Git, plan: LandingPlan, branch: BranchMover | None = None
    ) -> MergeReport | None:
        """None if the folder is not as the plan found it."""
        changes = await trees.differences(git, plan.before, plan.after)
        if blocked := await trio.to_thread.run_sync(files.in_the_way, git.top, changes):
            return self._refusal("in_the_way", blocked)
        unsaved = await unsaved_among(self._editor, [git.top / each.name for each in changes])
        if names := [each.name for each in changes if git.top / each.name in unsaved]:
            return self._refusal("unsaved", names)
        saved = partial(self._editor.saved_since, time.time())
        try:
            commit = await landing.land(self.layout, git, plan, changes, branch, saved)
        except CommitFailed as failure:
            named = f": {first_of(self.shown(failure.names), 10)}" if failure.names else ""
            report = self._report("commit_failed", conflicts=failure.names, note=f"{failure}{named}.")
            return evolve(report, output=failure.output)
        except Stale:
            # Times may have hidden the change from Git. Without the index it reads every file.
            self._index_for(git).unlink(missing_ok=True)
            return None
        return evolve(self._report(status, [each.name for each in changes]), commit=commit)

    async def _refusal_for_markers(self) -> MergeReport | None:
        if names := await self.unresolved():
            return self._refusal("markers", names)
        return None

    def _refusal(self, obstacle: Obstacle, names: Sequence[str]) -> MergeReport:
        return MergeReport(
            "conflict", [], self.shown(names), note=notes.OBSTACLES[obstacle], obstacle=obstacle
        )

    def _report(
        self, status: MergeStatus, names: Sequence[str] = (), conflicts: Sequence[str] = (), note: str = ""
    ) -> MergeReport:
        return MergeReport(status, self.shown(names), self.shown(conflicts), note=printable(note))
