"""Any number of locks in one folder, for one open file. Everything here blocks.

A lock belongs to a file and not to its name. So we keep one file locked, and each of our locks is a hard
link to it. To anyone who tries it, each is a `FileLock` that is held, and all are free once we have died.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from whalepod_protocol.errors import Busy

from .disk import make_folder
from .file_lock import FileLock, keep_trying

_CLEARING_SECONDS = 2


class LockFolder:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._guard = threading.Lock()
        self._anchor: FileLock | None = None
        """The file that is linked to, for as long as there are links."""
        self._links = 0

    def take(self, path: Path, refusal: str, wait_seconds: float = 0) -> FileLock:
        """As `FileLock.take`, for a path in the folder."""
        make_folder(self.folder)
        # Windows removes no name of an open file, and has no limit on open files that we could reach.
        if sys.platform != "win32":
            with suppress(OSError):  # The file system has no hard links, as FAT has none, or no more.
                return FileLock(path, keep_trying(partial(self._link, path), refusal, wait_seconds))
        return FileLock.take(path, refusal, wait_seconds)

    def clear(self, path: Path) -> bool:
        """Remove a lock whose holder has died. False if it is held."""
        try:
            if sys.platform == "win32":
                FileLock.take(path, "It is held.").release()
            else:
                self._unlink_abandoned(path)
        except (Busy, BlockingIOError):
            return False
        return True

    def _unlink_abandoned(self, path: Path) -> None:
        assert sys.platform != "win32"
        import fcntl

        with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:
            # Shared, or all the other locks of the dead holder would seem held meanwhile.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # One at a time, or the second would remove what the first has put in its place.
            with FileLock.take(self.folder.with_suffix(".lock"), "It is being cleared.", _CLEARING_SECONDS):
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    path.unlink()
                for anchor in self.folder.glob("*.held") if os.fstat(file.fileno()).st_nlink == 1 else ():
                    if os.path.samestat(os.fstat(file.fileno()), anchor.stat()):
                        anchor.unlink()

    def _link(self, path: Path) -> Callable[[], None] | None:
        for _ in range(2):  # Once more after clearing.
            with self._guard:
                self._anchor = self._anchor or FileLock.create(self.folder / f"{os.urandom(8).hex()}.held")
                try:
                    with suppress(FileExistsError):
                        os.link(self._anchor.path, path)
                        self._links += 1
                        return partial(self._unlink, path)
                finally:
                    self._drop_unused_anchor()
            if not self.clear(path):
                break
        return None

    def _unlink(self, path: Path) -> None:
        with suppress(OSError):
            path.unlink()
        with self._guard:
            self._links -= 1
            self._drop_unused_anchor()

    def _drop_unused_anchor(self) -> None:
        if self._anchor and not self._links:
            self._anchor.release()
            self._anchor = None
