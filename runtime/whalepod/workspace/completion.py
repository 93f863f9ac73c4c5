"""Paths to offer while the user types a mention."""

import heapq
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from ..system.ripgrep import names_in, ripgrep
from .roots import Roots, printable

MAX_COMPLETIONS = 50
MAX_FILES_PER_ROOT = 200_000


async def complete_path(roots: Roots, prefix: str) -> list[str]:
    """The `./` paths that best fit what was typed, best first. Folders end with `/`."""
    typed = prefix.replace("\\", "/").removeprefix("./").casefold()
    ranked: set[tuple[int, int, str]] = set()
    for root in roots.folders.values():
        scan = await ripgrep(roots, root, ["--files", "./"], partial(_best, roots, root, typed))
        ranked.update(scan.found)
    return [path for *_, path in sorted(ranked)[:MAX_COMPLETIONS]]


def _best(roots: Roots, root: Path, typed: str, output: IO[bytes]) -> list[tuple[int, int, str]]:
    top = f"{roots.shown(root)}".rstrip("/") + "/"
    home = f"{roots.shown(roots.home)}/"
    paths = {top} - {"./"}
    for name in islice(names_in(output), MAX_FILES_PER_ROOT):
        path = top + printable(name)
        while path != top and path not in paths:
            paths.add(path)
            path = path[: path.rindex("/", 0, -1) + 1]
    ranked = ((_rank(path[2:].casefold(), typed), path) for path in paths if not path.startswith(home))
    return heapq.nsmallest(
        MAX_COMPLETIONS, ((rank, path.count("/", 0, -1), path) for rank, path in ranked if rank is not None)
    )


def _rank(path: str, typed: str) -> int | None:
    if path.startswith(typed):
        return 0
    if typed in path:
        return 1 if path.rstrip("/").rpartition("/")[2].startswith(typed) else 2
    rest = iter(path)
    return 3 if all(letter in rest for letter in typed) else None
