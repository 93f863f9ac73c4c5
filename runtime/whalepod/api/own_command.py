"""A command that the user has typed. No model asked for it, so it needs no approval, and takes no lock."""

import math
from collections.abc import Callable
from typing import NamedTuple

from whalepod_protocol.errors import WorkspaceError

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
    folders = list((await core.roots_of(conversation_id)).folders.values())
    if not folders or not core.host.trusts(folders):
        raise WorkspaceError("A command needs a workspace that is trusted.")
    screen, mask = Screen(), core.secrets.masker(folders)
    await mask.catch_up()
    command = Command(line, folders[0], math.inf, UNATTENDED)
    status = await run_showing(core.host.terminal or core.processes, command, screen, mask, on_output)
    return CommandResult(status, screen.text())
