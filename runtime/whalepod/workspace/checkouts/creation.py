"""Making a checkout of the workspace as it is now."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import trio
from attrs import evolve

from whalepod_actors.kit import ungrouped
from whalepod_protocol.errors import WorkspaceError

from ...system import disk
from ...system.git import Git, joined, split, together
from ...system.platform import CORES
from . import files, repository, trees
from .layout import CheckoutLayout, Record
from .repository import Repository
from .trees import NO_FILE, SUBMODULE, Blob
from .untracked import LeftOut, Sieve, copy_files

_CONVERTED = ":(exclude,attr:!text !crlf !eol !filter !ident !working-tree-encoding)"
"""A pathspec for the files whose bytes on disk may differ from their blob's."""
_ON_ALL_CORES = ("checkout.workers=0", "checkout.thresholdForParallelism=1000")

Reserve = Callable[[CheckoutLayout, int], None]
"""Is given the bytes that a checkout will take, and may refuse."""


class Reading(NamedTuple):
    """The workspace as it was read for one checkout. It serves all that were asked for before it `began`."""

    began: int
    layout: CheckoutLayout
    program: str
    source: Repository
    record: Record
    left_out: LeftOut
    outside_sparse: list[str]
    size: int


class Creator:
    """Of many checkouts that are asked for at once, only the first reads the workspace."""

    def __init__(self, reserve: Reserve) -> None:
        self._reserve = reserve
        self._one_at_a_time = defaultdict[tuple[Path, ...], trio.Lock](trio.Lock)
        self._readings: dict[tuple[Path, ...], Reading] = {}
        self._cores = trio.CapacityLimiter(CORES)
        """So that the first can be at work while the rest are made."""

    async def create(self, layout: CheckoutLayout, folders: tuple[Path, ...], asked: int) -> None:
        """`asked` is a time of `perf_counter_ns`. After any failure nothing is left."""
        try:
            with disk.reporting("make the checkout"):
                async with self._one_at_a_time[folders]:
                    reading = self._readings.get(folders)
                    if not (reading and reading.began > asked):
                        self._readings[folders] = await _create(layout, folders, self._reserve)
                        return
                async with self._cores:
                    if not await _create_like(reading, layout, self._reserve):
                        await _create(layout, folders, self._reserve)
        except BaseException:
            with trio.CancelScope(shield=True), suppress(OSError):
                await trio.to_thread.run_sync(layout.remove)
            raise


async def _create(layout: CheckoutLayout, folders: Sequence[Path], reserve: Reserve) -> Reading:
    """Writing the files takes longest, so all that can is done beside it."""
    git, prefixes = await trio.to_thread.run_sync(repository.find, folders)
    git, began, size = git._replace(seconds=trees.TIMEOUT_SECONDS), time.perf_counter_ns(), 0
    steps: list[Any] = await together(
        partial(Repository.read, git),
        partial(git.run, "ls-files", "-z", "--stage", "-v"),
        partial(git.run, "ls-files", "-z", _CONVERTED),
    )
    source: Repository = steps[0]
    entries = [each.partition("\t")[::2] for each in split(steps[1])]
    converted = None if source.converts_line_ends else set(split(steps[2]))

    async def lend_objects() -> None:
        nonlocal size
        size = await trio.to_thread.run_sync(_size_of, git.top, [name for _, name in entries])
        reserve(layout, size + await trio.to_thread.run_sync(source.bytes_to_copy, layout))
        await trio.to_thread.run_sync(source.lend_objects, layout)

    await trio.to_thread.run_sync(_prepare, layout, source)
    sieve = Sieve(layout, git.top, (), takes_secrets=False)
    in_workspace, in_checkout = (
        source.with_its_objects(trees.store_git(git.program, layout, top)) for top in (git.top, layout.tree)
    )
    with ungrouped(), trees.with_index(in_workspace, layout, source.git_dir / "index") as workspace:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lend_objects)
            await trees.set_entries(workspace, _doubtful(entries, converted))
            base = await trees.take_in(workspace, sieve)
            nursery.start_soon(_fill, in_checkout, layout, base)
            left_out = await sieve.left_out(workspace)
        keep_index(workspace, layout.workspace_index)
    for prefix in prefixes:
        if any(prefix.startswith(f"{folder}/") for folder in left_out.folders):
            raise WorkspaceError(
                f"An isolated conversation needs a Git repository, and the one at {git.top} ignores "
                f"{prefix}. Run `git init` there."
            )
    record = Record(str(git.top), prefixes, base, tuple(left_out.folders))
    absent = files.absent(git.top, (name for header, name in entries if header[0] in "Ss"))
    reading = Reading(began, layout, git.program, source, record, left_out, absent, size)
    await _finish(reading, layout, in_checkout)
    return reading


