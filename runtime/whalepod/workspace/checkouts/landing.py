"""Changing a folder from one tree to another, all or nothing. The caller holds that folder's write lock.

The plan is written down first. It has happened once the checkout's record is the planned one, or, with a
commit, once the branch has moved. Whoever finds the plan of a dead process completes or reverts it by that.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import trio
from attrs import evolve, frozen

from whalepod_protocol.errors import Busy

from ...system import disk
from ...system.atomic import remove_drafts
from ...system.file_lock import FileLock
from ...system.git import Git
from . import commits, files, trees
from .commits import BranchMove, BranchMover, CommitFailed
from .layout import CheckoutLayout, Record, load, save
from .trees import TreeDifference


@frozen
class LandingPlan:
    folder: str
    before: str
    after: str
    record: Record
    """As it is to be."""
    names_commit: bool = False
    """Whether the record's last merge is to name the commit."""
    move: BranchMove | None = None


class Stale(Exception):
    """The folder is not as the plan's `before` has it."""


def _lock(layout: CheckoutLayout) -> FileLock:
    return FileLock.take(layout.folder / "landing.lock", "This checkout is being merged by another process.")


async def land(
    layout: CheckoutLayout,
    git: Git,
    plan: LandingPlan,
    changes: Sequence[TreeDifference],
    branch: BranchMover | None,
    saved_meanwhile: Callable[[], Awaitable[Collection[Path]]],
) -> str:
    """`git` has the folder as its working tree. Gives the commit, if one was made."""
    folder, commit = git.top, None
    with _lock(layout):
        if branch:
            await branch.prepare(changes)
        async with files.unpacked(git, layout, changes) as source:

            def begin() -> None:
                if not all(files.holds(folder / name, old) for name, old, _ in changes if old.exists):
                    raise Stale
                save(layout.landing, plan)

            await trio.to_thread.run_sync(begin)
            written = False
            try:
                await disk.in_thread("write the files", lambda: files.write(folder, changes, source))
                written = True
                if branch:
                    plan = evolve(plan, move=(move := await branch.plan()))
                    await trio.to_thread.run_sync(save, layout.landing, plan)
                    await branch.make(move)
                    commit = await commits.made(branch.git, move)
                with trio.CancelScope(shield=True):
                    await _complete(layout, plan, branch.git if branch else None, commit)
            except BaseException as error:
                with trio.CancelScope(shield=True):
                    if branch and plan.move and not isinstance(error, CommitFailed):
                        await commits.take_back(branch.git, plan.move)
                    # A hook that failed may have rewritten the files first. The user's own saves stay.
                    spared = await saved_meanwhile()
                    await _revert(layout, git, changes, lambda path: written and path not in spared)
                raise
    return commit or ""


def cut_short(layout: CheckoutLayout) -> Path | None:
    """The folder that a dead process has left half changed, if any. It blocks."""
    with suppress(Busy, FileNotFoundError), _lock(layout):
        return Path(load(layout.landing, LandingPlan).folder)
    return None


async def repair(layout: CheckoutLayout, git: Git) -> None:
    """`git` is at the top of the folder that was `cut_short`, wherever that is now."""
    with suppress(Busy, FileNotFoundError), _lock(layout), trio.CancelScope(shield=True):
        plan = await trio.to_thread.run_sync(load, layout.landing, LandingPlan)
        commit = await commits.made(git, plan.move) if plan.move else None
        if commit is not None or await trio.to_thread.run_sync(layout.read) == plan.record:
            await _complete(layout, plan, await git.disarmed(), commit)
        else:
            ours = trees.store_git(git.program, layout, git.top)
            await _revert(
                layout, ours, await trees.differences(ours, plan.before, plan.after), lambda _: False
            )


async def _complete(layout: CheckoutLayout, plan: LandingPlan, git: Git | None, commit: str | None) -> None:
    record = plan.record
    if git and plan.move and commit is not None:
        await commits.stage(git, plan.move, commit)
        if plan.names_commit:
            *earlier, last = record.landed
            record = evolve(record, landed=(*earlier, evolve(last, merge=evolve(last.merge, commit=commit))))
    await trio.to_thread.run_sync(layout.write, record)
    # If it stays, the next to find it sees that all is done.
    with suppress(OSError):
        layout.landing.unlink()


async def _revert(
    layout: CheckoutLayout, git: Git, changes: Sequence[TreeDifference], is_ours: Callable[[Path], bool]
) -> None:
    """A file that holds something else than was written is left, unless it `is_ours` all the same."""

    def needs_it(change: TreeDifference) -> bool:
        path = git.top / change.name
        return is_ours(path) or files.holds(path, change.after) or not (path.exists() or path.is_symlink())

    def prepare() -> list[TreeDifference]:
        for folder in {(git.top / each.name).parent for each in changes}:
            remove_drafts(folder)
        return [each.reversed() for each in changes if needs_it(each)]

    await files.put(git, layout, await trio.to_thread.run_sync(prepare))
    layout.landing.unlink(missing_ok=True)
