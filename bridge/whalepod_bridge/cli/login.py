"""`whalepod login`."""

import argparse
import getpass
import sys

import trio

import whalepod

from ..system.streams import is_terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--forget", action="store_true", help="remove the key from the keyring")


def run(arguments: argparse.Namespace) -> None:
    print(trio.run(_keep, "" if arguments.forget else _read_key()))


def _read_key() -> str:
    key = getpass.getpass("API key: ") if is_terminal(0) else sys.stdin.readline()
    if not key.strip():
        raise whalepod.InvalidInput("No key was given. Make one at https://platform.deepseek.com/api_keys.")
    return key


async def _keep(key: str) -> str:
    async with whalepod.open_runtime(None) as runtime:
        await runtime.set_key(key)
        status, url = await runtime.key_status(), runtime.settings.base_url
    if not key:
        return f"The keyring has no key for {url} now."
    if status.source == "memory":
        raise whalepod.WhalepodError(
            "The key works, but there is no keyring to keep it in. Set DEEPSEEK_API_KEY instead."
        )
    return f"The key {status.masked} works, and is in the keyring for {url}."
