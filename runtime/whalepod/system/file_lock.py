"""A lock that its holder's death releases, and whose file goes when it does.

It belongs to the open file and not to the process, so it also parts two runtimes in one process.
Python opens files close-on-exec, so no command inherits it. `filelock` would do, but for the time
that it takes to import on the way to the first request.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whalepod_protocol.errors import Busy

from .disk import make_folder, open_private

if sys.platform == "win32":
    import msvcrt

    def _take(path: Path) -> int | None:
        try:
            descriptor = open_private(str(path), os.O_RDWR | os.O_TEMPORARY)
        except PermissionError:  # Its last holder is deleting it.
            return None
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            os.close(descriptor)
            return None
        return descriptor

    def _release(path: Path, descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        os.close(descriptor)

else:
    import fcntl
    import resource

    def _make_room_beyond(descriptor: int) -> None:
        """Each queued conversation holds a lock, and the usual limit on open files is as low as 256."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < 2 * descriptor:
            with suppress(ValueError, OSError):
                wanted = 2 * soft if hard == resource.RLIM_INFINITY else min(2 * soft, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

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
                        _make_room_beyond(descriptor := os.dup(file.fileno()))
                        return descriptor

    def _release(path: Path, descriptor: int) -> None:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)


class Lock:
    """Taken when it is made, or `Busy` with `refusal` if that takes over `wait_seconds` seconds."""

    def __init__(self, path: Path, refusal: str, wait_seconds: float = 0) -> None:
        make_folder(path.parent)
        deadline = time.monotonic() + wait_seconds
        while (descriptor := _take(path)) is None:
            if time.monotonic() >= deadline:
                raise Busy(refusal)
            time.sleep(0.005)
        self._path, self._descriptor = path, descriptor

    def release(self) -> None:
        _release(self._path, self._descriptor)

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.release()
