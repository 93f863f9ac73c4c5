"""Replacing a file so that a reader, or a crash, finds either all of the old content or all of the new."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes | Iterable[bytes], *, mode: int = 0o666) -> None:
    """Write and sync `path`, a real path in a folder that exists. After an `OSError` it is as it was.

    A file that exists keeps its mode and, where the system allows, its owner and extended attributes;
    its other hard links keep the old content. A new one gets `mode`, less the umask.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    draft = path.with_name(f".whalepod-{os.urandom(6).hex()}.tmp")
    try:
        with _drafting(draft, 0o600 if old else mode) as descriptor:
            with open(descriptor, "wb", closefd=False) as file:
                file.writelines([content] if isinstance(content, bytes) else content)
            if old:
                _inherit(descriptor, path, old)
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a rename or a deletion last. Not every system can, and the change is made either way."""
    with suppress(OSError), _opened(os.open(folder, os.O_RDONLY)) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[int]:
    """A new file. On Linux it gets its name only once it is whole, so that a kill leaves no litter."""
    nameless = _open_nameless(draft.parent, mode)
    if nameless is None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with _opened(os.open(draft, flags, mode)) as descriptor:
            yield descriptor
    else:
        with _opened(nameless):
            yield nameless
            # Any `src_dir_fd` makes Python call linkat(), which follows the link in /proc.
            os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)


def _open_nameless(folder: Path, mode: int) -> int | None:
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


@contextmanager
def _opened(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _inherit(descriptor: int, path: Path, old: os.stat_result) -> None:
    if sys.platform == "win32":
        return
    # Apart, because a user who may not give a file away may still set its group.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(path):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(path, name))
    # Some file systems, such as FAT, have one mode for all files and refuse to set any.
    if os.fstat(descriptor).st_mode != old.st_mode:
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
