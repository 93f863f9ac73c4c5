"""Private folders, durable writes, and the worker thread that they run in."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import trio

from whalepod_protocol.errors import StorageError

from .atomic import sync_folder, write_atomically
from .platform import WINDOWS
from .sharing import when_free

T = TypeVar("T")

CHUNK_BYTES = 1024 * 1024


class Damaged(StorageError):
    """A file is not what its format promises."""


class TooNew(StorageError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer version of Whalepod. Upgrade to open it.")


class Stamp(NamedTuple):
    """Tells one version of a file from another without reading it."""

    modified: int
    inode: int
    size: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_mtime_ns, status.st_ino % 2**63, status.st_size)

    @classmethod
    def at(cls, path: str | Path) -> "Stamp | None":
        """None if there is no file there that can be looked at."""
        try:
            return cls.of(os.stat(path))
        except OSError:
            return None


def field(plain: object, name: str) -> Any:
    """A member of parsed JSON that may turn out not to be an object at all."""
    return plain.get(name) if isinstance(plain, dict) else None


async def in_thread(doing: str, work: Callable[[], T]) -> T:
    """Run `work` to its end, even if cancelled meanwhile. A failure of the medium is a `StorageError`."""
    with reporting(doing):
        return await trio.to_thread.run_sync(work)


@contextmanager
def reporting(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise StorageError(f"Could not {doing}: {error.strerror or error}{where}.").coded(
            "disk", detail=f"{error.strerror or error}{where}"
        ) from error


def make_folder(folder: Path) -> None:
    # mkdir(parents=True) would leave the parents open to other users.
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        sync_folder(folder.parent)


def entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except FileNotFoundError:
        return []


def statuses_under(top: str | Path) -> Iterator[os.stat_result]:
    """Of all in it that can be looked at, at any depth. No link is followed."""
    folders = [top]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as found:
            for entry in found:
                with suppress(OSError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)


def open_private(path: str, flags: int) -> int:
    """An `opener` that creates the file, for its owner alone."""
    return os.open(path, flags | os.O_CREAT, 0o600)


def write_at(file: BinaryIO, offset: int, data: bytes) -> None:
    """For a file without a buffer, which would write what had failed once more as it closed."""
    file.seek(offset)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def replace(path: Path, chunks: Iterable[bytes]) -> None:
    make_folder(path.parent)
    write_atomically(path, chunks, mode=0o600)


def move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    when_free(os.replace, source, target)
    sync_folder(target.parent)


def remove_tree(folder: Path) -> None:
    """With all that is in it, also what is read-only. It need not be there."""
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except PermissionError:
        for parent, folders, files in os.walk(folder):
            # Elsewhere only a folder's rights count, and a file may have other links, which share its own.
            for name in folders + files if WINDOWS else folders:
                if not os.path.islink(path := os.path.join(parent, name)):
                    os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(folder)


def chunks_of(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0 and (chunk := file.read(min(size, CHUNK_BYTES))):
        size -= len(chunk)
        yield chunk
