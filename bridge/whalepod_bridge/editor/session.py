"""One editor's connection, from its first message to its last."""

import math
from functools import partial
from pathlib import Path

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection

from whalepod import Runtime
from whalepod.commands.visible import VisibleTerminal
from whalepod.ports import Roots, beside, folders_of
from whalepod_protocol import codec
from whalepod_protocol import editor as wire
from whalepod_protocol.errors import InvalidInput, WhalepodError

from .channel import Channel
from .ports import Documents, SecretStorage, open_terminal

_POLICY_VIOLATION = 1008


async def serve_editor(runtime: Runtime, socket: WebSocketConnection) -> None:
    """Serve one editor until it hangs up, and then give the host its own ports back."""
    host = runtime.host
    if isinstance(host.editor, Documents):
        await socket.aclose(_POLICY_VIOLATION, "An editor is already connected.")
        return
    own = host.editor, host.terminal, host.secrets, host.trusted, host.trusted_folders
    channel = Channel()
    try:
        await _EditorSession(runtime, channel).run(socket)
    finally:
        channel.hang_up()
        host.editor, host.terminal, host.secrets, host.trusted, host.trusted_folders = own
        runtime.host_changed()


class _EditorSession:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self._runtime = runtime
        self._channel = channel
        self._documents = Documents(channel)
        self._folders: list[Path] = []
        self._openings, self._unapplied = trio.open_memory_channel[wire.WorkspaceOpened](math.inf)

    async def run(self, socket: WebSocketConnection) -> None:
        host = self._runtime.host
        host.editor = self._documents
        host.secrets = SecretStorage(self._channel)
        host.terminal = VisibleTerminal(partial(open_terminal, self._channel), redact=self._runtime.redact)
        async with beside(partial(self._channel.write_to, socket), self._follow_workspace):
            try:
                while True:
                    await self._receive(codec.decode(await socket.get_message(), wire.FromEditor))
            except InvalidInput:
                await socket.aclose(_POLICY_VIOLATION, "That is not an editor's message.")
            except ConnectionClosed:
                pass

    async def _receive(self, message: wire.FromEditor) -> None:
        match message:
            case wire.EditorAnswer():
                self._channel.take(message)
            case wire.WorkspaceOpened():
                self._openings.send_nowait(message)
            case wire.SecretsChanged():
                # Keys are remembered per store, so a new one is read afresh.
                self._runtime.host.secrets = SecretStorage(self._channel)
                self._runtime.host_changed()
            case wire.ResolvePath() | wire.NamePath():
                self._channel.tell(await self._answer(message))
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
            self._runtime.host_changed()
            if not opening.trusted:
                for job in self._runtime.jobs():
                    await self._runtime.stop_job(job.id)
            self._channel.tell(wire.EditorReady())

    async def _answer(self, question: wire.ResolvePath | wire.NamePath) -> wire.EditorAnswer:
        runtime = self._runtime
        try:
            owner = runtime.chat(question.conversation_id) if question.conversation_id else runtime
            roots = await owner.roots()
            text = await trio.to_thread.run_sync(self._translate, roots, question)
        except WhalepodError as error:
            return wire.EditorAnswer(question.id, error=str(error))
        return wire.EditorAnswer(question.id, text)

    def _translate(self, roots: Roots, question: wire.ResolvePath | wire.NamePath) -> str | None:
        if isinstance(question, wire.NamePath):
            return roots.shown(roots.own_version(Path(question.path).resolve()))
        return str(self._as_opened(roots.resolve(question.shown).path))

    def _as_opened(self, real: Path) -> Path:
        """Under the editor's own name for the folder, or it would open a second copy of the file."""
        for folder in self._folders:
            if real.is_relative_to(root := folder.resolve()):
                return folder / real.relative_to(root)
        return real
