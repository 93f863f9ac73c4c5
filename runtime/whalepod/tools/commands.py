"""Tools that run commands, in the foreground or as background jobs."""

import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Access, Preview
from whalepod_protocol.workspace import FileChange

from ..commands.in_checkout import in_checkout
from ..commands.live import run_showing
from ..commands.processes import BackgroundJob
from ..commands.proposal import SandboxUse, propose
from ..commands.sandboxes import why_unwanted
from ..commands.screen import TAIL_CHARACTERS, Screen
from ..host import LEASES_VARIABLE, Command, Terminal
from ..system.environment import UNATTENDED, adding_to
from ..workspace.roots import Place, Roots
from ..workspace.untouched import untouched_from_now
from ..workspace.writes import MAX_PATHS_OF_A_COMMAND
from .builtin import builtin
from .context import ToolContext
from .outputs import MAX_OUTPUT_CHARACTERS

DEFAULT_TIMEOUT_MS = 10 * 60_000
MAX_TIMEOUT_MS = 30 * 60_000
MAX_JOB_WAIT_MS = 60_000
_JOB_START_SECONDS = 1.0
"""Long enough to see a job fail at once, as when its port is taken."""
_NOT_READ_ONLY = "It was sent as read-only, but the sandbox does not work here, so what it writes is kept."
_POLLING_PROGRAMS = {"sleep", "cat", "head", "tail", "grep", "wc", "ls", "stat", "test", "jq", "echo", "date"}
"""They write no file. This decides only whether a line may be repeated, never whether it may run."""


def _sandbox_arguments(context: ToolContext) -> tuple[str, ...]:
    return () if context.offers_sandbox else ("readOnly", "unconfined")


@builtin(kind="execute", subject="command", unlisted=_sandbox_arguments)
async def run_terminal_command(
    context: ToolContext,
    command: str,
    cwd: str | None = None,
    timeout_ms: Annotated[
        int, f"Default {DEFAULT_TIMEOUT_MS}, at most {MAX_TIMEOUT_MS}"
    ] = DEFAULT_TIMEOUT_MS,
    read_only: Annotated[
        bool, "Runs unasked in a sandbox: no network or secret files, and its writes are thrown away"
    ] = False,
    unconfined: Annotated[bool, "Ask for the user's full rights, if the sandbox stopped it"] = False,
) -> Action:
    """Run a command in a fresh shell, without stdin. Long output is cut to its head and tail.
    Whatever it leaves running is ended: use start_job for servers and watchers."""
    if not 0 < timeout_ms <= MAX_TIMEOUT_MS:
        raise ToolError(f"timeoutMs must be from 1 to {MAX_TIMEOUT_MS}. For longer work use start_job.")
    run = partial(_run, context, command, timeout_ms / 1000)
    return await _propose(context, command, cwd, run, read_only, unconfined, background=False)


@builtin(kind="execute", subject="command", unlisted=_sandbox_arguments)
async def start_job(
    context: ToolContext,
    command: str,
    cwd: str | None = None,
    read_only: bool = False,
    unconfined: bool = False,
) -> Action:
    """Start a server or watcher in the background. Returns its id and first output."""
    run = partial(_start, context, command)
    action = await _propose(context, command, cwd, run, read_only, unconfined, background=True)
    # Even one that only reads is a job that later calls may ask about.
    return action._replace(overlaps=False)


@builtin(kind="job", subject="id")
async def read_job(
    context: ToolContext, id: str, wait_ms: Annotated[int, "First wait this long, or until it exits"] = 0
) -> Action:
    """A job's state, and its output since the last read."""
    job = _job(context, id)

    async def read(_: Progress) -> ToolResult:
        return await _report(context, job, after_seconds=min(max(wait_ms, 0), MAX_JOB_WAIT_MS) / 1000)

    return Action("read", Preview(f"Read {id}", command=job.view.command), read, repeatable=True)


@builtin(kind="job", subject="id")
async def stop_job(context: ToolContext, id: str) -> Action:
    """Stop a job."""
    job = _job(context, id)

    async def stop(_: Progress) -> ToolResult:
        await job.stop()
        return await _report(context, job)

    # It only ends what this conversation was allowed to start, so no mode need ask.
    return Action("read", Preview(f"Stop {id}", command=job.view.command), stop, overlaps=False)


def _job(context: ToolContext, job_id: str) -> BackgroundJob:
    jobs = context.processes.jobs_of(context.turn.conversation_id)
    if job_id not in jobs:
        known = f"Its jobs are: {', '.join(jobs)}." if jobs else "Jobs end when Whalepod exits."
        raise ToolError(f"This conversation has no job {job_id!r}. {known}")
    return jobs[job_id]


