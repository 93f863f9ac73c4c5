"""Git's status against a private copy of the index, so that nothing which a command stages hides a change."""

import os
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import trio

from ..system.git import Git, split
from .stamps import WRITTEN, Stamp, stamp_of

_SCRATCH = "whalepod-index-"
_ABANDONED_SECONDS = 600


class Unwatchable(Exception):
    """Its text says why."""


class Status(NamedTuple):
    """All paths are absolute."""

    head: str
    modified: dict[str, tuple[int, int]]
    """Tracked files that differ from the index, each with its mode there and its present one."""
    untracked: list[str]
    ignored: list[str]
    repositories: list[str]
    """Those that are not submodules."""


class Index(NamedTuple):
    data: bytes
    stamp: Stamp


def read_index(file: Path) -> Index | None:
    """None in a repository where nothing was ever staged. It blocks."""
    try:
        with open(file, "rb") as stream:
            return Index(stream.read(), stamp_of(os.fstat(stream.fileno())))
    except FileNotFoundError:
        return None


@asynccontextmanager
async def using(git: Git, index: Index | None) -> AsyncIterator[Git]:
    """Git with that index. It is on disk only for the block, and so never while a command runs."""
    scratch = None

    def write() -> Path:
        import tempfile

        nonlocal scratch
        _sweep(tempfile.gettempdir())
        scratch = tempfile.mkdtemp(prefix=_SCRATCH)
        file = Path(scratch, "index")
        if index:
            file.write_bytes(index.data)
            # By its time Git knows which entries are too young to trust.
            os.utime(file, ns=(index.stamp[WRITTEN], index.stamp[WRITTEN]))
        return file

    try:
        yield git._replace(index_copy=await trio.to_thread.run_sync(write))
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


async def status(git: Git) -> Status:
    listing = await git.run(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all", "--", "."),
    )
    return await trio.to_thread.run_sync(_parse, listing, git)


def _parse(listing: bytes, git: Git) -> Status:
    found, top, prefix = Status("", {}, [], [], []), os.path.join(git.top, ""), git.prefix

    def path(name: str) -> str:
        return top + name.removesuffix("/").replace("/", os.sep)

    for entry in split(listing):
        kind, rest = entry[0], entry[2:]
        if kind == "?":
            (found.repositories if rest.endswith("/") else found.untracked).append(path(rest))
        elif kind == "!":
            if rest.endswith("/") and prefix.startswith(rest):
                return found._replace(ignored=[str(git.folder)])
            found.ignored.append(path(rest))
        elif kind in "1u" and rest[1] != ".":
            fields = rest.split(" ", 7 if kind == "1" else 9)
            found.modified[path(fields[-1])] = int(fields[3], 8), int(fields[4], 8)
        elif rest.startswith("branch.oid"):
            found = found._replace(head=rest)
    return found


@cache
def _sweep(temporary: str) -> None:
    """Remove what was left by a process that was killed in the moment when Git ran."""
    for folder in Path(temporary).glob(_SCRATCH + "*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
