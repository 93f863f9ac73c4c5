"""What only Git knows of a folder: what it ignores, and which files it could give back byte for byte."""

import os
import re
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import file_digest, new
from pathlib import Path
from typing import NamedTuple, Self

import trio

from ..system.git import Git, git_folder, split, together
from ..system.platform import READ_FLAGS
from . import disk
from .stamps import SIZE, Signs, stamp_at

_MAX_INDEX_TO_READ_FILES = 2**19
"""About 5,000 files."""
_ATTEMPTS = 3

# Git before 2.42 looks up the wrong attributes if all pathspecs lie in one folder. This one matches nothing.
_FROM_THE_TOP = ":(top).git"
_NOT_CONVERTED = ":(attr:!filter !ident !working-tree-encoding)"
_MARKED_AS_TEXT = ":(exclude,attr:!text !eol !crlf)"
# Git does not say which line ends a binary file has, though it converts them if the file is marked as text.
_MIXED = re.compile(r"(?:^|\0)i/\S* +w/(?:mixed |-text +attr/text(?!=auto))[^\t]*\t([^\0]*)")
# Any other letter is a conflict, assume-unchanged or skip-worktree.
_WATCHED = re.compile(r"(?:^|\0)H 1[02]\d+ (\w+) 0\t([^\0]*)")


class Unwatchable(Exception):
    """Its text says why."""


class Status(NamedTuple):
    head: bytes
    modified: list[str]
    """Tracked files that differ from the index."""
    untracked: int
    ignored: set[str]
    """A folder's path ends in a separator."""


class GitFacts(NamedTuple):
    """What Git said of a folder. It serves every command until one of the `rules` changes."""

    git: Git
    head: bytes
    ignored: set[str]
    unclean: int
    """How many files are modified or untracked."""
    blobs: dict[str, str]
    """By path, for the clean files whose exact bytes Git has."""
    moment: int
    """One before Git was asked."""
    rules: Signs
    """The index, and the files outside the folder that say what is ignored."""
    refs: Signs
    """While these hold, HEAD has not moved."""

    @classmethod
    async def read(cls, git: Git) -> Self:
        git = await git.disarmed()
        place = _place(git)
        for _ in range(_ATTEMPTS):
            moment, index = time.time_ns(), stamp_at(place / "index")
            rules, refs = Signs([place / "index", *_rule_files(git, place)]), signs_of_head(git)
            found, blobs = await together(
                partial(status, git), partial(_blobs, git, index[SIZE] if index else 0)
            )
            assert isinstance(found, Status)
            assert isinstance(blobs, dict)
            # Otherwise a file could be clean by one index, and have the blob of another.
            if stamp_at(place / "index") == index:
                for path in found.modified:
                    blobs.pop(path, None)
                unclean = len(found.modified) + found.untracked
                return cls(git, found.head, found.ignored, unclean, blobs, moment, rules, refs)
        raise Unwatchable("another program keeps changing Git's index")


def signs_of_head(git: Git) -> Signs:
    """Git makes a lock file in its folder when it moves HEAD, unless another worktree does it."""
    place = _place(git)
    head = os.fsdecode((place / "HEAD").read_bytes()).strip()
    branch = _shared(place) / head.removeprefix("ref: ")
    return Signs([git.top / ".git", place, place / "HEAD", branch, _shared(place) / "reftable"])


def _place(git: Git) -> Path:
    if place := git_folder(git.top):
        return Path(place)
    raise Unwatchable("its .git is gone or damaged")


def _shared(place: Path) -> Path:
    """Where a linked worktree has all that is not its own."""
    return place.parent.parent if place.parent.name == "worktrees" and place.name != ".git" else place


def _rule_files(git: Git, place: Path) -> Iterable[Path]:
    yield from (_shared(place) / "config", _shared(place) / "info/exclude")
    for folder in (git.folder, *git.folder.parents)[: git.prefix.count("/")]:
        yield from (folder / ".git", folder.parent / ".gitignore")
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    yield from (settings / "config", Path(os.path.expanduser("~/.gitconfig")))
    yield git.top / os.path.expanduser(git.config.get("core.excludesfile", settings / "ignore"))


