"""The tools that give names: list_directory and find_files."""

import os
import re
from typing import IO, Annotated

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from ...system.ripgrep import ripgrep
from ...workspace.globs import Glob
from ...workspace.roots import Place, Roots, is_git_folder, printable
from ..builtin import builtin
from ..context import ToolContext
from .disk import explaining
from .scope import TIMED_OUT, Scope, has_files, ignored_note

MAX_NAMES = 500
_STARTS_AT_ROOT = " A pattern with a slash starts from the root or from `path`; **/ lets it start anywhere."
_IGNORING = re.compile(rb": ignoring \./(.+?): Ignore\(IgnoreMatch")


@builtin(kind="list", subject="path")
async def list_directory(context: ToolContext, path: str = "./") -> Action:
    """List a folder, less what Git ignores."""
    roots = context.roots
    places = roots.resolve_all(path)

    async def run(_: Progress) -> ToolResult:
        if len(places) > 1:
            return ToolResult("\n".join(f"./{alias}/" for alias in roots.folders))
        place, entries = await trio.to_thread.run_sync(_entries, roots, path)
        # ripgrep lists no folders, but its log names everything that it passes over.
        arguments = ["--files", "--max-depth=1", "--debug", "./"]
        scan = await ripgrep(roots, place.path, arguments, _ignored, log=True)
        names = await trio.to_thread.run_sync(_in_order, entries, scan.found)
        lines = names[:MAX_NAMES]
        if len(names) > MAX_NAMES:
            lines.append(f"[{len(names) - MAX_NAMES} more. Use find_files with a pattern.]")
        if len(entries) > len(names):
            lines.append(f"[{len(entries) - len(names)} ignored by Git, not shown.]")
        return ToolResult("\n".join(lines) or "[The folder is empty.]")

    return Action("read", Preview(f"List {places[0].shown if len(places) == 1 else './'}"), run)


@builtin(kind="find", subject="pattern")
async def find_files(
    context: ToolContext,
    pattern: Annotated[str, "Glob, like *.py or src/**/*.{ts,tsx}"],
    path: str = "./",
    include_ignored: bool = False,
) -> Action:
    """Find files by name."""
    glob = Glob(context.roots.respelt(pattern))

    async def is_among_ignored() -> bool:
        scopes = await trio.to_thread.run_sync(Scope.all_at, context.roots, path, glob, True)
        return await has_files(scopes)

    async def run(_: Progress) -> ToolResult:
        names: list[str] = []
        notes = set()
        for scope in await trio.to_thread.run_sync(Scope.all_at, context.roots, path, glob, include_ignored):
            scan = await scope.files(most=MAX_NAMES + 1 - len(names))
            names += scan.found
            if scan.timed_out:
                notes.add(TIMED_OUT)
        if len(names) > MAX_NAMES:
            notes.add(f"There are more than these {MAX_NAMES}. Narrow the pattern or the path.")
        if not names and not notes:
            cause = "" if include_ignored else await ignored_note(is_among_ignored)
            if not cause and "/" in pattern.rstrip("/") and not pattern.startswith("**"):
                cause = _STARTS_AT_ROOT
            notes.add(f"No files match.{cause}")
        return ToolResult("\n".join([*sorted(names[:MAX_NAMES]), *(f"[{note}]" for note in sorted(notes))]))

    return Action("read", Preview(f"Find {pattern}"), run)


def _entries(roots: Roots, path: str) -> tuple[Place, dict[str, bool]]:
    """Whether each entry is a folder."""
    place = roots.resolve(path)
    if place.path.is_file():
        raise ToolError(f"{place.shown} is a file. Use read_file.")
    halves = roots.lent.halves(place.path) if roots.lent else [place.path]
    found: dict[str, bool] = {}
    for half in reversed(halves):
        with explaining("read", place), os.scandir(half) as entries:
            found |= {
                entry.name: os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                for entry in entries
                if not is_git_folder(entry.name)
            }
    if roots.lent:
        found = {name: each for name, each in found.items() if not roots.lent.is_removed(place.path / name)}
    if roots.home.parent == place.path:
        found.pop(roots.home.name, None)
    return place, found


def _ignored(log: IO[bytes]) -> set[str]:
    return {os.fsdecode(found[1]) for line in log if (found := _IGNORING.search(line))}


def _in_order(entries: dict[str, bool], ignored: set[str]) -> list[str]:
    kept = sorted((not is_folder, name) for name, is_folder in entries.items() if name not in ignored)
    return [printable(name) + ("" if is_file else "/") for is_file, name in kept]
