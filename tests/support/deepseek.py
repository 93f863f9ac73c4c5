"""A model client on its own, and servers that answer it with exact bytes."""

import contextlib
import itertools
import json
from pathlib import Path

import trio

from whalepod.host import Host
from whalepod.models.client import Deadlines, DeepSeek
from whalepod.models.costs import usage_of
from whalepod.models.keys import Keys
from whalepod.models.reply import ReplyReader
from whalepod.net.endpoint import Endpoint
from whalepod.storage.attachments import Attachments
from whalepod_actors.ports.model import ModelRequest
from whalepod_actors.ports.tools import ToolSpec
from whalepod_protocol.settings import Settings
from whalepod_protocol.transcript import Entry

KEY = "sk-0123456789abcdef0123456789abcdef"
READ_FILE = ToolSpec("read_file", "Read.", {"type": "object", "properties": {"path": {"type": "string"}}})
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360606060000000050001a5f645400000000049454e44ae426082"
)
STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


class Heard:
    def __init__(self):
        self.pieces, self.calls, self.waits = [], [], 0

    def text(self, kind, piece):
        self.pieces.append((kind, piece))

    def call_ready(self, call):
        self.calls.append(call)

    def waiting(self):
        self.waits += 1

    def all(self, kind="content"):
        return "".join(piece for each, piece in self.pieces if each == kind)


class Vault:
    """An editor's secret storage."""

    def __init__(self):
        self.keys = {}

    async def get(self, origin):
        return self.keys.get(origin)

    async def set(self, origin, key):
        self.keys[origin] = key


def request(*entries, model="deepseek-flash", effort="high", tools=(READ_FILE,), json=False):
    return ModelRequest(model, effort, "Be brief.", entries or [Entry("user", "Hi")], tools, 8192, json)


@contextlib.asynccontextmanager
async def client(url, key=KEY, *, attachments=None, models=None, **deadlines):
    settings = Settings(base_url=url, models=models or {})
    keys = Keys(Host(secrets=Vault()), key, Endpoint.parse(url))
    attachments = attachments or Attachments(Path("no-home-needed"))
    model = DeepSeek(lambda: settings, keys, attachments, deadlines=Deadlines(**deadlines))
    async with contextlib.aclosing(model):
        yield model


def event(finish=None, **delta):
    return b"data: %s\n\n" % json.dumps({"choices": [{"delta": delta, "finish_reason": finish}]}).encode()


def cut(data, positions):
    edges = sorted({0, len(data), *(position for position in positions if position < len(data))})
    return [data[start:end] for start, end in itertools.pairwise(edges)]


def read(pieces, heard=None):
    """A reply, from the pieces of its body."""
    heard = heard or Heard()
    reader = ReplyReader(Endpoint.parse("https://api.deepseek.com"), heard)
    for piece in pieces:
        reader.feed(piece)
    reader.end()
    return heard, reader.reply(usage_of(reader.reported_usage, None, 0))


def chunks(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def streamed(*events):
    return STREAM_HEAD + chunks(*events, b"data: [DONE]\n\n", b"")


def answer(status, body=b"", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    return f"HTTP/1.1 {status} X\r\n{''.join(lines)}Content-Length: {len(body)}\r\n\r\n".encode() + body


HELLO = streamed(event(content="Hello"), event("stop"))


class RawServer:
    """Answers are bytes, or `async def (stream)`, after which it hangs up. The last one repeats."""

    def __init__(self, answers, tls):
        self.heads, self.bodies, self.connections, self.open = [], [], 0, 0
        self._answers, self._tls = list(answers), tls

    async def handle(self, stream):
        self.connections += 1
        self.open += 1
        if self._tls:
            stream = trio.SSLStream(stream, self._tls, server_side=True, https_compatible=True)
        try:
            with contextlib.suppress(trio.BrokenResourceError, EOFError):
                while True:
                    await self._receive(stream)
                    reply = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
                    if callable(reply):
                        return await reply(stream)
                    await stream.send_all(reply)
        finally:
            self.open -= 1
            await trio.aclose_forcefully(stream)

    async def _receive(self, stream):
        async def more():
            if not (data := await stream.receive_some()):
                raise EOFError
            return data

        data = b""
        while b"\r\n\r\n" not in data:
            data += await more()
        head, _, body = data.partition(b"\r\n\r\n")
        while len(body) < int(head.lower().partition(b"content-length:")[2].split(b"\r")[0] or 0):
            body += await more()
        self.heads.append(head.decode())
        self.bodies.append(body)


@contextlib.asynccontextmanager
async def raw_server(*answers, tls=None):
    server = RawServer(answers, tls)
    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    server.port = listeners[0].socket.getsockname()[1]
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, server.handle, listeners)
        yield server
        nursery.cancel_scope.cancel()


async def until(condition):
    with trio.fail_after(30):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.005)
