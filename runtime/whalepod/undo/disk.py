"""Reading and restoring one file. Everything here blocks, and never follows a link in last place."""

import errno
import os
import stat
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

from ..system.atomic import write_atomically
from ..system.sharing import remove_file, when_free
from ..workspace.secrets import is_secret

MAX_FILE_BYTES = 32 * 2**20
LINK = stat.S_IFLNK


class Content(NamedTuple):
    """What is at a path. None stands for nothing."""

    data: bytes | None
    """A link's is its target. None if we have no copy, so that only moving the file can put it elsewhere."""
    mode: int | None = None
    """Permission bits, or `LINK`; None for a file whose bits are not known."""
    mark: str = ""
    """What it is known by where there is no `data`: its SHA-256, or its `stamps.identity_of`."""

    @property
    def digest(self) -> str:
        return self.mark if self.data is None else sha256(self.data).hexdigest()


def status_at(path: str | Path) -> os.stat_result | None:
    """None if nothing is there, as when a file or a loop of links has taken the place of its folder."""
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return None
        raise


def look(path: Path) -> os.stat_result | None:
    """The status of a file or link. A folder counts as nothing: only what is in it is undone."""
    status = status_at(path)
    return None if status is None or stat.S_ISDIR(status.st_mode) else status


def mode_of(st_mode: int) -> int:
    return LINK if stat.S_ISLNK(st_mode) else stat.S_IMODE(st_mode)


def read(path: Path) -> Content | None:
    status = look(path)
    if status is None:
        return None
    if stat.S_ISLNK(status.st_mode):
        return Content(os.fsencode(os.readlink(path)), LINK)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
    return Content(path.read_bytes(), mode_of(status.st_mode))


def digest_of(path: Path) -> str:
    with open(path, "rb") as file:
        return file_digest(file, "sha256").hexdigest()


def behind_link(path: Path) -> bool:
    """Whether one of the folders of a path that was real has since become a link."""
    return Path(os.path.realpath(path.parent)) != path.parent


def missing_folders(path: Path) -> int:
    """How many folders a write to `path` has to make."""
    return next(depth for depth, folder in enumerate(path.parents) if os.path.isdir(folder))


def remove(path: Path, *, made: int) -> None:
    """Also removes the `made` nearest folders, if that empties them."""
    remove_file(path)
    with suppress(OSError):
        for folder in path.parents[:made]:
            os.rmdir(folder)


def restore(path: Path, content: Content, source: Path | None = None) -> None:
    """Put `content` there: by moving `source`, if there is one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    present = look(path)
    if present is None and os.path.lexists(path):
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
    if source:
        when_free(os.replace, source, path)
    else:
        assert content.data is not None
        # The old entry goes first where a write would otherwise act on a link's target.
        if present and LINK in (content.mode, mode_of(present.st_mode)):
            remove_file(path)
        if content.mode == LINK:
            os.symlink(os.fsdecode(content.data), path)
        else:
            usual = 0o600 if is_secret(path) else 0o666
            write_atomically(path, content.data, mode=usual if content.mode is None else content.mode)
    if content.mode is not None and content.mode != mode_of(os.lstat(path).st_mode):
        os.chmod(path, content.mode)
