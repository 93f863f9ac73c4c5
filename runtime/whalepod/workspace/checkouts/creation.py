"""Making a checkout of the workspace as it is now."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import trio

from whalepod_actors.kit import ungrouped
from whalepod_protocol.errors import WorkspaceError

from ...system import disk
from ...system.git import Git, split, together
from . import files, repository, trees
from .layout import CheckoutLayout, Record
from .repository import Repository
from .trees import NO_FILE, SUBMODULE, Blob
from .untracked import Sieve, copy_files

_CONVERTED = ":(exclude,attr:!text !crlf !eol !filter !ident !working-tree-encoding)"
"""A pathspec for the files whose bytes on disk may differ from their blob's."""
_ON_ALL_CORES = ("checkout.workers=0", "checkout.thresholdForParallelism=1000")


async def create(layout: CheckoutLayout, folders: Sequence[Path], reserve: Callable[[int], None]) -> None:
    """`reserve` is given the bytes that it will take, and may refuse. After any failure nothing is left."""
    git, prefixes = await trio.to_thread.run_sync(repository.find, folders)
    try:
        with disk.reporting("make the checkout"):
            await _create(layout, git._replace(seconds=trees.TIMEOUT_SECONDS), prefixes, reserve)
    except BaseException:
        with trio.CancelScope(shield=True), suppress(OSError):
            await trio.to_thread.run_sync(layout.remove)
        raise


async def _create(
    layout: CheckoutLayout, git: Git, prefixes: tuple[str, ...], reserve: Callable[[int], None]
) -> None:
    """Writing the files takes longest, so all that can is done beside it."""
    steps: list[Any] = await together(
        partial(Repository.read, git),
        partial(git.run, "ls-files", "-z", "--stage", "-v"),
        partial(git.run, "ls-files", "-z", _CONVERTED),
    )
    source: Repository = steps[0]
    entries = [each.partition("\t")[::2] for each in split(steps[1])]
    converted = None if source.converts_line_ends else set(split(steps[2]))

    def prepare() -> None:
        layout.remove()  # What a crash has left.
        disk.make_folder(layout.objects)
        layout.tree.mkdir()
        layout.unused.touch()
        source.make_store(layout)

    async def lend_objects() -> None:
        names = [name for _, name in entries]
        reserve(
            await trio.to_thread.run_sync(lambda: source.bytes_to_copy(layout) + _size_of(git.top, names))
        )
        await trio.to_thread.run_sync(source.lend_objects, layout)

    await trio.to_thread.run_sync(prepare)
    sieve = Sieve(layout, git.top, (), takes_secrets=False)
    in_workspace, in_checkout = (
        source.with_its_objects(trees.store_git(git.program, layout, top)) for top in (git.top, layout.tree)
    )
    with ungrouped(), trees.with_index(in_workspace, layout, source.git_dir / "index") as workspace:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lend_objects)
            await trees.set_entries(workspace, _doubtful(entries, converted))
            base = await trees.take_in(workspace, sieve)
            filling = in_checkout._replace(
                index_copy=layout.store / "checkout.index", overrides=(*in_checkout.overrides, *_ON_ALL_CORES)
            )
            nursery.start_soon(filling.run, "read-tree", "--reset", "-u", base)
            left_out = await sieve.left_out(workspace)
        keep_index(workspace, layout.store / "workspace.index")

    def furnish() -> tuple[list[str], list[str]]:
        source.make_clone(layout)
        repository.exclude_secrets(layout, left_out.files)
        return copy_files(git.top, layout, left_out.files)

    copied, missing = await trio.to_thread.run_sync(furnish)
    absent = files.absent(git.top, (name for header, name in entries if header[0] in "Ss"))
    if base == source.head_tree:
        shutil.copy2(layout.store / "checkout.index", layout.tree / ".git" / "index")
    else:
        await index_clone(in_checkout, layout, source.head, absent)
    record = Record(str(git.top), prefixes, base, tuple(left_out.folders), tuple(copied), tuple(missing))

    def finish() -> None:
        for prefix in prefixes:
            if any(prefix.startswith(f"{folder}/") for folder in left_out.folders):
                raise WorkspaceError(
                    f"An isolated conversation needs a Git repository, and the one at {git.top} ignores "
                    f"{prefix}. Run `git init` there."
                )
            (layout.tree / prefix).mkdir(parents=True, exist_ok=True)
        layout.write(record)

    await trio.to_thread.run_sync(finish)


async def index_clone(
    in_checkout: Git, layout: CheckoutLayout, head: str, absent: Sequence[str] = ()
) -> None:
    """Give the checkout's own Git an index of `head` that knows the files' times, so that it reads none."""
    if not head or (layout.tree / ".git").is_symlink():
        return
    with trees.with_index(in_checkout, layout, layout.store / "checkout.index") as git:
        assert git.index_copy
        copy, written = git.index_copy, time.time_ns()
        with suppress(FileNotFoundError):
            # To write an index, Git reads each file that is as young as it: here, all of them. Without a
            # time it reads none, and with the old time put back, the next to use it is as careful as ever.
            written = copy.stat().st_mtime_ns
            os.utime(copy, ns=(0, 0))
        await git.run("read-tree", "--reset", head)
        if absent:  # They are outside a sparse checkout, and not deleted.
            await git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=trees.joined(absent))
        os.utime(copy, ns=(written, written))
        keep_index(git, layout.tree / ".git" / "index")


def keep_index(git: Git, path: Path) -> None:
    assert git.index_copy
    with suppress(FileNotFoundError):
        os.replace(git.index_copy, path)


def _doubtful(entries: list[tuple[str, str]], converted: set[str] | None) -> list[tuple[str, Blob]]:
    """Where the user's index cannot vouch for the bytes on disk. None stands for every file."""
    found = []
    for header, name in entries:
        if converted is None or name in converted or header[0] != "H" or header[2:8] == SUBMODULE:
            _, mode, blob, _ = header.split()
            # A submodule's files are taken in as untracked ones.
            found.append((name, Blob(NO_FILE if mode == SUBMODULE else mode, blob)))
    return found


def _size_of(top: Path, names: list[str]) -> int:
    size, folder = 0, os.fspath(top)
    for name in names:
        try:
            size += os.lstat(f"{folder}/{name}").st_size
        except OSError:
            continue
    return size
