"""search_content."""

import re
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Annotated

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from ...system.ripgrep import ripgrep_text
from ...workspace.globs import Glob
from ...workspace.secrets import is_secret
from ..builtin import builtin
from ..context import ToolContext
from ..outputs import is_output
from .hits import FORMAT, MAX_MATCHES, Hits
from .legacy import LegacySearch
from .scope import TIMED_OUT, Scope, has_files, ignored_note

MAX_QUERY_LENGTH = 4000
MAX_CONTEXT_LINES = 20
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?(?:\\.|[^\]\\])*\]|\n", re.DOTALL)
_SIGN_OF_REGEX = re.compile(r"[|\\^$]|\.[*+]")
_EMPTY_ALTERNATIVE = re.compile(r"(?:^|\|)\s*(?:\||$)")
_LINE_BREAK = re.compile(r"\\[nr]|\\x0[aAdD]|[\n\r]")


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
    if not 0 < len(query) <= MAX_QUERY_LENGTH or "\0" in query:
        raise ToolError(f"The query must have 1 to {MAX_QUERY_LENGTH} characters, and no NUL.")
    if is_secret(path):
        raise ToolError(f"{path} may hold secrets, so it is never searched. read_file asks the user for it.")
    roots = tool_context.roots
    glob = Glob(roots.respelt(file_pattern)) if file_pattern else None
    context = min(max(context, 0), MAX_CONTEXT_LINES)
    options = [*FORMAT, "--ignore-case" if ignore_case else "--case-sensitive", f"--context={context}"]

    async def scopes(with_ignored: bool) -> list[Scope]:
        return await trio.to_thread.run_sync(Scope.all_at, roots, path, glob, with_ignored)

    async def search(with_ignored: bool, regex: bool = regex) -> tuple[Hits, bool]:
        """And whether it ran out of time."""
        arguments = [*options, *_pattern_arguments(query, regex)]
        if is_output(path):
            return await _search_output(tool_context, path, arguments)
        hits, legacy = Hits(tool_context.mask), None
        if not (regex or query.isascii()):
            legacy = await trio.to_thread.run_sync(LegacySearch, query, ignore_case, context)
        for scope in await scopes(with_ignored):
            scan = await scope.scan(arguments, partial(hits.collect, scope.folder, scope.admit))
            if legacy and legacy.arguments and not (scan.timed_out or hits.full):
                likely = ["--files-with-matches", *legacy.arguments]
                scan = await scope.scan(likely, partial(legacy.collect, hits, scope))
            if scan.timed_out or hits.full:
                return hits, scan.timed_out
        return hits, False

    async def is_among_ignored() -> bool:
        return bool((await search(True))[0])

    async def why_none() -> str:
        cause = "" if include_ignored else await ignored_note(is_among_ignored)
        if glob and not await has_files(await scopes(include_ignored)):
            return f" filePattern matches no file, so nothing was searched.{cause}"
        return cause

    async def run(_: Progress) -> ToolResult:
        hits, timed_out = await search(include_ignored)
        preface, looks_like_regex = "", not regex and _SIGN_OF_REGEX.search(query)
        # With an empty alternative, as in `a || b`, it would match every line.
        if looks_like_regex and not (hits or timed_out or _EMPTY_ALTERNATIVE.search(query)):
            with suppress(ToolError):  # It is no regex after all.
                hits, timed_out = await search(include_ignored, regex=True)
                preface = "[No literal matches. These match it as a regex.]\n"
        if hits:
            text = preface + await trio.to_thread.run_sync(hits.text)
            note = "There are more matches. Narrow the search." if hits.full else TIMED_OUT
            return ToolResult(f"{text}\n[{note}]" if hits.full or timed_out else text)
        cause = f" {TIMED_OUT}" if timed_out else "" if is_output(path) else await why_none()
        if looks_like_regex and not preface:
            cause += " The query was taken literally; set regex for a pattern."
        return ToolResult(f"[No matches.{cause}]")

    return Action("read", Preview(f"Search for {query[:200]}"), run)


async def _search_output(context: ToolContext, name: str, arguments: list[str]) -> tuple[Hits, bool]:
    text = context.outputs.text(context.turn.conversation_id, name).encode(errors="replace")
    scan = await ripgrep_text(context.roots, text, [f"--max-count={MAX_MATCHES + 1}", *arguments])
    hits, printed = Hits(context.mask), BytesIO(scan.found.replace(b"<stdin>\0", f"./{name}\0".encode()))
    await trio.to_thread.run_sync(hits.collect, Path(), lambda _: name, printed)
    return hits, scan.timed_out


def _pattern_arguments(query: str, regex: bool) -> list[str]:
    """A query with a line break matches across lines, whichever endings they have."""
    query = query.replace("\r\n", "\n")
    if not regex and "\n" not in query:
        return ["--fixed-strings", "--regexp", query]
    if not regex:
        query = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", query)
    spans_lines = any(
        _LINE_BREAK.fullmatch(each) or (each[0] == "[" and each[1] != "^" and _LINE_BREAK.search(each))
        for each in [*_ESCAPE_OR_CLASS.findall(query), *re.findall("\r", query)]
    )
    pattern = _ESCAPE_OR_CLASS.sub(lambda each: r"(?:\r?\n)" if each[0] in ("\n", r"\n") else each[0], query)
    return ["--crlf", *(["--multiline"] if spans_lines else []), "--regexp", pattern]
