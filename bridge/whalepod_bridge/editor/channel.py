"""The sending half of an editor's socket, and the questions that wait for an answer."""

import contextlib
import math

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection

from whalepod_protocol import codec
from whalepod_protocol import editor as wire
from whalepod_protocol.errors import WhalepodError

_Request = wire.GetUnsavedText | wire.GetDiagnostics | wire.GetSecret | wire.SetSecret | wire.OpenTerminal


class EditorError(WhalepodError):
    """The editor refused, did not answer in time, or has gone."""

    code = "editor"


class Channel:
    def __init__(self) -> None:
        self._outbox, self._unsent = trio.open_memory_channel[wire.ToEditor](math.inf)
        self._waiting: dict[str, trio.MemorySendChannel[wire.EditorAnswer]] = {}

    def tell(self, message: wire.ToEditor) -> None:
        with contextlib.suppress(trio.ClosedResourceError):
            self._outbox.send_nowait(message)

    async def ask(self, question: _Request, seconds: float) -> str | None:
        self._waiting[question.id], answers = trio.open_memory_channel[wire.EditorAnswer](1)
        try:
            self._outbox.send_nowait(question)
            with trio.fail_after(seconds):
                answer = await answers.receive()
        except (trio.ClosedResourceError, trio.EndOfChannel):
            raise EditorError("The editor has disconnected.") from None
        except trio.TooSlowError:
            raise EditorError(f"The editor did not answer within {seconds:g} s.") from None
        finally:
            self._waiting.pop(question.id, None)
        if answer.error:
            raise EditorError(answer.error)
        return answer.text

    def take(self, answer: wire.EditorAnswer) -> None:
        if asker := self._waiting.pop(answer.id, None):
            asker.send_nowait(answer)

    async def write_to(self, socket: WebSocketConnection) -> None:
        """The only writer, so that cancelling an asker can never leave half a frame."""
        with contextlib.suppress(ConnectionClosed):
            async for message in self._unsent:
                await socket.send_message(codec.encode(message).decode())

    def hang_up(self) -> None:
        self._outbox.close()
        for asker in self._waiting.values():
            asker.close()
