"""The lock between processes: a file that its holder keeps open. Everything here blocks.

The system closes it at any kind of death and no child inherits it, so unlike a pid it cannot be mistaken for
someone else's. It belongs to the open file, so it also parts two runtimes in one process. `filelock` is slow
to import on the way to the first request, and hooks into the forks of the process that imports it.
"""

import errno
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from whalepod_protocol.errors import Busy

from .disk import make_folder, open_private

_SPARE_FILES = 64


class FileLock:
    """Held until `release`, which also removes the file, or until its `with` block ends."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self._path, self._descriptor = path, descriptor

    @classmethod
    def take(cls, path: Path, refusal: str, wait_seconds: float = 0) -> Self:
        """Raises `Busy` with `refusal` if another still holds it after `wait_seconds`."""
        make_folder(path.parent)
        deadline = time.monotonic() + wait_seconds
        while (descriptor := _take(path)) is None:
            if time.monotonic() >= deadline:
                raise Busy(refusal).coded("in_use")
            time.sleep(0.005)
        lock = cls(path, descriptor)
        # Each queued conversation holds one, and those that run must still be able to open their files.
        if _is_near_limit(descriptor):
            lock.release()
            raise OSError(errno.EMFILE, "this process is near its limit on open files. Raise `ulimit -n`")
        return lock

    @classmethod
    def create(cls, path: Path, content: bytes) -> Self:
        """For a name that no one else uses. While we live it is never there and not held."""
        lock = cls(path, _create(path))
        try:
            with open(lock._descriptor, "wb", closefd=False) as file:
                file.write(content)
        except OSError:
            lock.release()
            raise
        return lock

    def release(self) -> None:
        _release(self._path, self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def remove(path: Path) -> None:
    # Windows refuses for as long as someone has it open.
    for _ in range(100):
        with suppress(PermissionError):
            path.unlink(missing_ok=True)
            return
        time.sleep(0.001)


if sys.platform == "win32":
    import msvcrt

    def _take(path: Path) -> int | None:
        try:
            descriptor = _create(path)
        except PermissionError:  # Its last holder is deleting it.
            return None
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            os.close(descriptor)
            return None
        return descriptor

    def _create(path: Path) -> int:
        """Being open is enough, and a locked byte could not be read."""
        return open_private(str(path), os.O_RDWR | os.O_BINARY)

    def _release(path: Path, descriptor: int) -> None:
        with suppress(OSError):
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        os.close(descriptor)
        remove(path)

    def _is_near_limit(descriptor: int) -> bool:
        return False

    def is_abandoned(path: Path) -> bool:
        """Whether the holder of a created lock has died."""
        try:
            path.rename(path)  # Refused while the file is open anywhere.
        except OSError:
            return False
        return True

else:
    import fcntl

    def _take(path: Path) -> int | None:
        while True:
            with open(path, "r+b", buffering=0, opener=open_private) as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return None
                # The last holder may have unlinked this file after we opened it.
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                        return os.dup(file.fileno())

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

    def _is_near_limit(descriptor: int) -> bool:
        return 0 < os.sysconf("SC_OPEN_MAX") < descriptor + _SPARE_FILES

    def is_abandoned(path: Path) -> bool:
        """Whether the holder of a created lock has died."""
        try:
            with open(path, "rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return path.exists()
        except (BlockingIOError, FileNotFoundError):
            return False
