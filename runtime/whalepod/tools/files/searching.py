"""search_content."""

import re
from functools import partial
from typing import Annotated

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from ...system.ripgrep import ripgrep
from ...workspace.globs import Glob
from ...workspace.secrets import is_secret
from ..builtin import builtin
from ..context import ToolContext
from .hits import FORMAT, Hits
from .legacy import LegacySearch
from .scope import IGNORED, TIMED_OUT, Scope

MAX_QUERY_LENGTH = 4000
MAX_CONTEXT_LINES = 20


@builtin(kind="search", subject="query")
async def search_content(
    tool_context: ToolContext,
    query: str,
    file_pattern: Annotated[str, "Glob"] = "",
    path: str = "./",
    regex: bool = False,
    ignore_case: bool = False,
    context: Annotated[int, "Lines around each match"] = 0,
    include_ignored: bool = False,
) -> Action:
    """Search files for literal text, or for a ripgrep regex."""
    if not 0 < len(query) <= MAX_QUERY_LENGTH or re.search("[\n\r\0]", query):
        raise ToolError(f"The query must be one line of 1 to {MAX_QUERY_LENGTH} characters.")
    if is_secret(path):
        raise ToolError(f"{path} may hold secrets, so it is never searched. read_file asks the user for it.")
    glob = Glob(file_pattern) if file_pattern else None
    context = min(max(context, 0), MAX_CONTEXT_LINES)
    arguments = [
        *FORMAT,
        *(["--crlf"] if regex else ["--fixed-strings"]),
        "--ignore-case" if ignore_case else "--case-sensitive",
        f"--context={context}",
        "--regexp",
        query,
    ]

    async def run(_: Progress) -> ToolResult:
        hits = Hits(tool_context.mask)
        notes = []
        legacy = None
        if not (regex or query.isascii()):
            legacy = await trio.to_thread.run_sync(LegacySearch, query, ignore_case, context)
        for scope in await trio.to_thread.run_sync(
            Scope.all_at, tool_context.roots, path, glob, include_ignored
        ):
            scan = await ripgrep(
                tool_context.roots, scope.folder, [*arguments, *scope.arguments], partial(hits.collect, scope)
            )
            if legacy and legacy.arguments and not (scan.timed_out or hits.full):
                likely = ["--files-with-matches", *legacy.arguments, *scope.arguments]
                scan = await ripgrep(
                    tool_context.roots, scope.folder, likely, partial(legacy.collect, hits, scope)
                )
            if scan.timed_out or hits.full:
                notes.append("There are more matches. Narrow the search." if hits.full else TIMED_OUT)
                break
        if hits:
            text = await trio.to_thread.run_sync(hits.text)
            return ToolResult(f"{text}\n[{notes[0]}]" if notes else text)
        if not regex and re.search(r"[|\\^$]|\.[*+]", query):
            notes.append("The query was taken literally; set regex for a pattern.")
        return ToolResult(f"[{' '.join(['No matches.', *notes, *([] if include_ignored else [IGNORED])])}]")

    return Action("read", Preview(f"Search for {query[:200]}"), run)
