"""`whalepod serve`."""

import argparse
import json
import os
import signal
import sys
import webbrowser
from functools import partial

import trio

from whalepod import Host, open_runtime
from whalepod.ports import beside

from ..server import page
from ..server.listener import Address, open_bridge
from ..server.usual_port import open_bridge_on_usual_port
from .hosting import follow_settings, logging_to
from .options import add_runtime_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_runtime_options(parser, mode_help="what may run unasked (default: the saved setting)")
    parser.add_argument("--max-concurrent", type=int, metavar="N", help="generations at once, 1 to 16")
    parser.add_argument(
        "--port", type=int, metavar="N", help="0 for a free one (default: the same as last time)"
    )
    parser.add_argument("--json", action="store_true", help="print the address as JSON, and open no browser")
    parser.add_argument("--exit-with-stdin", action="store_true", help="exit when standard input closes")
    parser.add_argument("--editor", action="store_true", help="serve an editor's extension, not the page")


async def run(arguments: argparse.Namespace) -> None:
    with logging_to(arguments.log), trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with (
            open_runtime(
                arguments.workspace or (None if arguments.editor else "."),
                mode=arguments.mode,
                max_concurrent=arguments.max_concurrent,
                attended=True,
                host=Host(trusted=not arguments.editor),
            ) as runtime,
            (
                open_bridge_on_usual_port(runtime)
                if arguments.port is None and not arguments.editor
                else open_bridge(runtime, port=arguments.port or 0, editor=arguments.editor)
            ) as address,
            beside(partial(follow_settings, runtime)) as nursery,
        ):
            _announce(address, arguments)
            if not arguments.json and page.is_built():
                nursery.start_soon(
                    lambda: trio.to_thread.run_sync(webbrowser.open, address.page, abandon_on_cancel=True)
                )
            if arguments.exit_with_stdin or arguments.editor:
                nursery.start_soon(_cancel_when_stdin_closes, nursery.cancel_scope)
            await anext(signals)
            # While the clients are still connected, so that each turn's outcome reaches them.
            await runtime.shut_down()


def _announce(address: Address, arguments: argparse.Namespace) -> None:
    if arguments.json:
        # In one write: a parent may close the pipe as soon as it has the object.
        print(json.dumps({**address._asdict(), "pid": os.getpid()}) + "\n", end="", flush=True)
    if not arguments.editor and not page.is_built():
        print(f"whalepod: {page.MISSING} The websocket works without it.", file=sys.stderr)
    if not arguments.json:
        print(f"Whalepod is at {address.page}\nPress Ctrl-C to stop.", flush=True)


async def _cancel_when_stdin_closes(scope: trio.CancelScope) -> None:
    while await trio.to_thread.run_sync(os.read, 0, 4096, abandon_on_cancel=True):
        pass
    scope.cancel()