async def _create_like(reading: Reading, layout: CheckoutLayout, reserve: Reserve) -> bool:
    """False if the first checkout has been removed meanwhile. Its files, which are in use, are not read."""

    def borrow() -> bool:
        _prepare(layout, reading.source)
        repository.link_objects_of(reading.layout, layout)
        with suppress(FileNotFoundError):
            shutil.copy2(reading.layout.workspace_index, layout.workspace_index)
        with suppress(FileNotFoundError):
            return reading.layout.read().base == reading.record.base
        return False

    if not await trio.to_thread.run_sync(borrow):
        return False
    reserve(layout, reading.size)
    in_checkout = trees.store_git(reading.program, layout, layout.tree)
    await _fill(in_checkout, layout, reading.record.base)
    await _finish(reading, layout, in_checkout)
    return True


def _prepare(layout: CheckoutLayout, source: Repository) -> None:
    layout.remove()  # What a crash has left.
    disk.make_folder(layout.objects)
    layout.tree.mkdir()
    layout.unused.touch()
    source.make_store(layout)


async def _fill(git: Git, layout: CheckoutLayout, tree: str) -> None:
    git = git._replace(index_copy=layout.checkout_index, overrides=(*git.overrides, *_ON_ALL_CORES))
    await git.run("read-tree", "--reset", "-u", tree)


async def _finish(reading: Reading, layout: CheckoutLayout, in_checkout: Git) -> None:
    source, record = reading.source, reading.record

    def furnish() -> Record:
        source.make_clone(layout)
        repository.exclude_secrets(layout, reading.left_out.files)
        copied, missing = copy_files(Path(record.top), layout, reading.left_out.files)
        for prefix in record.prefixes:
            (layout.tree / prefix).mkdir(parents=True, exist_ok=True)
        return evolve(record, copied=tuple(copied), missing=tuple(missing))

    furnished = await trio.to_thread.run_sync(furnish)
    if record.base == source.head_tree:
        shutil.copy2(layout.checkout_index, layout.tree / ".git" / "index")
    else:
        await index_clone(in_checkout, layout, source.head, reading.outside_sparse)
    await trio.to_thread.run_sync(layout.write, furnished)


async def index_clone(
    in_checkout: Git, layout: CheckoutLayout, head: str, absent: Sequence[str] = ()
) -> None:
    """Give the checkout's own Git an index of `head` that knows the files' times, so that it reads none."""
    if not head or (layout.tree / ".git").is_symlink():
        return
    with trees.with_index(in_checkout, layout, layout.checkout_index) as git:
        assert git.index_copy
        copy, written = git.index_copy, time.time_ns()
        with suppress(FileNotFoundError):
            # To write an index, Git reads each file that is as young as it: here, all of them. Without a
            # time it reads none, and with the old time put back, the next to use it is as careful as ever.
            written = copy.stat().st_mtime_ns
            os.utime(copy, ns=(0, 0))
        await git.run("read-tree", "--reset", head)
        if absent:  # They are outside a sparse checkout, and not deleted.
            await git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(absent))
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
