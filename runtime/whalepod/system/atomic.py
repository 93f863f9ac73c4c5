"""Replacing a file so that a reader, or a crash, finds either all of the old content or all of the new."""

import math
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .sharing import when_free

_DRAFT = ".whalepod-{}.tmp"
_DIGITS = 12


def write_atomically(path: Path, content: bytes | Iterable[bytes], *, mode: int = 0o666) -> None:
    """Write and sync `path`, a real path in a folder that exists. After an `OSError` it is as it was.

    A file that exists keeps its mode and, where the system allows, its owner and extended attributes;
    its other hard links keep the old content. A new one gets `mode`, less the umask.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    draft = path.with_name(_DRAFT.format(os.urandom(_DIGITS // 2).hex()))
    try:
        with _drafting(draft, 0o600 if old else mode) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            if old:
                _inherit(file.fileno(), path, old)
            os.fsync(file.fileno())
        when_free(os.replace, draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    sync_folder(path.parent)


def remove_drafts(folder: Path, older_than_seconds: float = -math.inf) -> None:
    """Those that a killed writer has left. Give an age where another may be at work."""
    with suppress(OSError):
        for draft in folder.glob(_DRAFT.format("[0-9a-f]" * _DIGITS)):
            with suppress(OSError):
                if time.time() - draft.lstat().st_mtime > older_than_seconds:
                    draft.unlink()


def sync_folder(folder: Path) -> None:
    """Make a rename or a deletion last. Not every system can, and the change is made either way."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[BinaryIO]:
    """A new file. On Linux it gets its name only once it is whole, so that a kill seldom leaves it."""
    nameless = None
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            nameless = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    with open(draft if nameless is None else nameless, "xb", opener=partial(os.open, mode=mode)) as file:
        yield file
        if nameless is not None:
            # Any `src_dir_fd` makes Python call linkat(), which follows the link in /proc.
            os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)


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
