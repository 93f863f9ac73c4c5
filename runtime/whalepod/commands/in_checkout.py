"""Running a command for an isolated conversation, so that it meets the checkout and not the workspace."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import trio

from whalepod_actors.ports.tools import ToolError

from ..host import Command, Terminal
from ..system.environment import child_environment
from ..system.shell import Launch
from ..workspace.roots import Roots
from .executor import can_enclose, launch_for


@asynccontextmanager
async def entered(
    roots: Roots,
    cwd: Path,
    environment: Mapping[str, str],
    on_returned: Callable[[list[str]], None] = lambda _: None,
    line: str = "",
) -> AsyncIterator[Launch]:
    """How to start a program whose writes last. `on_returned` hears of folders that are lent no more."""
    if roots.lent is None:
        # An active environment of the workspace's would run the workspace's code.
        if roots.relocation:
            environment = await trio.to_thread.run_sync(roots.relocation.variables, environment)
        yield Launch((), dict(environment))
        return
    from ..system.sandbox import SandboxError
    from ..system.sandbox.shared_mounts import MountUse
    from .removals import removed_first

    stand_in = roots.lent.stand_in
    entry = MountUse(roots.lent.mounter, stand_in, removed_first(line, str(cwd), stand_in.real))
    try:
        try:
            await entry.open()
        except SandboxError as error:
            way_on = "The user can do without mounts: `whalepod config sandbox off`."
            raise ToolError(f"The command has not run. {error} {way_on}") from None
        yield Launch(entry.prefix(str(cwd)), dict(environment))
    finally:
        with trio.CancelScope(shield=True):
            on_returned(await trio.to_thread.run_sync(entry.close))


def in_checkout(terminal: Terminal, roots: Roots, *, at_real_path: bool = False) -> Terminal:
    """Without a checkout, it is the same terminal."""
    return _CheckoutTerminal(terminal, roots, at_real_path) if roots.checkout else terminal


class _CheckoutTerminal(NamedTuple):
    terminal: Terminal
    roots: Roots
    at_real_path: bool

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        roots, returned = self.roots, list[str]()
        cwd = roots.lent.in_workspace(command.cwd) if roots.lent and not self.at_real_path else command.cwd

        async def enclose(environment: Mapping[str, str]) -> Launch:
            entering = entered(roots, cwd, environment, returned.extend, command.line)
            outer = await stack.enter_async_context(entering)
            inner = await launch_for(command, outer.environment)
            return Launch((*outer.prefix, *inner.prefix), inner.environment)

        async with AsyncExitStack() as stack:
            if can_enclose(self.terminal):
                status = await self.terminal.run(command._replace(enclose=enclose), on_output)
            else:
                _, variables = await enclose(ours := child_environment())
                changed = {name: value for name, value in variables.items() if value != ours.get(name)}
                status = await self.terminal.run(command._replace(env={**changed, **command.env}), on_output)
        if returned and status:
            names = ", ".join(returned)
            note = f"\n[A lent folder cannot be removed. Emptied, and lent no more: {names}. Run it again.]\n"
            on_output(note.encode(errors="replace"))
        return status
