"""Builds a runtime, and takes it down."""

import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import trio

from whalepod_actors.kit import beside
from whalepod_actors.ports.model import Model
from whalepod_actors.ports.store import Store
from whalepod_actors.ports.tools import Tool
from whalepod_protocol.errors import InvalidInput, WhalepodError
from whalepod_protocol.settings import Effort, Mode

from ..host import Editor, Host, Secrets, Terminal
from ..storage.settings import SettingsFile
from ..system.disk import in_thread, make_folder
from ..system.logs import EventLog, log
from .approvals import Approvals, Approver
from .arguments import check_arguments, expect
from .configuration import Configuration
from .core import Core
from .hooks import Hooks
from .host_tools import check_names
from .rules import passed_rules
from .runtime import Folders, Runtime, bind_folders
from .setups import Setup, Setups
from .system_prompt import INSTRUCTIONS

_CLOSE_SECONDS = 10


def default_home() -> Path:
    given = os.environ.get("WHALEPOD_HOME")
    return Path(given) if given else Path.home() / ".yrs-dpsk-copilot" / "whalepod"


@asynccontextmanager
async def open_runtime(
    workspace: Folders = ".",
    *,
    mode: Mode | None = "default",
    home: str | Path | None = None,
    api_key: str | None = None,
    base_url: str | None = None,
    model: str | None = None,
    effort: Effort | None = None,
    max_concurrent: int | None = None,
    approve: Approver | None = None,
    attended: bool = False,
    allow: Collection[str] = (),
    instructions: str = INSTRUCTIONS,
    builtin_tools: Collection[str] | None = None,
    tools: Sequence[Tool] = (),
    hooks: Hooks | None = None,
    client: Model | None = None,
    store: Store | None = None,
    host: Host | None = None,
    **settings: Any,
) -> AsyncIterator[Runtime]:
    """Open a runtime. Leaving it, however that happens, stores running turns as interrupted, and leaves
    no task or process behind.

    Args:
        workspace: One folder, several, or None for no file or command tools.
        mode: None takes the saved setting.
        home: Where settings and history live; by default `WHALEPOD_HOME` or `~/.yrs-dpsk-copilot/whalepod`.
        api_key: For the base URL in force now; by default `DEEPSEEK_API_KEY` or the keyring's.
        base_url: By default `DEEPSEEK_BASE_URL` or the saved setting.
        max_concurrent: How many turns run at once, over all conversations and workspaces.
        approve: Decides approvals. Without it they are rejected, unless `attended` is set.
        attended: Approvals wait until they are answered through `Turn.approve` or `Turn.reject`.
        allow: Rules for this runtime alone, such as "npm test" or "edits". Where no one can be asked, saved
            rules do not apply, and these do.
        instructions: The system prompt.
        builtin_tools: The names of those to offer; by default all. With it, saved MCP servers are left out.
        tools: The host's own, made by `tool`.
        hooks: The host's functions around each call, and at a turn's end. The user's commands run too.
        client: Stands in for the DeepSeek client.
        store: Stands in for the files under `home`.
        host: An editor, a terminal and a secret store.
        **settings: Any other field of `Settings`. What is given here is not saved.
    """
    arguments = dict(locals())
    check_options(**arguments.pop("settings"), **arguments)
    if not trio.lowlevel.in_trio_task():
        raise InvalidInput(
            "`whalepod.open_runtime` needs trio. Under asyncio, use `whalepod.aio.open_runtime`."
        )
    allowed = passed_rules(allow, tools)
    folder = await in_thread("make Whalepod's folder", lambda: _make_home(home))
    file = SettingsFile(folder)
    configuration = Configuration(file, await file.load())
    given = {
        # A host that picks its tools must not get those that the user has set up for other work.
        "mcp_servers": None if builtin_tools is None else {},
        **settings,
        "mode": mode,
        "model": model,
        "effort": effort,
        "max_concurrent": max_concurrent,
        "base_url": base_url or os.environ.get("DEEPSEEK_BASE_URL") or None,
    }
    configuration.override({name: value for name, value in given.items() if value is not None})
    binding = await bind_folders(workspace)

    failure: BaseException | None = None
    # The host's cancellation must not reach the adapters before the actors have finished with them.
    async with _shielded_nursery() as background:
        core = Core(
            folder,
            host or Host(),
            configuration,
            binding,
            background,
            api_key=api_key,
            model=client,
            store=store,
            hooks=hooks,
            setups=Setups(Setup(instructions, builtin_tools, tools)),
            attended=attended or approve is not None,
            resumes_queues=attended,
            allowed=allowed,
        )
        try:
            async with _running(core, approve, background):
                yield Runtime(core)
        except BaseException as error:
            failure = error
    # Raised out here, so that the host gets its own exception back and not a group.
    if failure is not None:
        raise failure


def check_options(*args: Any, **options: Any) -> None:
    """Refuse what is wrong with the arguments of `open_runtime`, before anything is made."""
    check_arguments(inspect.signature(open_runtime), *args, **options)
    check_names(options.get("tools") or (), options.get("builtin_tools"))
    if host := options.get("host"):
        expect("host.editor", host.editor, Editor)
        expect("host.terminal", host.terminal, Terminal | None)
        expect("host.secrets", host.secrets, Secrets | None)
        expect("host.trusted", host.trusted, bool)


def _make_home(given: str | Path | None) -> Path:
    path = Path(given or default_home()).expanduser().resolve()
    make_folder(path)
    return path


@asynccontextmanager
async def _shielded_nursery() -> AsyncIterator[trio.Nursery]:
    async def hold(task_status: trio.TaskStatus[trio.Nursery]) -> None:
        async with trio.open_nursery() as nursery:
            nursery.cancel_scope.shield = True
            task_status.started(nursery)
            await trio.sleep_forever()

    try:
        async with beside() as parent:
            # A cancelled `start` waits for its task to end, which this one never would.
            with trio.CancelScope(shield=True):
                nursery: trio.Nursery = await parent.start(hold)
            try:
                yield nursery
            finally:
                nursery.cancel_scope.cancel()
    except Exception as error:
        raise WhalepodError(f"The runtime crashed: {error!r}") from error


@asynccontextmanager
async def _running(core: Core, approve: Approver | None, background: trio.Nursery) -> AsyncIterator[None]:
    with ExitStack() as stack:
        stack.enter_context(core.events.listening(core.hear))
        stack.enter_context(core.events.listening(EventLog().hear))
        if approve is not None:
            stack.enter_context(core.events.listening(Approvals(core.supervisor, approve, background).hear))
        background.start_soon(core.supervise)
        background.start_soon(_chore, core.processes.end_orphans)
        background.start_soon(_chore, core.recover)
        background.start_soon(_chore, core.trash.keep_sweeping)
        try:
            # Ahead of the host, which must not find its workspace half merged.
            await _chore(core.checkouts.recover)
            yield
        finally:
            with trio.CancelScope(shield=True):
                await core.shut_down()
                core.turns.close()
                with trio.move_on_after(_CLOSE_SECONDS):
                    await core.trash.swept.wait()
                with trio.move_on_after(_CLOSE_SECONDS):
                    await core.aclose()


async def _chore(work: Callable[[], Awaitable[object]]) -> None:
    try:
        await work()
    except Exception:
        log.exception("could not tidy up after an earlier run")
