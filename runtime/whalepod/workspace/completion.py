"""Paths to offer while the user types a mention."""

import heapq
import re
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from ..system.ripgrep import names_in, ripgrep
from .roots import MAX_PATH_LENGTH, Roots, printable

MAX_COMPLETIONS = 50
MAX_FILES_PER_ROOT = 200_000


async def complete_path(roots: Roots, prefix: str) -> list[str]:
    """The `./` paths that best fit what was typed, best first. Folders end with `/`."""
    typed = prefix.replace("\\", "/").removeprefix("./").casefold()
    if len(typed) > MAX_PATH_LENGTH:
        return []
    ranked: set[tuple[int, int, str]] = set()
    for root in roots.folders.values():
        scan = await ripgrep(roots, root, ["--files", "./"], partial(_best, roots, root, typed))
        ranked.update(scan.found)
    return [path for *_, path in sorted(ranked)[:MAX_COMPLETIONS]]


def _best(roots: Roots, root: Path, typed: str, output: IO[bytes]) -> list[tuple[int, int, str]]:
    top = roots.shown_folder(root)
    home = f"{roots.shown(roots.home)}/"
    paths = {top} - {"./"}
    has_letters = re.compile("".join(f"[^{each}]*+{each}" for each in map(re.escape, typed))).match
    for name in islice(names_in(output), MAX_FILES_PER_ROOT):
        # A folder's path is the start of a file's, so it can fit only if that does.
        if not has_letters((path := top + printable(name)).casefold(), 2):
            continue
        while path != top and path not in paths:
            paths.add(path)
            path = path[: path.rindex("/", 0, -1) + 1]
    fitting = (path for path in paths if has_letters(path.casefold(), 2) and not path.startswith(home))
    ranked = ((_rank(path[2:].casefold(), typed), path.count("/", 0, -1), path) for path in fitting)
    return heapq.nsmallest(MAX_COMPLETIONS, ranked)


def _rank(path: str, typed: str) -> int:
    """Of a path that has the typed letters in their order."""
    if path.startswith(typed):
        return 0
    if typed in path:
        return 1 if path.rstrip("/").rpartition("/")[2].startswith(typed) else 2
    return 3
