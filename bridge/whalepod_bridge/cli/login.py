"""`whalepod login`."""

import argparse
import getpass
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import trio

import whalepod

from ..system.streams import is_terminal

if TYPE_CHECKING:
    from whalepod import aio


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--forget", action="store_true", help="remove the key from the keyring")


def run(arguments: argparse.Namespace) -> None:
    print(trio.run(_keep, "" if arguments.forget else _read_key()))


def _read_key() -> str:
    key = ""
    with suppress(EOFError):  # Ctrl-D
        key = getpass.getpass("API key: ") if is_terminal(0) else sys.stdin.readline()
    if not key.strip():
        raise whalepod.InvalidInput("No key was given. Make one at https://platform.deepseek.com/api_keys.")
    return key


async def _keep(key: str) -> str:
    async with whalepod.open_runtime(None) as runtime:
        if not key:
            await runtime.set_key("")
            return f"The keyring has no key for {runtime.settings.base_url} now."
        lasts, said = await enter_key(runtime, key)
    if not lasts:
        raise whalepod.WhalepodError(said)
    return said


async def enter_key(runtime: "whalepod.Runtime | aio.Runtime", key: str) -> tuple[bool, str]:
    """Whether it will outlast this process, and what to tell the user. A key that is refused raises."""
    await runtime.set_key(key)
    status = await runtime.key_status()
    if status.source == "memory":
        return False, "The key works, but there is no keyring to keep it in. Set DEEPSEEK_API_KEY instead."
    return True, f"The key {status.masked} works, and is in the keyring for {runtime.settings.base_url}."
