"""A folder for what will be thrown away. A lock on it tells that its owner is alive."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..spawn import capture_blocking
from .paths import entries_of, system_program


class Scratch:
    def __init__(self, home: str) -> None:
        parent = f"{os.path.realpath(home)}/sandbox"
        os.makedirs(home, 0o700, exist_ok=True)
        os.makedirs(parent, 0o700, exist_ok=True)
        # Held so that no sweep finds the new folder before it is locked.
        with locked(parent, shared=True):
            self.path = tempfile.mkdtemp(prefix="", dir=parent)
            self._lock: int | None = lock_folder(self.path)

    def folder(self, name: str) -> str:
        os.makedirs(path := f"{self.path}/{name}", exist_ok=True)
        return path

    def discard(self, name: str) -> None:
        if os.path.lexists(path := f"{self.path}/{name}"):
            remove_folder(path)

    def remove(self) -> None:
        if self._lock is not None:
            remove_folder(self.path)
            os.close(self._lock)
            self._lock = None


def sweep(home: str) -> None:
    """Remove the folders of processes that were killed."""
    if not os.path.isdir(parent := f"{home}/sandbox"):
        return
    with locked(parent):
        entries = entries_of(parent)
    for entry in entries:
        with suppress(OSError), locked(entry.path, wait=False):
            remove_folder(entry.path)


def lock_folder(folder: str, *, shared: bool = False, wait: bool = True) -> int:
    import fcntl  # Windows has none, and never gets here.

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def locked(folder: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    descriptor = lock_folder(folder, shared=shared, wait=wait)
    try:
        yield
    finally:
        os.close(descriptor)


def remove_folder(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A command may leave folders that are closed to their owner, or nested beyond any path's length.
        for name, *options in (("chmod", "-R", "u+rwx"), ("rm", "-rf")):
            capture_blocking([system_program(name) or name, *options, folder], {}, None)
