"""`whalepod-bench demo`: the chat with no key, on a scratch project and store, against the simulator."""

import argparse
import json
import os
import signal
import sys
import tempfile
import webbrowser
from contextlib import suppress
from pathlib import Path

import trio

import whalepod
from whalepod.ports import beside
from whalepod_bridge.server import page
from whalepod_bridge.server.listener import open_bridge
from whalepod_protocol.settings import Choices

from ..documents import BadInput
from ..simulator import open_simulator
from ..terminal import port_number
from .features import FEATURES
from .project import write_project
from .script import OPENING, respond

BANNER = "Demo: the model is scripted. The tools are real, and work on a scratch project."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=port_number, default=0, metavar="N", help="default: a free one")
    parser.add_argument("--json", action="store_true", help="print the address as JSON, and open no browser")


def run(args: argparse.Namespace) -> int:
    if not page.is_built():
        raise BadInput(page.MISSING)
    # The scripted commands say `python`, which not every system has.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with tempfile.TemporaryDirectory(prefix="whalepod-demo-") as scratch:
        trio.run(_demo, write_project(Path(scratch) / "tides"), Path(scratch) / "home", args)
    return 0


async def _demo(project: Path, home: Path, args: argparse.Namespace) -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with (
            open_simulator(respond, keep_requests=False) as simulator,
            whalepod.open_runtime(
                project,
                home=home,
                base_url=simulator.url,
                api_key=simulator.key,
                attended=True,
                search_engine="off",
            ) as runtime,
            open_bridge(runtime, port=args.port, banner=BANNER) as address,
            beside() as nursery,
        ):
            with suppress(whalepod.WorkspaceError):  # Without Git, the rest of the demo still works.
                for feature in FEATURES:
                    chat = await runtime.new_conversation(isolated=True, choices=Choices(mode="auto-approve"))
                    await chat.send(feature.prompt)
            for prompt, mode in OPENING:
                chat = await runtime.new_conversation(choices=Choices(mode=mode))
                await chat.send(prompt)
            if args.json:
                print(json.dumps(address._asdict()), flush=True)
            else:
                print(f"{BANNER}\nWhalepod is at {address.page}\nPress Ctrl-C to stop.", flush=True)
                nursery.start_soon(
                    lambda: trio.to_thread.run_sync(webbrowser.open, address.page, abandon_on_cancel=True)
                )
            await anext(signals)
