"""Checking a command line before it runs, and saying what it would do."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_actors.rules.allowing import exact_rule
from whalepod_protocol.timeline import Preview

from ..workspace.roots import Place, Roots

MAX_COMMAND_BYTES = 100_000

Runner = Callable[[Place, Progress], Awaitable[ToolResult]]


def propose(roots: Roots, line: str, cwd: str | None, run: Runner, *, background: bool) -> Action:
    """It blocks. Raises `ToolError` for a command that must not run."""
    # The grammar takes milliseconds to load, which a run without commands need not pay.
    from .evidence import evidence, named_secrets
    from .leading import leading_words
    from .syntax import parse

    _check_text(line)
    parsed = parse(line)
    if launcher := parsed.launcher:
        raise ToolError(
            f"The command has not run: with {launcher} it would detach, and nothing may outlive its "
            "command. Leave that out, and use start_job for something that should keep running."
        )
    place = _folder(roots, cwd)
    secrets = named_secrets(parsed, place.path)

    def still_holds() -> bool:
        return _folder(roots, cwd) == place and {*named_secrets(parsed, place.path)} <= {*secrets}

    async def run_checked(progress: Progress) -> ToolResult:
        # While it waited for approval or the lock, a link or a secret may have taken a name's place.
        if not await trio.to_thread.run_sync(still_holds):
            raise ToolError("The command has not run: what it names changed meanwhile. Send it again.")
        return await run(place, progress)

    notes = []
    if background:
        notes.append("It keeps running outside the write lock, and what it changes cannot be undone.")
    if secrets:
        notes.append(f"It names {', '.join(secrets[:5])}, which may hold secrets.")
    title = "Start a background job" if background else "Run a command"
    return Action(
        "change",
        Preview(title, command=line, cwd=place.shown, note=" ".join(notes)),
        run_checked,
        sensitive=bool(secrets),
        reveals=tuple(str(place.path / name) for name in secrets[:5]),
        rule=exact_rule(line, place.shown, job=background) if parsed.parsed else None,
        evidence=partial(trio.to_thread.run_sync, evidence, parsed, place, roots),
        locks=not background,
        commands=leading_words(line, parsed),
    )


def _check_text(line: str) -> None:
    if not line.strip():
        raise ToolError("The command is empty.")
    if re.search("[\0\ud800-\udfff]", line):
        raise ToolError("A command must be valid text, without NUL.")
    if len(line.encode()) > MAX_COMMAND_BYTES:
        raise ToolError(f"A command can have {MAX_COMMAND_BYTES:,} bytes. Put a longer script in a file.")


def _folder(roots: Roots, cwd: str | None) -> Place:
    if not cwd and roots.editor_root:
        cwd = roots.shown(roots.editor_root)
    elif not cwd and roots.folders:
        aliases = ", ".join(f"./{alias}" for alias in roots.folders)
        raise ToolError(f"This workspace has several roots, so give cwd: {aliases}, or a folder in one.")
    place = roots.resolve(cwd or "./")
    if not place.path.is_dir():
        raise ToolError(f"cwd must be a folder that exists, and {place.shown} is not.")
    return place
