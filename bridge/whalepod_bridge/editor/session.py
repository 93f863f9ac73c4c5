"""One editor's connection, from its first message to its last."""

import functools
import math
from pathlib import Path

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection

from whalepod import Runtime
from whalepod.commands.visible import VisibleTerminal
from whalepod.workspace.binding import folders_of
from whalepod.workspace.roots import Roots
from whalepod_protocol import codec
from whalepod_protocol import editor as wire
from whalepod_protocol.errors import InvalidInput, WhalepodError

from .channel import Channel
from .ports import Documents, SecretStorage, open_terminal

_POLICY_VIOLATION = 1008


async def serve_editor(runtime: Runtime, socket: WebSocketConnection) -> None:
    """Serve one editor until it hangs up, and then give the host its own loans back."""
    host = runtime.host
    if isinstance(host.editor, Documents):
        await socket.aclose(_POLICY_VIOLATION, "An editor is already connected.")
        return
    own = host.editor, host.terminal, host.secrets, host.trusted, host.trusted_folders
    line = Channel()
    try:
        await _Session(runtime, line).run(socket)
    finally:
        line.hang_up()
        host.editor, host.terminal, host.secrets, host.trusted, host.trusted_folders = own
        runtime.internals.announce_settings()


class _Session:
    def __init__(self, runtime: Runtime, line: Channel) -> None:
        self._runtime = runtime
        self._line = line
        self._documents = Documents(line)
        self._folders: list[Path] = []
        self._openings, self._unapplied = trio.open_memory_channel[wire.WorkspaceOpened](math.inf)

    async def run(self, socket: WebSocketConnection) -> None:
        host = self._runtime.host
        host.editor = self._documents
        host.secrets = SecretStorage(self._line)
        host.terminal = VisibleTerminal(
            functools.partial(open_terminal, self._line), redact=self._runtime.internals.parts.keys.redact
        )
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._line.write_to, socket)
            nursery.start_soon(self._follow_workspace)
            try:
                while True:
                    await self._receive(codec.decode(await socket.get_message(), wire.FromEditor))
            except InvalidInput:
                await socket.aclose(_POLICY_VIOLATION, "That is not an editor's message.")
            except ConnectionClosed:
                pass
            nursery.cancel_scope.cancel()

    async def _receive(self, message: wire.FromEditor) -> None:
        match message:
            case wire.EditorAnswer():
                self._line.take(message)
            case wire.WorkspaceOpened():
                self._openings.send_nowait(message)
            case wire.SecretsChanged():
                # Keys are remembered per store, so a new one is read afresh.
                self._runtime.host.secrets = SecretStorage(self._line)
                self._runtime.internals.announce_settings()
            case wire.ResolvePath() | wire.NamePath():
                self._line.tell(await self._answer(message))
            case _:
                await self._documents.note(message)

    async def _follow_workspace(self) -> None:
        """A task of its own, so that answers are still read while the runtime moves."""
        async for opening in self._unapplied:
            self._folders = [Path(folder) for folder in opening.folders]
            await self._runtime.set_workspace(self._folders)
            # VS Code tells a window only about its own folders, while the history has chats from any.
            self._runtime.host.trusted = opening.trusted
            self._runtime.host.trusted_folders = folders_of(self._runtime.workspace)
            if not opening.trusted:
                await self._stop_programs()
            self._runtime.internals.announce_settings()
            self._line.tell(wire.EditorReady())

    async def _stop_programs(self) -> None:
        self._runtime.internals.parts.mcp.reconcile()
        for job in self._runtime.jobs():
            await self._runtime.stop_job(job.id)

    async def _answer(self, question: wire.ResolvePath | wire.NamePath) -> wire.EditorAnswer:
        runtime = self._runtime
        try:
            if question.conversation_id:
                roots = await runtime.internals.roots_of(question.conversation_id)
            else:
                roots = await trio.to_thread.run_sync(Roots.capture, runtime.workspace, runtime.home)
            text = await trio.to_thread.run_sync(self._translate, roots, question)
        except WhalepodError as error:
            return wire.EditorAnswer(question.id, error=str(error))
        return wire.EditorAnswer(question.id, text)

    def _translate(self, roots: Roots, question: wire.ResolvePath | wire.NamePath) -> str | None:
        if isinstance(question, wire.NamePath):
            return roots.shown(Path(question.path).resolve())
        return str(self._as_opened(roots.resolve(question.shown).path))

    def _as_opened(self, real: Path) -> Path:
        """Under the editor's own name for the folder, or it would open a second copy of the file."""
        for folder in self._folders:
            if real.is_relative_to(root := folder.resolve()):
                return folder / real.relative_to(root)
        return real
