"""Giving a checkout what Git does not: lent folders, or else copies and the user's set-up command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import trio
from attrs import frozen

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import Cause
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import Notice

from ..commands.in_checkout import in_checkout
from ..commands.live import run_showing
from ..commands.sandboxes import why_unwanted
from ..commands.screen import Screen
from ..context.packing import Piece
from ..host import Command
from ..system.disk import in_thread
from ..system.environment import UNATTENDED
from ..tools.commands import MAX_TIMEOUT_MS
from ..tools.context import ToolContext
from ..workspace.checkouts import files, included, notes
from ..workspace.checkouts.layout import CheckoutLayout, Record, load, save
from ..workspace.roots import Roots

if TYPE_CHECKING:
    from .core import Core

_MAX_OUTPUT_LENGTH = 4_000


@frozen
class _Provisioned:
    """Stored, so that it is done once."""

    copied: tuple[str, ...] = ()
    """The ignored folders and large files of which something was copied."""
    command: str = ""
    failure: str | None = None
    """How the command ended, if not well."""


class Provisions(NamedTuple):
    pieces: tuple[Piece, ...] = ()
    """What the model is told."""
    notices: tuple[Notice, ...] = ()


async def lending(core: "Core", roots: Roots, settings: Settings) -> Roots:
    """With the workspace's ignored folders, if commands can be shown the checkout at the workspace's path."""
    assert roots.checkout
    assert roots.relocation
    layout, top = roots.checkout, roots.relocation.top
    if why_unwanted(settings, core.host.terminal):
        return roots
    sandbox = await core.sandboxes.find(settings)
    # A mount over Whalepod's own folder would hide the checkout itself.
    if isinstance(sandbox, str) or roots.home.is_relative_to(top):
        return roots
    from ..system.sandbox.shared_mounts import Mounter
    from ..system.sandbox.stand_in import StandIn
    from ..workspace.checkouts.lent import Lent

    def lend() -> Roots:
        if not ((mounter := Mounter.of(sandbox.backend)) and top.is_dir()):
            return roots
        record = layout.read()
        layout.lending.mkdir(exist_ok=True)
        stand_in = StandIn(str(layout.tree), str(top), (), str(layout.lending))
        return roots.with_lent(Lent(stand_in.offering(_left_out(record)), mounter))

    return await in_thread("lend the ignored folders", lend)


async def provision(core: "Core", context: ToolContext) -> Provisions:
    """If it is stopped, the next turn does it again."""
    roots = context.roots
    assert roots.checkout
    assert roots.relocation
    layout, top = roots.checkout, roots.relocation.top

    def look() -> tuple[Record, list[str], _Provisioned | None]:
        lent = roots.lent.stand_in.lent() if roots.lent else []
        done = load(layout.furnished, _Provisioned) if layout.furnished.exists() else None
        return layout.read(), [os.path.relpath(each, layout.tree) for each in lent], done

    record, lent, done = await in_thread("read the checkout", look)
    command = "" if roots.lent else _set_up_command(context.turn.settings, [top, *roots.origins.values()])
    absent = [name for name in _left_out(record) if name not in lent]
    notices = []
    if (absent and done is None) or (command and not (done and done.command)):
        checkout = await core.checkouts.open(layout)
        if done is None:
            names = await included.named(checkout.git, layout, top, absent)
            done = _Provisioned(await _copy(core, layout, top, names, absent))
            await in_thread("note the set-up", lambda: save(layout.furnished, done))
        # The user approved it for the project as it is, and not for scripts that the model has changed.
        if command and context.trusted() and not await checkout.changes():
            done = _Provisioned(done.copied, command, await _run(context, command, layout.tree))
            await in_thread("note the set-up", lambda: save(layout.furnished, done))
            if done.failure:
                text = f"The checkout's set-up command failed. {done.failure}"
                cause = Cause("setup_failed", {"detail": done.failure})
                notices.append(Notice("settings_problem", text, cause))
    done = done or _Provisioned()
    missing = await trio.to_thread.run_sync(files.absent, layout.tree, absent)
    facts = notes.Facts(
        str(layout.tree), bool(roots.lent), lent, done.copied, missing, done.command or command,
        bool(done.command), done.failure,
    )  # fmt: skip
    preface, text = notes.about_checkout(facts)
    return Provisions((Piece("git", "checkout", "checkout", text, preface=preface),), tuple(notices))


def _left_out(record: Record) -> list[str]:
    return [name for name in (*record.ignored_folders, *record.missing) if not notes.is_cache(name)]


def _set_up_command(settings: Settings, folders: list[Path]) -> str:
    by_folder = {os.path.realpath(os.path.expanduser(k)): line for k, line in settings.checkout_setup.items()}
    return next((by_folder[each] for each in map(os.path.realpath, folders) if each in by_folder), "")


async def _copy(
    core: "Core", layout: CheckoutLayout, top: Path, names: list[str], absent: list[str]
) -> tuple[str, ...]:
    def choose() -> tuple[list[str], int]:
        chosen = included.without_environments(top, names)
        return chosen, sum(os.lstat(top / name).st_size for name in chosen)

    doing = f"copy what {included.FILE_NAME} names"
    chosen, size = await in_thread(doing, choose)
    if chosen:
        core.checkouts.reserve(layout, size)
        await in_thread(doing, lambda: included.copy(top, layout, chosen))
    return tuple(each for each in absent if any(f"{name}/".startswith(f"{each}/") for name in chosen))


async def _run(context: ToolContext, line: str, folder: Path) -> str | None:
    """Gives how it failed, if it did."""
    screen, terminal = Screen(), in_checkout(context.terminal or context.processes, context.roots)
    try:
        command = Command(line, folder, MAX_TIMEOUT_MS / 1000, UNATTENDED)
        status = await run_showing(terminal, command, screen, context.mask, lambda _: None)
    except ToolError as error:
        return str(error)
    outcome = "It timed out" if status is None else f"Exit code {status}"
    return None if status == 0 else f"{outcome}.\n{screen.text().rstrip()[-_MAX_OUTPUT_LENGTH:]}"
