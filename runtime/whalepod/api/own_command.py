"""A command that the user has typed. No model asked for it, so it needs no approval, and takes no lock."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import trio

from whalepod_protocol.errors import WorkspaceError

from ..commands.in_checkout import in_checkout
from ..commands.live import run_showing
from ..commands.screen import Screen
from ..host import Command
from ..system.environment import UNATTENDED
from .core import Core


class CommandResult(NamedTuple):
    exit_code: int | None
    output: str
    """Its head and tail, as a terminal would show them, with secrets masked."""


async def run_own_command(
    core: Core, conversation_id: str, line: str, on_output: Callable[[str], None]
) -> CommandResult:
    roots = await core.roots_of(conversation_id)
    if not (folders := list(roots.folders.values())) or not core.host.trusts(roots.origins.values()):
        raise WorkspaceError("A command needs a workspace that is trusted.")
    screen, mask = Screen(), core.masker(roots)
    if roots.checkout:
        from .provisioning import lending

        roots = await lending(core, roots, core.supervisor.settings)
    at_real_path = bool(roots.lent) and await trio.to_thread.run_sync(_may_hand_over, line, folders[0])
    terminal = in_checkout(core.host.terminal or core.processes, roots, at_real_path=at_real_path)
    await mask.catch_up()
    command = Command(line, folders[0], math.inf, UNATTENDED)
    status = await run_showing(terminal, command, screen, mask, on_output)
    return CommandResult(status, screen.text())


def _may_hand_over(line: str, cwd: Path) -> bool:
    from ..commands.handing_over import may_hand_over
    from ..commands.syntax import parse

    return may_hand_over(line, parse(line), cwd)
