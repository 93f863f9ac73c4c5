"""The client's open files and its terminal, behind the host's ports."""

import os
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import trio

from whalepod import ToolError
from whalepod.commands.visible import VisibleTerminal
from whalepod.host import Buffer, Command, Editor

from .rpc import Peer, RpcError
from .session import AcpSession

MAX_COMPARED_BYTES = 4 * 2**20
MAX_TERMINAL_BYTES = 2**20
_FILE_SECONDS = 5
_TERMINAL_SECONDS = 30
_REMEMBERED_VERSIONS = 4096


class AcpDocuments(Editor):
    """The protocol does not say whether a file has unsaved changes, so its text is compared with the disk."""

    def __init__(self, peer: Peer, sessions: Mapping[str, AcpSession]) -> None:
        self._peer, self._sessions = peer, sessions
        self._saved: deque[int] = deque(maxlen=_REMEMBERED_VERSIONS)

    async def buffer(self, path: Path) -> Buffer | None:
        holders = (each for each in self._sessions.values() if each.is_working_on(path))
        if not (session := next(holders, None)):
            return None
        if (saved := await trio.to_thread.run_sync(_version_on_disk, path)) is None:
            return None
        # An editor takes a moment to see our write. Until then it holds an older version, not unsaved text.
        self._saved.append(saved)
        with trio.move_on_after(_FILE_SECONDS) as wait, suppress(RpcError):
            match await self._peer.ask("fs/read_text_file", {"sessionId": session.id, "path": str(path)}):
                case {"content": str(text)} if _version(path, text) not in self._saved:
                    return Buffer(text)
        # An editor that is silent may well hold unsaved text, which a write would lose.
        return Buffer(dirty=True) if wait.cancelled_caught else None


def _version_on_disk(path: Path) -> int | None:
    """None where the editor's text could differ for another reason, such as its guess at an encoding."""
    with suppress(OSError, UnicodeDecodeError):
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_COMPARED_BYTES:
            text = path.read_bytes().decode()
            return None if "\0" in text else _version(path, text)
    return None


def _version(path: Path, text: str) -> int:
    """Blind to what editors change as they load a file: its BOM, its line ends and its last newline."""
    return hash((path, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")))


class AcpTerminal:
    can_enclose = True

    def __init__(self, peer: Peer, sessions: Mapping[str, AcpSession], redact: Callable[[str], str]) -> None:
        self._peer, self._sessions, self._redact = peer, sessions, redact

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        for session in self._sessions.values():
            if session.owns(command):
                open_terminal = partial(self._open, session, command.line)
                return await VisibleTerminal(open_terminal, redact=self._redact).run(command, on_output)
        raise ToolError("The command has not run: the editor has closed this session.")

    @asynccontextmanager
    async def _open(
        self, session: AcpSession, line: str, argv: list[str], cwd: Path, title: str
    ) -> AsyncIterator[None]:
        request = {
            "sessionId": session.id,
            "command": argv[0],
            "args": argv[1:],
            "cwd": str(cwd),
            "outputByteLimit": MAX_TERMINAL_BYTES,
        }
        response = None
        with trio.move_on_after(_TERMINAL_SECONDS):
            try:
                response = await self._peer.ask("terminal/create", request)
            except RpcError as error:
                raise ToolError(f"The command has not run. {error}") from None
        if not (isinstance(response, dict) and isinstance(terminal_id := response.get("terminalId"), str)):
            raise ToolError("The command has not run: the editor made no terminal.")
        try:
            session.show_terminal(line, terminal_id)
            yield
        finally:
            self._peer.tell("terminal/release", {"sessionId": session.id, "terminalId": terminal_id})
