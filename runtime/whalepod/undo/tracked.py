"""The exact bytes that a clean, tracked file had before a command, which are not always Git's blob."""

import os
import re
import stat
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from ..system.git import Git, split, together
from . import disk
from .disk import LINK, mode_of
from .stamps import MODE, Stamp, identity

_MAX_INDEX_TO_READ_FILES = 2**19
"""About 5,000 files."""

_CONVERTED = ":(exclude,attr:!filter !ident !working-tree-encoding)"
_MARKED_AS_TEXT = ":(exclude,attr:!text !eol !crlf)"
_NOT_FILTERED = ":(attr:!filter)"
# Git does not say which line ends a binary file has, though it converts them if the file is marked as text.
_MIXED = re.compile(rb"(?:^|\0)i/\S* +w/(?:mixed |-text +attr/text(?!=auto))[^\t]*\t([^\0]*)")
_INDEX_ENTRY = re.compile(
    rb"\d+ (\w+) 0\t([^\0]*)\0  .*\n  mtime: (\d+):(\d+)\n  .*\tino: (\d+)\n  .*\n  size: (\d+)\t.*\n"
)


class Original(NamedTuple):
    data: bytes | None
    """None unless the bytes are known for certain, and fit."""
    identity: str
    inode: int


class Survey(NamedTuple):
    """What Git's status does not tell of an index."""

    opaque: list[str]
    """Files whose bytes, or whose changes, Git cannot give: they are copied like dirty ones."""
    submodules: list[str]


async def survey(git: Git, index_size: int) -> Survey:
    calls = [
        partial(git.run, "ls-files", "-z", "-v", "--stage"),
        partial(git.run, "ls-files", "-z", "--", _CONVERTED),
    ]
    # Only reading a file tells that its line ends are mixed, which is too slow in a large tree.
    if index_size <= _MAX_INDEX_TO_READ_FILES:
        everything = git.config.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0", "")
        scope = [_NOT_FILTERED] if everything else [_NOT_FILTERED, _MARKED_AS_TEXT]
        calls.append(partial(git.run, "ls-files", "-z", "--eol", "--", *scope))
    entries, converted, *line_ends = await together(*calls)
    entries = b"\0" + entries
    # Lower case is assume-unchanged, and S is skip-worktree.
    unwatched = re.findall(rb"\0[a-zS] 1[02][^\t]*\t([^\0]*)", entries)
    mixed = _MIXED.findall(b"".join(line_ends))
    submodules = re.findall(rb"\0. 160000 [^\t]*\t([^\0]*)", entries)
    return Survey(
        split(converted) + list(map(os.fsdecode, unwatched + mixed)), list(map(os.fsdecode, submodules))
    )


async def originals(git: Git, names: Collection[str], room: int) -> dict[str, Original]:
    """By name. The smallest `room` bytes of them are read."""
    if not names:
        return {}
    # A command line is short, so many names are picked from the whole list instead.
    scope = [f":(literal){name}" for name in names] if sum(map(len, names)) < 4000 and len(names) < 50 else []
    listing = await git.run("ls-files", "-z", "--stage", "--debug", "--", *scope)
    wanted = set(map(os.fsencode, names))
    entries, found = [], {}
    for blob, name, seconds, nanoseconds, inode, size in _INDEX_ENTRY.findall(listing):
        if name in wanted:
            entries.append((int(size), blob, os.fsdecode(name)))
            mark = identity(int(inode), int(size), int(seconds) * 10**9 + int(nanoseconds))
            found[os.fsdecode(name)] = Original(None, mark, int(inode))
    chosen = []
    for size, blob, name in sorted(entries):
        if size <= disk.MAX_FILE_BYTES and (room := room - size) >= 0:
            chosen.append((size, blob, name))
    output = await git.run("cat-file", "--batch", stdin=b"".join(blob + b"\n" for _, blob, _ in chosen))
    offset = 0
    for size, _, name in chosen:
        start = output.index(b"\n", offset) + 1
        length = output[offset:start].split()[-1]
        if not length.isdigit():
            offset = start
            continue
        offset = start + int(length) + 1
        found[name] = found[name]._replace(data=_as_checked_out(output[start : offset - 1], size))
    return found


def _as_checked_out(blob: bytes, size: int) -> bytes | None:
    """The index knows the working file's size, which tells whether none or all of its lines had CRLF."""
    if len(blob) == size:
        return blob
    if len(blob) + blob.count(b"\n") == size:
        return blob.replace(b"\n", b"\r\n")
    return None


def mode_before(old: int, new: int, now: Stamp | None) -> int | None:
    """Git knows only whether a file was executable. The other bits are taken to be what they are now."""
    if stat.S_ISLNK(old):
        return LINK
    if now is None or not stat.S_ISREG(now[MODE]):
        return 0o755 if old & stat.S_IXUSR else None
    mode = mode_of(now[MODE])
    if old == new:
        return mode
    return mode | (mode & 0o444) >> 2 if old & stat.S_IXUSR else mode & ~0o111
