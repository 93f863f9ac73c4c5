"""`whalepod top`."""

import argparse
import sys
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import trio
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text
from trio_websocket import ConnectionClosed, HandshakeError, WebSocketConnection, open_websocket_url

from whalepod_protocol import replies, requests
from whalepod_protocol.codec import encode, from_plain, loads
from whalepod_protocol.errors import InvalidInput, WhalepodError
from whalepod_protocol.status import ActorStatistics

from ..system.streams import is_terminal
from ..text import harmless, one_line

REFRESH_SECONDS = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "page",
        nargs="?",
        metavar="PAGE",
        help="the address that `serve` printed; if left out it is asked for, so `ps` shows no token",
    )
    parser.add_argument("--once", action="store_true", help="print one view and exit")


def run(arguments: argparse.Namespace) -> None:
    server, token = _server_and_token(arguments.page or _ask_for_address())
    try:
        trio.run(_watch, f"ws://{server}", token, arguments.once or not sys.stdout.isatty())
    except (HandshakeError, ConnectionClosed):
        raise WhalepodError(f"No bridge at {server} accepts that token, or it has stopped.") from None


def _server_and_token(address: str) -> tuple[str, str]:
    with suppress(ValueError, KeyError):
        page = urlsplit(address)
        if page.hostname in ("127.0.0.1", "localhost") and page.port:
            return page.netloc, parse_qs(page.fragment)["token"][0]
    raise InvalidInput("Give the whole address that `whalepod serve` printed: http://127.0.0.1:PORT/#token=…")


def _ask_for_address() -> str:
    if is_terminal(0):
        print("The address that `whalepod serve` printed: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip() if sys.stdin else ""


async def _watch(url: str, token: str, once: bool) -> None:
    headers = [(b"Authorization", f"Bearer {token}".encode())]
    async with open_websocket_url(url, extra_headers=headers, max_message_size=2**26) as socket:
        await socket.send_message(encode(requests.InitializeProtocol(requests.PROTOCOL_VERSION)).decode())
        if once:
            Console().print(await _view(socket))
            return
        with Live(screen=True, auto_refresh=False) as live:
            while True:
                live.update(await _view(socket), refresh=True)
                await trio.sleep(REFRESH_SECONDS)


async def _view(socket: WebSocketConnection) -> Table:
    await socket.send_message(encode(requests.GetStatistics()).decode())
    while (frame := loads(await socket.get_message()))["type"] != replies.Statistics.type:
        pass
    table = Table("Actor", "State", box=None)
    for heading in ("Mailbox", "Handled", "Restarts"):
        table.add_column(heading, justify="right")
    _add_rows(table, from_plain(frame, replies.Statistics).supervisor, 0)
    return table


def _add_rows(table: Table, actor: ActorStatistics, depth: int) -> None:
    name = actor.name[:8] if actor.kind in ("conversation", "generation", "undo") else actor.name
    label = f"{'  ' * depth}{actor.kind} {name}"
    cells = label, one_line(actor.state, 60), actor.mailbox, actor.handled, actor.restarts
    table.add_row(*(Text(harmless(str(cell))) for cell in cells))
    # Those that only wait for a slot come last, as there may be more than a screen holds.
    for child in sorted(actor.children, key=lambda child: child.state == "queued"):
        _add_rows(table, child, depth + 1)
