"""Snapshots of folders as Git trees, and merges of them, in a Git folder of our own.

A tree holds each file's bytes as they are on disk. No filter runs and no line end is converted, so what a
merge does not touch comes back exactly.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import trio

from ...system.git import SAFE_CONFIG, Git, GitError, joined, split, together
from .layout import CheckoutLayout

TIMEOUT_SECONDS = 600
NO_FILE = "000000"
LINK = "120000"
EXECUTABLE = "100755"
SUBMODULE = "160000"

_OURS_ALONE = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
_NOBODY = {f"GIT_{who}_{what}": "whalepod" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def exists(self) -> bool:
        return self.mode != NO_FILE


class TreeDifference(NamedTuple):
    name: str
    before: Blob
    after: Blob

    def reversed(self) -> "TreeDifference":
        return TreeDifference(self.name, self.after, self.before)


class Merged(NamedTuple):
    tree: str
    """With markers in the files that conflict."""
    conflicts: list[str]
    explanation: str = ""


def store_git(program: str, layout: CheckoutLayout, folder: Path) -> Git:
    """Git on our own Git folder, with `folder` as its working tree."""
    variables = _OURS_ALONE | {"GIT_DIR": str(layout.store)}
    return Git(program, folder, folder, SAFE_CONFIG, variables=variables, seconds=TIMEOUT_SECONDS)


@contextmanager
def with_index(git: Git, layout: CheckoutLayout, source: Path | None = None) -> Iterator[Git]:
    """With a copy of that index, or an empty one. So calls may overlap, and a kill leaves no lock."""
    copy = layout.store / "scratch" / os.urandom(8).hex()
    try:
        if source:
            with suppress(FileNotFoundError):
                # With its time, by which Git knows the files that were changed too lately to trust theirs.
                shutil.copy2(source, copy)
        yield git._replace(index_copy=copy)
    finally:
        copy.unlink(missing_ok=True)


async def word(git: Git, *arguments: str) -> str:
    return os.fsdecode(await git.run(*arguments)).strip()


async def set_entries(git: Git, entries: Iterable[tuple[str, Blob]]) -> None:
    """In the index. Git then looks at those files afresh."""
    # Removals first: a file may be taking a folder's place.
    ordered = sorted(entries, key=lambda entry: entry[1].exists)
    if lines := joined(f"{blob.mode} {blob.id}\t{name}" for name, blob in ordered):
        await git.run("update-index", "-z", "--index-info", stdin=lines)


async def take_in(git: Git, admit: Callable[[list[str]], list[str]]) -> str:
    """Bring the index up to date with the folder, and give its tree. `admit` chooses among new files."""
    untracked = partial(git.run, "ls-files", "-z", "--others", "--exclude-standard")
    status, others = await together(partial(git.run, "diff-files", "-z", "--name-status"), untracked)
    fields = split(status)
    changed = dict(zip(fields[1::2], fields[::2], strict=True))
    if gone := [name for name, letter in changed.items() if letter == "D"]:
        await git.run("update-index", "--force-remove", "-z", "--stdin", stdin=joined(gone))
        others = await untracked()
    # Git passes over a repository inside this one, unless the index has a file in it.
    probes: set[str] = set()
    while nested := {f"{name}.whalepod-probe" for name in split(others) if name.endswith("/")} - probes:
        empty = Blob("100644", await word(git, "hash-object", "--stdin"))
        await set_entries(git, ((name, empty) for name in nested))
        probes |= nested
        others = await untracked()
    names = [*probes, *(name for name, letter in changed.items() if letter != "D"), *admit(split(others))]
    if names:
        await git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=joined(names))
    return await word(git, "write-tree")


async def differences(git: Git, before: str, after: str) -> list[TreeDifference]:
    if before == after:
        return []
    fields = split(await git.run("diff-tree", "-r", "-z", "--no-renames", before, after))
    found = []
    for header, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = header[1:].split()
        found.append(TreeDifference(name, Blob(old_mode, old_id), Blob(new_mode, new_id)))
    return found


async def merge(git: Git, base: str, ours: str, theirs: str, labels: tuple[str, str] | None = None) -> Merged:
    """Git's three-way merge of trees. `labels` name the sides in markers, and are for our own Git folder."""
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if ours == base else ours, [])
    # Before version 2.40 Git takes the base only as the sides' common parent.
    git = git._replace(variables={**git.variables, **_NOBODY})
    commit = partial(word, git, "commit-tree", "--no-gpg-sign", "-m", "merge")
    parent = await commit(base)
    sides = await together(*(partial(commit, "-p", parent, tree) for tree in (ours, theirs)))
    if labels:
        for label, side in zip(labels, sides, strict=True):
            await trio.Path(git.variables["GIT_DIR"], "refs", label).write_bytes(f"{side}\n".encode())
    try:
        output = await git.run("merge-tree", "--write-tree", "-z", "--name-only", *labels or sides, fine=(1,))
    except GitError as error:
        if "usage:" in str(error) or "unknown rev" in str(error):
            raise GitError("Merging needs Git 2.38 or later.") from None
        raise
    if not (fields := split(output)):
        raise GitError("git merge-tree failed.")
    tree, *rest = fields
    if not rest:
        return Merged(tree, [])
    conflicts, messages = rest[: rest.index("")], rest[rest.index("") + 1 :]
    explained = []
    while messages:
        end = int(messages[0]) + 3
        _, *names, kind, text = messages[:end]
        del messages[:end]
        if kind.startswith("CONFLICT"):
            if kind != "CONFLICT (contents)":  # Of those, Git says only the file's name again.
                explained.append(text.strip())
            # Some conflicts, such as those of renamed folders, are not any one file's.
            conflicts = conflicts or names
    # Where two things want one name, Git puts one beside it, with its side's label added.
    aside = re.compile(rf"~(?:{'|'.join(labels or sides)})(?:_\d+)?\Z")
    return Merged(tree, list(dict.fromkeys(aside.sub("", name) for name in conflicts)), "\n".join(explained))


async def contents(git: Git, ids: Iterable[str], most_bytes: int, total_bytes: int) -> dict[str, bytes]:
    """Of those blobs that have `most_bytes` at most, for as long as the total allows."""
    sizes = await git.run("cat-file", "--batch-check", stdin="".join(f"{each}\n" for each in ids).encode())
    wanted = {}
    for name, _, size in map(bytes.split, sizes.splitlines()):
        if int(size) <= min(most_bytes, total_bytes):
            total_bytes -= int(size)
            wanted[name] = int(size)
    output = await git.run("cat-file", "--batch", stdin=b"".join(name + b"\n" for name in wanted))
    found, position = {}, 0
    for name, length in wanted.items():
        start = output.index(b"\n", position) + 1
        found[name.decode()], position = output[start : start + length], start + length + 1
    return found
