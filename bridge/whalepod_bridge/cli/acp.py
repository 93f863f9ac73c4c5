"""`whalepod acp`."""

import argparse
import os
import signal
from collections.abc import AsyncIterator
from functools import partial
from typing import get_args

import trio

import whalepod
from whalepod.ports import beside
from whalepod_protocol.settings import Mode

from ..acp.agent import Agent
from ..acp.rpc import Peer
from .hosting import follow_settings, logging_to


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mode", choices=get_args(Mode), help="of new sessions (default: the saved setting)")
    parser.add_argument("--log", metavar="FILE", help="write structured logs there, one JSON object a line")
    parser.add_argument("--login", action="store_true", help="do as `whalepod login` does; editors add this")


def run(arguments: argparse.Namespace) -> None:
    if arguments.login:
        from . import login

        login.run(argparse.Namespace(forget=False))
        return
    with logging_to(arguments.log):
        trio.run(_serve, arguments, *_take_over_stdio())


def _take_over_stdio() -> tuple[int, int]:
    """Private copies of both, so that no library's `print` and no child process can touch the protocol."""
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing


async def _serve(arguments: argparse.Namespace, incoming: int, outgoing: int) -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with (
            whalepod.open_runtime(None, mode=arguments.mode, attended=True) as runtime,
            beside(partial(follow_settings, runtime)) as nursery,
        ):
            nursery.start_soon(_cancel_on_signal, signals, nursery.cancel_scope)
            peer = Peer(incoming, outgoing)
            await peer.serve(Agent(runtime, peer).handle)


async def _cancel_on_signal(signals: AsyncIterator[int], scope: trio.CancelScope) -> None:
    await anext(signals)
    scope.cancel()
