"""Files that tell the user's other runtimes what this process is doing, and show when it has died.

A claim is a file that its owner keeps open. The system closes it at any kind of death and no child inherits
it, so unlike a pid it cannot be mistaken for someone else's. Everything here blocks.
"""

import os
import stat
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from whalepod_protocol.errors import WorkspaceError

Kind = Literal["lock", "command"]

_INCARNATION = os.urandom(6).hex()
"""Tells this process from an earlier one with the same pid."""


class ClaimName(NamedTuple):
    kind: str
    number: int
    owner: str
    unique: str

    def __str__(self) -> str:
        return "-".join(map(str, self))


class HeldFile:
    """Held from construction until `release`."""

    def __init__(self, folder: Path, kind: Kind, number: int, content: bytes = b"") -> None:
        self.name = ClaimName(kind, number, _this_process(), os.urandom(4).hex())
        self._path = folder / str(self.name)
        self._descriptor = _create_held(self._path)
        try:
            with open(self._descriptor, "wb", closefd=False) as file:
                file.write(content)
        except OSError:
            self.release()
            raise

    def release(self) -> None:
        if sys.platform == "win32":
            os.close(self._descriptor)
            remove(self._path)
        else:
            # In this order it is never seen there and not held, which would mean that we had died.
            remove(self._path)
            os.close(self._descriptor)


def claims_folder(home: Path | None) -> Path:
    """One folder for all of a user's runtimes, whatever their homes. Where possible it is in memory."""
    if sys.platform == "win32":
        places = [Path.home() / "AppData/Local/Temp/whalepod"]
    else:
        # Not TMPDIR, on which two processes may disagree.
        places = [Path(parent, f"whalepod-{os.geteuid()}") for parent in ("/dev/shm", "/tmp")]
    if home:
        places.append(home / "claims")
    for place in places:
        with suppress(OSError):
            place.mkdir(0o700, exist_ok=True)
            if _is_private_folder(place):
                return place
    raise WorkspaceError(f"Whalepod needs a private folder at one of: {', '.join(map(str, places))}.")


def claims_in(folder: Path) -> list[ClaimName]:
    """By kind, then by number."""
    names = (name.split("-") for name in os.listdir(folder))
    return sorted(
        ClaimName(parts[0], int(parts[1]), parts[2], parts[3])
        for parts in names
        if len(parts) == 4 and parts[1].isdecimal()
    )


def claims_of_the_dead(folder: Path) -> list[ClaimName]:
    owners = _dead_owners(folder)
    # An owner may have made a last claim between the listing and its death, so look again.
    return [name for owner in owners for name in _dead_owners(folder).get(owner, ())]


def remove(path: Path) -> None:
    # Windows refuses for as long as someone is reading it.
    for _ in range(100):
        with suppress(PermissionError):
            path.unlink(missing_ok=True)
            return
        time.sleep(0.001)


def _this_process() -> str:
    return f"{os.getpid()}.{_INCARNATION}"


def _dead_owners(folder: Path) -> dict[str, list[ClaimName]]:
    by_owner = defaultdict(list)
    for name in claims_in(folder):
        by_owner[name.owner].append(name)
    by_owner.pop(_this_process(), None)
    # A dying process's files close one by one. It counts as dead once all have.
    return {
        owner: names
        for owner, names in by_owner.items()
        if all(_is_abandoned(folder / str(name)) for name in names)
    }


if sys.platform == "win32":

    def _is_private_folder(path: Path) -> bool:
        return stat.S_ISDIR(path.lstat().st_mode)

    def _create_held(path: Path) -> int:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY)

    def _is_abandoned(path: Path) -> bool:
        try:
            path.rename(path)  # Refused while the file is open anywhere.
        except OSError:
            return False
        return True

else:
    import fcntl

    def _is_private_folder(path: Path) -> bool:
        status = path.lstat()
        return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o022

    def _create_held(path: Path) -> int:
        draft = path.with_name(os.urandom(8).hex())
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            draft.rename(path)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

    def _is_abandoned(path: Path) -> bool:
        try:
            with open(path, "rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return path.exists()
        except (BlockingIOError, FileNotFoundError):
            return False
