"""Checking a command line before it runs, and saying what it would do."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Literal

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_actors.rules.allowing import exact_rule
from whalepod_protocol.timeline import Access, Preview

from ..workspace.roots import Place, Roots

MAX_COMMAND_BYTES = 100_000

Runner = Callable[[Place, bool, Access, Progress], Awaitable[ToolResult]]
"""The flag says that a checkout's command may give its folder's path to a program outside."""
SandboxUse = Literal["read_only", "where_needed", "unconfined"]
"""What the call asks of the sandbox."""


def propose(
    roots: Roots,
    line: str,
    cwd: str | None,
    run: Runner,
    *,
    background: bool,
    sandbox: SandboxUse | None,
    notes: Sequence[str] = (),
) -> Action:
    """It blocks. Raises `ToolError` for a command that must not run."""
    # The grammar takes milliseconds to load, which a run without commands need not pay.
    from .evidence import evidence, named_secrets
    from .handing_over import may_hand_over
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
    title = "Start a background job" if background else "Run a command"
    if sandbox == "read_only":
        # No secret file is there for it to name.
        preview = Preview(title, command=line, cwd=place.shown)
        return Action(
            "read", preview, partial(run, place, False, "read_only"), repeatable=True, access="read_only"
        )
    secrets = named_secrets(parsed, place.path)
    hands_over = bool(roots.lent) and may_hand_over(line, parsed, place.path)
    names_workspace = bool(roots.relocation and roots.relocation.is_needed_for(line))
    warns = names_workspace and (hands_over or not roots.lent)

    def still_holds() -> bool:
        return _folder(roots, cwd) == place and {*named_secrets(parsed, place.path)} <= {*secrets}

    async def run_checked(access: Access, progress: Progress) -> ToolResult:
        # While it waited for approval or the lock, a link or a secret may have taken a name's place.
        if not await trio.to_thread.run_sync(still_holds):
            raise ToolError("The command has not run: what it names changed meanwhile. Send it again.")
        return await run(place, hands_over, access, progress)

    notes = [*notes]
    if background:
        notes.append("It keeps running outside the write lock, and what it changes cannot be undone.")
    if secrets:
        notes.append(f"It names {', '.join(secrets[:5])}, which may hold secrets.")
    if warns:
        notes.append("It names the workspace's own path, so it may use or change that and not the checkout.")
    if sandbox == "unconfined":
        notes.append("It asks to run outside the sandbox, with all of your rights.")
    return Action(
        "change",
        Preview(title, command=line, cwd=place.shown, note=" ".join(notes)),
        partial(run_checked, "full"),
        sensitive=bool(secrets),
        reveals=tuple(str(place.path / name) for name in secrets[:5]),
        rule=exact_rule(line, place.shown, job=background) if parsed.parsed and not warns else None,
        evidence=partial(trio.to_thread.run_sync, evidence, parsed, place, roots),
        locks=not background,
        # What only leading words cover is confined, so they cannot cover this.
        commands=() if sandbox == "unconfined" or warns else leading_words(line, parsed),
        access="full",
        run_confined=partial(run_checked, "confined") if sandbox == "where_needed" else None,
        elevated=sandbox == "unconfined",
        warns=warns,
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