async def _propose(
    context: ToolContext,
    line: str,
    cwd: str | None,
    run: Callable[[Terminal, Place, Access, Progress], Awaitable[ToolResult]],
    read_only: bool,
    unconfined: bool,
    *,
    background: bool,
) -> Action:
    turn, roots, sandboxes = context.turn, context.roots, context.sandboxes
    found = None if why_unwanted(turn.settings, context.terminal) else await sandboxes.find(turn.settings)
    sandbox, diagnosis = (None, found) if isinstance(found, str) else (found, None)
    # `readOnly` is offered before the trial, which may then fail.
    counts_on_sandbox = read_only and context.offers_sandbox and not sandbox

    async def run_with(place: Place, hands_over: bool, access: Access, progress: Progress) -> ToolResult:
        terminal = context.processes if background else context.terminal or context.processes
        # A read-only command lays its own overlays on a checkout that stands in for the workspace.
        if not (roots.lent and access == "read_only"):
            terminal = in_checkout(terminal, roots, at_real_path=hands_over)
        if sandbox and access != "full":
            terminal = sandboxes.around(
                terminal, sandbox, access, roots, turn.conversation_id, at_real_path=hands_over
            )
        result = await run(terminal, place, access, progress)
        if counts_on_sandbox:
            result = result._replace(text=f"{result.text}\n[{_NOT_READ_ONLY}]")
        # Ahead of undo's notice, which may come with every command.
        if diagnosis and (notice := sandboxes.notice_once(diagnosis)):
            return result._replace(notice=notice)
        return result

    use: SandboxUse = "read_only" if read_only else "unconfined" if unconfined else "where_needed"
    notes = [_NOT_READ_ONLY] if counts_on_sandbox else []
    proposal = partial(propose, background=background, sandbox=use if sandbox else None, notes=notes)
    return await trio.to_thread.run_sync(proposal, roots, line, cwd, run_with)


async def _run(
    context: ToolContext,
    line: str,
    timeout_seconds: float,
    terminal: Terminal,
    cwd: Place,
    access: Access,
    progress: Progress,
) -> ToolResult:
    screen, effects = Screen(MAX_OUTPUT_CHARACTERS if context.keep_output else 0), None
    variables = UNATTENDED | adding_to(LEASES_VARIABLE, context.turn.generation_id)
    command = Command(line, cwd.path, timeout_seconds, variables)

    jobs = context.processes.jobs_of(context.turn.conversation_id)
    beside_a_job = any(job.view.running for job in jobs.values())

    def result(outcome: str, *, ok: bool) -> ToolResult:
        output = screen.text(context.keep_output).rstrip() or "(no output)"
        plain = ToolResult(f"{outcome}\n{output}", ok, conclusive=False)
        return plain._replace(changes=effects.changes, notice=effects.notice) if effects else plain

    began, changed = context.writes.mark(), list[Path]()
    try:
        async with nullcontext() if access == "read_only" else context.undo.command() as effects:
            status = await run_showing(terminal, command, screen, context.mask, progress.output)
    except* trio.Cancelled:
        progress.cancelled(result("Cancelled, and its processes were ended.", ok=False))
        raise
    finally:
        if effects and effects.changes:
            with trio.CancelScope(shield=True):
                changed = await trio.to_thread.run_sync(changed_files, context.roots, effects.changes)
            context.writes.note_command(context.turn, changed)
    timed_out = f"Timed out after {timeout_seconds:g} s, and its processes were ended."
    ended = result(timed_out if status is None else f"{_exit(status)}.", ok=status == 0)
    if not ended.ok:
        news = context.writes.take_news(context.turn, context.roots)
        return ended._replace(text=f"{ended.text}\n{news}") if news else ended
    context.writes.looked(context.turn, began)
    # What changed while it ran is taken for its own work, unless that is in doubt.
    if not ended.changes or beside_a_job or _only_looks(line):
        return ended
    with trio.CancelScope(shield=True):  # The result must not be lost.
        stands = await trio.to_thread.run_sync(untouched_from_now, changed)
    return ended._replace(conclusive=True, stands=stands)


def _only_looks(text: str) -> bool:
    from ..commands.syntax import parse

    line = parse(text)
    return line.plain and all(words[0] in _POLLING_PROGRAMS for words in line.commands)


def changed_files(roots: Roots, changes: Sequence[FileChange]) -> list[Path]:
    paths = []
    for change in changes[:MAX_PATHS_OF_A_COMMAND]:
        with suppress(ToolError):
            paths.append(roots.resolve(change.path, follow=False).path)
    return paths


async def _start(
    context: ToolContext, line: str, terminal: Terminal, cwd: Place, _: Access, progress: Progress
) -> ToolResult:
    job = context.processes.start_job(context.turn.conversation_id, line, cwd.path, context.mask, terminal)

    async def still_runs() -> bool:
        return job.view.running

    try:
        return (await _report(context, job, after_seconds=_JOB_START_SECONDS))._replace(stands=still_runs)
    except trio.Cancelled:
        with trio.CancelScope(shield=True):
            await job.stop()
            progress.cancelled((await _report(context, job))._replace(ok=False))
        raise


async def _report(context: ToolContext, job: BackgroundJob, after_seconds: float = 0) -> ToolResult:
    with trio.move_on_after(after_seconds):
        await job.ended.wait()
    status = job.view.exit_code
    state = "Running" if job.view.running else "Stopped" if status is None else _exit(status)
    output = job.unread.take(TAIL_CHARACTERS, context.keep_output).strip("\n") or "(no new output)"
    return ToolResult(f"Job {job.view.id}: {state}.\n{output}", ok=not status)


def _exit(status: int) -> str:
    signals = {128 + each: f" ({each.name})" for each in signal.Signals}
    return f"Exit code {status}{signals.get(status, '')}"
