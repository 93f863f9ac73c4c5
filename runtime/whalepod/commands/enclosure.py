"""Running a command in the sandbox, through whichever terminal would have run it outside."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import trio

from whalepod_actors.kit import beside
from whalepod_actors.ports.tools import ToolError

from ..host import Command, Terminal
from ..system.sandbox import (
    WAYS_ON,
    Kind,
    Policy,
    Prepared,
    Sandbox,
    SandboxError,
    explain_failure,
    explain_git,
)
from ..system.shell import Launch
from ..workspace.roots import Roots
from .syntax import parse

_KEPT_BYTES = 16_000
"""Of each end of the output, in which to look for the cause of a failure."""
_MAX_NAMED = 20
_KILLED = 137


class EnclosedTerminal(NamedTuple):
    """A `Terminal` whose output ends with what the model must know of the sandbox."""

    terminal: Terminal
    sandbox: Sandbox
    kind: Kind
    roots: Roots
    temp: str
    later: Callable[[Callable[[], None]], None]
    """Does blocking work for which no one need wait."""
    at_real_path: bool

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        prepared: Prepared | None = None
        head, tail, closing = bytearray(), bytearray(), ExitStack()

        def keep(chunk: bytes) -> None:
            if len(head) < _KEPT_BYTES:
                head.extend(chunk)
            else:
                tail.extend(chunk)
                del tail[:-_KEPT_BYTES]
            on_output(chunk)

        async def enclose(environment: Mapping[str, str]) -> Launch:
            nonlocal prepared
            prepared = closing.enter_context(
                await trio.to_thread.run_sync(self._prepare, command.cwd, environment)
            )
            nursery.start_soon(end_when_full, prepared)
            return prepared.launch

        async def end_when_full(prepared: Prepared) -> None:
            await prepared.wait_until_full()
            on_output(_bracketed(_too_much(prepared)))
            nursery.cancel_scope.cancel()

        status: int | None = _KILLED
        try:
            async with beside() as nursery:
                status = await self.terminal.run(command._replace(enclose=enclose), keep)
            if prepared:
                output = (head + tail).decode(errors="replace")
                with trio.CancelScope(shield=True):  # The result must not be lost.
                    notes = await trio.to_thread.run_sync(self._notes, prepared, command.line, status, output)
                for note in notes:
                    on_output(_bracketed(note))
            return status
        finally:
            if prepared and self.kind == "confined":
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(prepared.remove_forbidden)
            self.later(closing.close)

    def _prepare(self, cwd: Path, environment: Mapping[str, str]) -> Prepared:
        roots = tuple(map(str, self.roots.folders.values()))
        policy = Policy(
            self.kind,
            roots,
            str(cwd),
            str(self.roots.home),
            self.temp,
            dict(environment),
            borrowed=(str(self.roots.checkout.objects),) if self.roots.checkout else (),
            stand_in=self.roots.lent.stand_in if self.roots.lent else None,
            starts_at_real_path=self.at_real_path,
        )
        try:
            return self.sandbox.prepare(policy)
        except SandboxError as error:
            raise ToolError(f"The command has not run. {error} Run it {WAYS_ON[self.kind]}.") from None

    def _notes(self, prepared: Prepared, line: str, status: int | None, output: str) -> list[str]:
        commands = parse(line).commands
        notes = [explain_failure(prepared, status, output, commands), explain_git(prepared, commands)]
        try:
            discarded = prepared.discarded()
        except SandboxError as error:
            notes.append(f"Whatever it wrote was thrown away. {error}")
        else:
            # Only a Git folder can lie outside the roots.
            named = [
                f"{self.roots.shown(Path(each.path)) or '.git'} ({each.change})"
                for each in discarded[:_MAX_NAMED]
            ]
            more = f" and {len(discarded) - _MAX_NAMED} more" if len(discarded) > _MAX_NAMED else ""
            if named:
                notes.append(
                    f"These changes were thrown away: {', '.join(named)}{more}. "
                    f"To keep them, run it {WAYS_ON[self.kind]}."
                )
        return list(filter(None, notes))


def _too_much(prepared: Prepared) -> str:
    way_on = WAYS_ON[prepared.view.policy.kind]
    return (
        f"Whalepod ended the command: what it wrote to be thrown away passed the sandbox's bound of "
        f"{prepared.max_written_bytes // 2**20:,} MiB. If it needs more, run it {way_on}."
    )


def _bracketed(note: str) -> bytes:
    return f"\n[{note}]\n".encode(errors="replace")
