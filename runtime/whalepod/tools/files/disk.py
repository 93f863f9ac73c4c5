"""Opening workspace files safely, and saying why that failed."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from whalepod_actors.ports.tools import ToolError

from ...system.platform import READ_FLAGS
from ...system.sharing import when_free
from ...workspace.roots import Place

MAX_FILE_BYTES = 32 * 2**20
"""The largest file that is held in memory whole, and so the largest that can be changed."""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def open_regular(place: Place) -> tuple[BinaryIO, os.stat_result]:
    status = os.stat(place.path)
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{place.shown} is a folder, and this tool takes a file.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{place.shown} is not a regular file, but a pipe, socket or device.")
    return open(when_free(partial(os.open, flags=READ_FLAGS), place.path), "rb"), status


def is_respelling(old: Path, new: Path) -> bool:
    """Whether they are two spellings of one name, on a disk that ignores case."""
    names = {old.name, new.name}
    if old.parent != new.parent or len(names) == 1 or old.name.casefold() != new.name.casefold():
        return False
    return os.path.lexists(new) and not names <= {*os.listdir(old.parent)}


def missing(place: Place) -> ToolError:
    from difflib import get_close_matches

    if meant := _from_the_root(place):
        return ToolError(f"{place.shown} does not exist, but {meant} does. Paths start at the workspace.")
    try:
        siblings = os.listdir(place.path.parent)[:5000]
    except OSError:
        siblings = []
    similar = list(filter(str.isprintable, get_close_matches(place.path.name, siblings, cutoff=0.7)))
    hint = f"Similar names in its folder: {', '.join(similar)}" if similar else "Look for it with find_files."
    return ToolError(f"{place.shown} does not exist. {hint}")


def _from_the_root(place: Place) -> str | None:
    """Git and test runners name a subfolder's files from the top, which repeats the subfolder's name."""
    parts = PurePosixPath(place.shown).parts
    root = Path(*place.path.parts[: -len(parts)])
    for count in range(1, len(parts)):
        if root.parts[-count:] == parts[:count] and os.path.lexists(root.joinpath(*parts[count:])):
            return "./" + "/".join(parts[count:])
    return None


@contextmanager
def explaining(verb: str, place: Place) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, FileNotFoundError) and verb == "read":
            raise missing(place) from None
        raise ToolError(f"Cannot {verb} {place.shown}: {error.strerror or error}.") from None


def renamed(asked: str, place: Place) -> bool:
    """Whether a link or a look-alike name led elsewhere, which the model should be told."""
    return asked.removeprefix("./") != place.shown[2:]
