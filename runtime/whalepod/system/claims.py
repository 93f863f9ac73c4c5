"""Files that tell the user's other runtimes what this process is doing, and show when it has died.

A claim is a `FileLock` whose name says whose it is, and for what. Everything here blocks.
"""

import os
import stat
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from whalepod_protocol.errors import WorkspaceError

from .file_lock import FileLock, is_abandoned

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


def claim(folder: Path, kind: Kind, number: int, content: bytes = b"") -> tuple[ClaimName, FileLock]:
    name = ClaimName(kind, number, _this_process(), os.urandom(4).hex())
    return name, FileLock.create(folder / str(name), content)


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
        if all(is_abandoned(folder / str(name)) for name in names)
    }


def _is_private_folder(path: Path) -> bool:
    status = path.lstat()
    is_ours_alone = sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
    return stat.S_ISDIR(status.st_mode) and is_ours_alone
