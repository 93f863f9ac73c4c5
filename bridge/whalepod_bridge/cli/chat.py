"""`whalepod chat`. It draws its prompt first, and loads the runtime while the user types."""

import argparse
import asyncio
import signal
from contextlib import suppress
from importlib import import_module

from whalepod_protocol.errors import InvalidInput, first_cause

from ..system.streams import is_dumb, is_terminal
from ..terminal.frame import Frame, Submission
from ..terminal.screen import ChatScreen, DumbScreen
from .options import add_conversation_options

_GREETING = "Whalepod · /help lists commands and keys · /new opens another chat"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="*", metavar="PROMPT", help="sent at once")
    add_conversation_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if not (is_terminal(0) and is_terminal(1)):
        raise InvalidInput("A chat needs a terminal. For a pipe, use `whalepod run`.")
    try:
        asyncio.run(_chat(arguments))
    except ExceptionGroup as group:
        raise first_cause(group) from None


async def _chat(arguments: argparse.Namespace) -> None:
    screen = DumbScreen() if is_dumb() else ChatScreen()
    screen.show([_GREETING], Frame())
    if prompt := " ".join(arguments.prompt).strip():
        screen.entries.put_nowait(Submission(prompt))
    drawing = asyncio.create_task(screen.run())
    conversing = asyncio.create_task(_converse(screen, arguments))
    drawing.add_done_callback(lambda _: conversing.cancel())
    loop = asyncio.get_running_loop()
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP"):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(drawing.cancel))
    try:
        with suppress(asyncio.CancelledError):
            await conversing
    finally:
        drawing.cancel()
        # The terminal may be gone.
        with suppress(asyncio.CancelledError, EOFError, OSError):
            await drawing
        with suppress(OSError):
            screen.print_rest()


async def _converse(screen: ChatScreen, arguments: argparse.Namespace) -> None:
    await screen.first_drawn.wait()
    interpreter = await asyncio.to_thread(import_module, "..terminal.interpreter", __package__)
    await interpreter.converse(screen, arguments)
