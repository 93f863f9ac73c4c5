"""The loopback connection between a runtime and its launcher.

The launcher is given only the command's mark. That leads to a file which only this user can read, with the
port and a password for each side, so nobody else can see the command or have one run.
"""

import json
import struct
from enum import IntEnum
from hmac import compare_digest
from typing import Any, NamedTuple

import trio
from trio.abc import Stream

_HEADER = struct.Struct("!BI")
_MAX_FRAME_BYTES = 8 * 1024 * 1024


class Rendezvous(NamedTuple):
    port: int
    launcher_password: str
    runtime_password: str


class FrameKind(IntEnum):
    HELLO = 1
    """From the launcher: its password, and the terminal's environment."""
    RUN = 2
    """From the runtime: its password, and the command. It cancels by closing its side."""
    OUTPUT = 3
    ENDED = 4
    """The command's processes have all ended: its status, and an error if it never ran."""


class Link:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._received = bytearray()

    async def send(self, frame: FrameKind, payload: bytes) -> None:
        await self._stream.send_all(_HEADER.pack(frame, len(payload)) + payload)

    async def send_fields(self, frame: FrameKind, password: str = "", **fields: object) -> None:
        # The standard library's JSON keeps the stray bytes that an environment or a path may hold.
        await self.send(frame, (password + json.dumps(fields)).encode())

    async def receive(self) -> tuple[int, bytes]:
        """Raises `trio.BrokenResourceError` once the other side has gone."""
        await self._fill(_HEADER.size)
        frame, size = _HEADER.unpack_from(self._received)
        if size > _MAX_FRAME_BYTES:
            raise trio.BrokenResourceError
        end = _HEADER.size + size
        await self._fill(end)
        payload = bytes(self._received[_HEADER.size : end])
        del self._received[:end]
        return frame, payload

    async def receive_from(self, password: str) -> dict[str, Any]:
        """The fields of the first frame, if it comes from the side that has this password."""
        _, payload = await self.receive()
        if not compare_digest(payload[: len(password)], password.encode()):
            raise trio.BrokenResourceError
        fields: dict[str, Any] = json.loads(payload[len(password) :])
        return fields

    async def _fill(self, size: int) -> None:
        await trio.lowlevel.checkpoint()
        while len(self._received) < size:
            data = await self._stream.receive_some()
            if not data:
                raise trio.BrokenResourceError
            self._received += data
