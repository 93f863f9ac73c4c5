"""The one way that a command line runs: headless, as a job, or under the launcher."""

import subprocess
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack

import trio
from trio.abc import ReceiveStream

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.text import first_of

from ..host import Command, Terminal
from ..system.awake import move_on_after_awake
from ..system.shell import GO, Launch, shell_argv
from ..system.spawn import Child, spawn
from ..system.tree import Ending

_CHUNK_BYTES = 32 * 1024
"""Small enough that rendering the worst chunk does not hold up the event loop."""
_DRAIN_SECONDS = 1.0
_STRAGGLER_SECONDS = 0.5
"""For what finishes just after its shell, as the `tee` of `make > >(tee log)` does."""
_MAX_NAMES = 5


def can_enclose(terminal: Terminal) -> bool:
    return getattr(terminal, "can_enclose", False) is True


async def launch_for(command: Command, environment: Mapping[str, str]) -> Launch:
    """Given the terminal's own environment."""
    environment = {**environment, **command.env}
    return await command.enclose(environment) if command.enclose else Launch((), environment)


async def execute(
    command: Command, launch: Launch, mark: int, show: Callable[[bytes], Awaitable[None]]
) -> int | None:
    """Run it to its exit status, or to None if it timed out. However it ends, its whole tree has ended.

    The output ends with a note if that took more than the status tells.
    """
    environment = {**launch.environment, "WHALEPOD_LINE": command.line}
    argv = shell_argv(launch.prefix)
    starting = spawn(
        argv, environment, cwd=command.cwd, mark=mark, waits_for_input=True, stderr=subprocess.STDOUT
    )
    async with AsyncExitStack() as stack:
        try:
            shell = await stack.enter_async_context(starting)
        except OSError as error:
            raise ToolError(f"The command has not run: {error}.") from None
        return await _follow(shell, command.timeout_seconds, show)


async def _follow(shell: Child, seconds: float, show: Callable[[bytes], Awaitable[None]]) -> int | None:
    # Output is read until the tree has ended, so that what it says as it stops is kept.
    reading = trio.CancelScope(shield=True)
    note = b""
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_relay, shell.stdout, show, reading)
            try:
                with move_on_after_awake(seconds):
                    await shell.send_last(GO)
                    await shell.process.wait()
            finally:
                # Asked anew, since it may have exited while the time ran out.
                status = shell.process.poll()
                exited = status is not None
                note = _note(await shell.end(_STRAGGLER_SECONDS if exited else 0), exited)
                # A process that we may not signal could hold the pipe for ever.
                reading.relative_deadline = _DRAIN_SECONDS
    finally:
        if note:
            with trio.move_on_after(_DRAIN_SECONDS, shield=True):
                await show(note)
    # A shell's own way to tell of a signal.
    return status if status is None or status >= 0 else 128 - status


def _note(ending: Ending, exited: bool) -> bytes:
    note = ""
    ended, left = first_of(ending.ended, _MAX_NAMES), first_of(ending.beyond_reach, _MAX_NAMES)
    if exited and ending.ended:
        note += (
            f"\n[Whalepod ended what the command left running: {ended}. "
            "To keep a program running, run it in the foreground with start_job.]\n"
        )
    if ending.beyond_reach:
        note += f"\n[Whalepod could not end, and has left running: {left}.]\n"
    return note.encode(errors="replace")


async def _relay(
    output: ReceiveStream, show: Callable[[bytes], Awaitable[None]], scope: trio.CancelScope
) -> None:
    with scope:
        while chunk := await output.receive_some(_CHUNK_BYTES):
            await show(bytes(chunk))
