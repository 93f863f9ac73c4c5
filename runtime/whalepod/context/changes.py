"""A root's uncommitted changes: Git's status, then a diff for each file, so that only new ones are sent."""

import re
from functools import partial
from typing import NamedTuple

import trio

from ..system.git import SAFE_DIFF, Git, GitError, split, together
from ..text.decoding import decode
from ..text.documents import without_base64
from ..workspace.reading import too_long
from ..workspace.roots import Roots, printable
from ..workspace.secrets import is_secret
from .packing import Piece

STATUS_KEY = "git:"
MAX_SECONDS = 5
MAX_LISTED_FILES = 100
MAX_DIFFED_FILES = 30
MAX_FILE_DIFF_BYTES = 6 * 1024
MAX_DIFF_BYTES = 24 * 1024
"""For the staged changes, and again for the unstaged."""
_MAX_DIFF_READ = 4 * 2**20
_TOO_MANY = "there are too many to show"
_UNSURE = " (or only touched: its Git filter was not run)"


class _StatusLine(NamedTuple):
    state: str
    names: list[str]
    """From the root. A renamed file has two."""


async def changes(git: Git, roots: Roots) -> list[Piece]:
    root = roots.shown_folder(git.folder)
    status = Piece("git", STATUS_KEY + root, f"Git status of {root}", None)
    with trio.move_on_after(MAX_SECONDS):
        try:
            return await _changes(await git.disarmed(), roots, root, status)
        except GitError:
            # Git's own words may quote the repository, and would reach the model outside any delimiter.
            return [status._replace(shortfall="Git could not read the repository; `git status` says why")]
    return [status._replace(shortfall=f"Git took more than {MAX_SECONDS} s")]


async def _changes(git: Git, roots: Roots, root: str, status: Piece) -> list[Piece]:
    options = ("--untracked-files=normal", "--ignore-submodules=dirty", "--renames")
    listing = await git.run("status", "--porcelain", "-z", *options, "--", ".")
    if not listing:
        return []
    entries, private, more = _entries(git, roots, listing)
    filtered = await _filtered(git, [names[0] for state, names in entries if state[1] == "M"])
    lines = [
        f"{state} {' <- '.join(root + name for name in names)}{_UNSURE * (names[0] in filtered)}"
        for state, names in entries
    ]
    shortfalls = ["files that may hold secrets are left out"] * bool(private)
    shortfalls += [f"more than {MAX_LISTED_FILES} files have changed"] * more
    status = status._replace(
        text=printable("".join(f"{line}\n" for line in lines)) or None,
        shortfall="; ".join(shortfalls),
        preface="Uncommitted changes. Earlier diffs hold only for the files that are still listed.",
    )
    staged = [names for state, names in entries if state[0] not in " ?"]
    unstaged = [names for state, names in entries if state[1] not in " ?" and names[0] not in filtered]
    diffs = await together(
        partial(_diff, git, root, "Staged", staged, "--cached"),
        partial(_diff, git, root, "Unstaged", unstaged),
    )
    pieces = [status, *diffs[0], *diffs[1]]
    if filtered:
        reason = "some files need a Git filter to compare"
        pieces.append(Piece("git", f"filtered:{root}", f"Unstaged changes in {root}", None, reason))
    return pieces


def _entries(git: Git, roots: Roots, listing: bytes) -> tuple[list[_StatusLine], int, bool]:
    """Those to show, how many are hidden, and whether there are more."""
    entries: list[_StatusLine] = []
    private = 0
    fields = iter(split(listing))
    for field in fields:
        if len(entries) + private == MAX_LISTED_FILES:
            return entries, private, True
        state = field[:2]
        names = [field[3:], next(fields)] if "R" in state or "C" in state else [field[3:]]
        names = [name.removeprefix(git.prefix) for name in names]
        paths = [git.folder / name for name in names]
        if any(map(is_secret, paths)):
            private += 1
        elif not roots.in_home(paths[0]):
            entries.append(_StatusLine(state, names))
    return entries, private, False


async def _filtered(git: Git, names: list[str]) -> set[str]:
    """Those that Git stores through a filter, such as LFS. Without it, they differ from what is stored."""
    filters = {key.rpartition(".")[0] for key in git.config if key.startswith("filter.")}
    if not names or not filters:
        return set()
    fields = split(await git.run("check-attr", "-z", "filter", "--", *names))
    values = zip(fields[::3], fields[2::3], strict=True)
    return {name for name, value in values if f"filter.{value}" in filters}


async def _diff(git: Git, root: str, stage: str, files: list[list[str]], *options: str) -> list[Piece]:
    if not files:
        return []
    names = [name for names in files[:MAX_DIFFED_FILES] for name in names]
    # A name would also match all that is in a folder which has taken the file's place.
    scope = [":(glob)" + re.sub(r"([*?\[\\])", r"\\\1", name[:-1]) + "\\" + name[-1] for name in names]
    prefixes = (f"--src-prefix={root}", f"--dst-prefix={root}")
    output = await git.run(
        "diff", *SAFE_DIFF, "--relative", *prefixes, *options, "--", *scope, limit=_MAX_DIFF_READ
    )
    label = f"{stage} changes in {root}"
    pieces = await trio.to_thread.run_sync(_by_file, label, output)
    if len(files) > MAX_DIFFED_FILES or len(output) == _MAX_DIFF_READ:
        pieces.append(Piece("git", f"diff:{label}", label, None, _TOO_MANY))
    return pieces


def _by_file(label: str, output: bytes) -> list[Piece]:
    patches: dict[bytes, bytes] = {}
    for patch in filter(None, re.split(rb"\n(?=diff --)", output)):
        header = patch.partition(b"\n")[0]
        patches[header] = patches.get(header, b"") + patch.removesuffix(b"\n") + b"\n"
    pieces, room = [], MAX_DIFF_BYTES
    for header, whole in patches.items():
        patch = without_base64(whole.decode("latin-1")).encode("latin-1")
        start = patch[:MAX_FILE_DIFF_BYTES]
        piece = Piece("git", f"diff:{label}:{header.decode(errors='replace')}", label, None, _TOO_MANY)
        if len(start) <= room and (decoded := decode(start, partial=start != patch)):
            room -= len(start)
            shortfall = "" if start == patch else too_long(MAX_FILE_DIFF_BYTES)
            piece = piece._replace(text=decoded.text, shortfall=shortfall)
        pieces.append(piece)
    return pieces
