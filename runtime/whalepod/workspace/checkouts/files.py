"""Putting the difference between two trees into a folder."""

import hashlib
import os
import shutil
import stat
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio

from ...system import disk
from ...system.atomic import write_atomically
from ...system.git import Git
from ..secrets import is_secret
from .layout import CheckoutLayout
from .trees import EXECUTABLE, Blob, TreeDifference, set_entries, with_index

_WRITERS = 16
"""Each file waits for the disk twice, and those that wait at once share a sync."""


def holds(path: Path, blob: Blob) -> bool:
    """Whether that is what is there. A folder counts as nothing. It blocks."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return not blob.exists
    if stat.S_ISDIR(status.st_mode) or _is_behind_link(path):
        return not blob.exists
    digest = hashlib.new("sha1" if len(blob.id) == 40 else "sha256", usedforsecurity=False)
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(path))
        digest.update(b"blob %d\0%s" % (len(target), target))
    elif stat.S_ISREG(status.st_mode):
        digest.update(b"blob %d\0" % status.st_size)
        with open(path, "rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() == blob.id


def absent(folder: Path, names: Iterable[str]) -> list[str]:
    return [name for name in names if not os.path.lexists(folder / name)]


def in_the_way(folder: Path, changes: Sequence[TreeDifference]) -> list[str]:
    """The new files whose place is taken by something that no tree has, as an ignored file. It blocks."""
    # Where case does not count, a rename may differ in nothing else.
    going = {os.fspath(folder / each.name).casefold() for each in changes if not each.after.exists}

    def stays(path: str | Path) -> bool:
        return os.path.lexists(path) and os.fspath(path).casefold() not in going

    def is_blocked(name: str) -> bool:
        for above in reversed(Path(name).parents[:-1]):
            if not _is_folder(folder / above):
                return stays(folder / above)
        if not _is_folder(path := folder / name):
            return stays(path)
        inside = (Path(parent, each) for parent, folders, files in os.walk(path) for each in folders + files)
        return any(stays(each) for each in inside if not _is_folder(each))

    return [each.name for each in changes if not each.before.exists and is_blocked(each.name)]


@asynccontextmanager
async def unpacked(
    git: Git, layout: CheckoutLayout, changes: Sequence[TreeDifference]
) -> AsyncIterator[Path]:
    """A folder with the files as they are to be."""
    with with_index(git, layout) as listing:
        folder = Path(f"{listing.index_copy}.files")
        try:
            await set_entries(listing, ((each.name, each.after) for each in changes if each.after.exists))
            await listing.run("checkout-index", "--all", f"--prefix={folder.as_posix()}/")
            yield folder
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(disk.remove_tree, folder)


def write(folder: Path, changes: Collection[TreeDifference], source: Path) -> None:
    """From `unpacked` files. Each is replaced whole, and keeps its owner and permissions. It blocks."""
    for name in (each.name for each in changes if not each.after.exists):
        if not (_is_folder(path := folder / name) or _is_behind_link(path)):
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
            with suppress(OSError):
                for above in Path(name).parents[:-1]:
                    os.rmdir(folder / above)
    written = [each for each in changes if each.after.exists]
    with ThreadPoolExecutor(_WRITERS) as writers:
        list(writers.map(lambda each: _put(folder / each.name, source / each.name, each.after), written))


async def put(git: Git, layout: CheckoutLayout, changes: Sequence[TreeDifference]) -> None:
    """Into Git's working tree, whatever is there."""
    if changes:
        async with unpacked(git, layout, changes) as source:
            await disk.in_thread("write the files", lambda: write(git.top, changes, source))


def copy(source: Path, target: Path) -> None:
    _make_way(target)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)


def _put(path: Path, source: Path, blob: Blob) -> None:
    _make_way(path)
    if source.is_symlink() or path.is_symlink():
        path.unlink(missing_ok=True)
    if source.is_symlink():
        os.symlink(os.readlink(source), path)
        return
    with open(source, "rb") as file:
        chunks = disk.chunks_of(file, source.stat().st_size)
        write_atomically(path, chunks, mode=0o600 if is_secret(path) else 0o666)
    mode = stat.S_IMODE(path.stat().st_mode)
    if bool(mode & stat.S_IXUSR) != (blob.mode == EXECUTABLE):
        with suppress(PermissionError):  # Not every file system has the bit.
            path.chmod(mode | (mode & 0o444) >> 2 if blob.mode == EXECUTABLE else mode & ~0o111)


def _make_way(path: Path) -> None:
    if _is_behind_link(path):
        raise NotADirectoryError(0, "one of its folders is a link", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    if _is_folder(path):
        for empty, _, _ in os.walk(path, topdown=False):
            os.rmdir(empty)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_behind_link(path: Path) -> bool:
    return os.path.normcase(os.path.realpath(path.parent)) != os.path.normcase(path.parent)
