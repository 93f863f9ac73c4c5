"""The lock between processes: a file that its holder keeps open. Everything here blocks.

The system closes it at any kind of death and no child inherits it, so unlike a pid it cannot be mistaken for
someone else's. It belongs to the open file, so it also parts two runtimes in one process. `filelock` is slow
to import on the way to the first request, and hooks into the forks of the process that imports it.
"""

import errno
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from whalepod_protocol.errors import Busy

from .disk import make_folder, open_private

_SPARE_FILES = 64


class FileLock:
    """Held until `release`, which also removes the file, or until its `with` block ends."""

    def __init__(self, path: Path, release: Callable[[], None]) -> None:
        self.path, self.release = path, release

    @classmethod
    def take(cls, path: Path, refusal: str, wait_seconds: float = 0) -> Self:
        """Raises `Busy` with `refusal` if another still holds it after `wait_seconds`."""
        make_folder(path.parent)
        return cls(path, keep_trying(partial(_take, path), refusal, wait_seconds))

    @classmethod
    def create(cls, path: Path, content: bytes = b"") -> Self:
        """For a name that no one else uses. While we live it is never there and not held."""
        descriptor = _create(path)
        lock = cls(path, partial(_release, path, descriptor))
        try:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(content)
        except OSError:
            lock.release()
            raise
        return lock

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def keep_trying(
    take: Callable[[], Callable[[], None] | None], refusal: str, wait_seconds: float
) -> Callable[[], None]:
    """`take` gives the function that releases what it took, or None if another holds it."""
    deadline = time.monotonic() + wait_seconds
    while (release := take()) is None:
        if time.monotonic() >= deadline:
            raise Busy(refusal).coded("in_use")
        time.sleep(0.005)
    return release


def remove(path: Path) -> None:
    # Windows refuses for as long as someone has it open.
    for _ in range(100):
        with suppress(PermissionError):
            path.unlink(missing_ok=True)
            return
        time.sleep(0.001)


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _take(path: Path) -> Callable[[], None] | None:
        try:
            descriptor = _create(path)
        except PermissionError:  # Its last holder is deleting it.
            return None
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            # A process can have 8,192 descriptors, but millions of handles.
            us, handle = _winapi.GetCurrentProcess(), msvcrt.get_osfhandle(descriptor)
            kept = _winapi.DuplicateHandle(us, handle, us, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
        except OSError:
            return None
        finally:
            os.close(descriptor)
        return lambda: _release(path, msvcrt.open_osfhandle(kept, os.O_NOINHERIT))

    def _create(path: Path) -> int:
        """Being open is enough, and a locked byte could not be read."""
        return open_private(str(path), os.O_RDWR | os.O_BINARY)

    def _release(path: Path, descriptor: int) -> None:
        with suppress(OSError):
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        os.close(descriptor)
        remove(path)

    def is_abandoned(path: Path) -> bool:
        """Whether the holder of a created lock has died."""
        try:
            path.rename(path)  # Refused while the file is open anywhere.
        except OSError:
            return False
        return True

else:
    import fcntl

    def _take(path: Path) -> Callable[[], None] | None:
        while True:
            with open(path, "r+b", buffering=0, opener=open_private) as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return None
                # The last holder may have unlinked this file after we opened it.
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                        return _kept(path, os.dup(file.fileno()))

    def _kept(path: Path, descriptor: int) -> Callable[[], None]:
        # Without hard links each waiting conversation holds one, and those that run must still open files.
        if 0 < os.sysconf("SC_OPEN_MAX") < descriptor + _SPARE_FILES:
            _release(path, descriptor)
            raise OSError(errno.EMFILE, "this process is near its limit on open files. Raise `ulimit -n`")
        return partial(_release, path, descriptor)

    def _create(path: Path) -> int:
        draft = path.with_name(os.urandom(8).hex())
        with open(draft, "xb", buffering=0, opener=open_private) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            draft.rename(path)
            return os.dup(file.fileno())

    def _release(path: Path, descriptor: int) -> None:
        # In this order it is never seen there and not held, which would mean that we had died.
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)

    def is_abandoned(path: Path) -> bool:
        """Whether the holder of a created lock has died."""
        try:
            with open(path, "rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return path.exists()
        except (BlockingIOError, FileNotFoundError):
            return False
