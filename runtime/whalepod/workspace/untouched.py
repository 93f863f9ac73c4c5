"""Telling whether anyone has touched some files, without reading or watching them."""

import os
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from pathlib import Path

import trio

_MAX_FILES = 1000
"""Of more, as after a checkout, the first stand for all."""


def untouched_from_now(paths: Iterable[Path]) -> Callable[[], Awaitable[bool]]:
    """Gives a check that the files are still as they are at present. It blocks, and the check does not."""
    files = list(islice(paths, _MAX_FILES))
    then = list(map(_version, files))

    async def untouched() -> bool:
        return await trio.to_thread.run_sync(lambda: list(map(_version, files)) == then)

    return untouched


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