async def status(git: Git, paths: Collection[str] = ()) -> Status:
    """Of at least these `paths`, by default of all. `git` is disarmed."""
    folder = os.path.join(git.folder, "")
    names = [path.removeprefix(folder).removesuffix(os.sep).replace(os.sep, "/") for path in paths]
    # A command line is short.
    scope = [f":(literal){name}" for name in names] if len(names) < 50 and sum(map(len, names)) < 4000 else []
    listing = await git.run(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all", "--", *(scope or ".")),
    )
    return await trio.to_thread.run_sync(_parse_status, listing, folder, os.path.join(git.top, ""))


def _parse_status(listing: bytes, folder: str, top: str) -> Status:
    found = Status(b"", [], listing.count(b"\0? "), set())
    for entry in split(listing):
        if (kind := entry[0]) == "!":
            path = top + entry[2:].replace("/", os.sep)
            found.ignored.add(folder if path.endswith(os.sep) and folder.startswith(path) else path)
        elif kind in "1u" and entry[3] != ".":
            found.modified.append(top + entry.split(" ", 8 if kind == "1" else 10)[-1].replace("/", os.sep))
        elif entry.startswith("# branch.oid") and not entry.endswith("(initial)"):
            found = found._replace(head=entry.split()[-1].encode())
    return found


async def _blobs(git: Git, index_size: int) -> dict[str, str]:
    if not index_size:
        return {}
    scope = ["--", _NOT_CONVERTED, _FROM_THE_TOP]
    calls = [partial(git.run, "ls-files", "-z", "-v", "--stage", *scope)]
    # Only reading a file tells that its line ends are mixed, which is too slow in a large tree.
    if index_size <= _MAX_INDEX_TO_READ_FILES:
        everything = git.config.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0", "")
        only_text = [] if everything else [_MARKED_AS_TEXT]
        calls.append(partial(git.run, "ls-files", "-z", "--eol", *scope, *only_text))
    outputs = await together(*calls)
    return await trio.to_thread.run_sync(partial(_parse_blobs, os.path.join(git.folder, ""), *outputs))


def _parse_blobs(folder: str, entries: bytes, *line_ends: bytes) -> dict[str, str]:
    mixed = set(_MIXED.findall(os.fsdecode(b"".join(line_ends))))
    watched = (match.groups() for match in _WATCHED.finditer(os.fsdecode(entries)))
    return {folder + name.replace("/", os.sep): blob for blob, name in watched if name not in mixed}


def is_blob(path: str, size: int, blob: str) -> bool:
    """Whether a regular file holds just that. It blocks."""
    kind, header = "sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % size
    with suppress(OSError), open(os.open(path, READ_FLAGS), "rb") as file:
        return file_digest(file, lambda: new(kind, header, usedforsecurity=False)).hexdigest() == blob
    return False


async def originals(git: Git, files: Mapping[str, tuple[int, str]], room: int) -> dict[str, bytes | None]:
    """What the smallest `room` bytes of these files held, given each one's size and blob."""
    chosen = []
    for path, (size, blob) in sorted(files.items(), key=lambda item: item[1]):
        if size <= disk.MAX_FILE_BYTES and (room := room - size) >= 0:
            chosen.append((path, size, blob))
    if not chosen:
        return {}
    output = await git.run("cat-file", "--batch", stdin="".join(f"{blob}\n" for *_, blob in chosen).encode())
    offset, found = 0, {}
    for path, size, _ in chosen:
        start = output.index(b"\n", offset) + 1
        length = output[offset:start].split()[-1]
        offset = start + int(length) + 1 if length.isdigit() else start
        found[path] = _as_checked_out(output[start : offset - 1], size) if length.isdigit() else None
    return found


def _as_checked_out(blob: bytes, size: int) -> bytes | None:
    """The working file's size tells whether none or all of its lines had CRLF."""
    if len(blob) == size:
        return blob
    if len(blob) + blob.count(b"\n") == size:
        return blob.replace(b"\n", b"\r\n")
    return None
