"""Paths as strings, since a command's start handles thousands and `pathlib` is ten times slower."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress

from ..programs import find_program

_SYSTEM_PATH = ("/usr/bin", "/bin")
_MAX_LINKS = 40

Version = tuple[int, int, int]


def is_within(path: str, *folders: str) -> bool:
    if not path.startswith(folders):
        return False
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def outermost(paths: Iterable[str]) -> list[str]:
    """Without those that lie in another."""
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda each: each.split("/")):
        if not kept or not is_within(path, kept[-1]):
            kept.append(path)
    return kept


def link_at(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def resolve(path: str, read: Callable[[str], str | None] = link_at) -> tuple[str, dict[str, str]]:
    """The real path, and each link on the way there with what it says."""
    real, links = "", {}
    ahead = path.split("/")[::-1]
    followed = 0
    while ahead and followed < _MAX_LINKS:
        if (name := ahead.pop()) in ("", ".", ".."):
            real = real.rpartition("/")[0] if name == ".." else real
        elif (target := read(step := f"{real}/{name}")) is None:
            real = step
        else:
            links[step] = target
            followed += 1
            real = "" if target.startswith("/") else real
            ahead += target.split("/")[::-1]
    return real or "/", links


def version_of(path: str) -> Version | None:
    """Changes when a file is written or a folder's entries change. None if there is nothing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """None for a folder that has gone, or is closed to us."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def is_empty(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is None
    return False


def text_of(path: str) -> str:
    """The start of a small file. Empty if there is none, or it is a pipe that would block."""
    if not os.access(path, os.R_OK) or not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read(2**20))


def system_program(name: str) -> str | None:
    """One that runs outside the sandbox. The system's comes first, as `PATH` may lead into a workspace."""
    return find_program(name, [*_SYSTEM_PATH, *os.get_exec_path()])


def mount_points() -> dict[str, str]:
    """Each with the type of its file system."""
    points = {}
    for line in text_of("/proc/self/mountinfo").split("\n")[:-1]:
        path = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), line.split(" ")[4])
        points[path] = line.partition(" - ")[2].split(" ")[0]
    return points


def make_like(source: str, folder: str) -> None:
    """An overlay shows the mode and owner of its top layer's folder."""
    status = os.stat(source)
    os.mkdir(folder)
    os.chmod(folder, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
    with suppress(OSError):  # Only root can, and only root would have had another's rights.
        os.chown(folder, status.st_uid, status.st_gid)


def is_opaque(folder: str) -> bool:
    """Whether it was removed from an overlay and made again, so that nothing below shows through."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False
