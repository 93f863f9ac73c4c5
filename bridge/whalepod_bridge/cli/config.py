"""`whalepod config`."""

import argparse
import json
import sys
from typing import Any

import attrs

import whalepod
from whalepod_protocol.codec import camel_case, to_plain

from .printer import YELLOW, Printer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="such as maxConcurrent; without it, all are shown"
    )
    parser.add_argument("value", nargs="?", metavar="VALUE", help="text or JSON; null restores the default")


async def run(arguments: argparse.Namespace) -> None:
    name, value = arguments.name, arguments.value
    async with whalepod.open_runtime(None, mode=None) as runtime:
        if name is not None and value is not None:
            await runtime.save_settings({name: _parse(value)})
        for problem in await runtime.reload_settings():
            Printer().line(problem, YELLOW)
        values = {
            camel_case(field.name): to_plain(getattr(runtime.settings.without_header_values(), field.name))
            for field in attrs.fields(whalepod.Settings)
        }
        if name is not None and name not in values:
            await runtime.save_settings({name: None})  # It refuses, and names the nearest setting.
    if name is None:
        print(f"In force here; saved ones are in {runtime.home / 'settings.json'}", file=sys.stderr)
        # A server's entry, or a hook's command, may hold keys.
        values |= {group: list(values[group]) for group in ("mcpServers", "hooks")}
        print("\n".join(f"{key:18}{json.dumps(each)}" for key, each in values.items()))
    else:
        print(values[name] if isinstance(values[name], str) else json.dumps(values[name]))


def _parse(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value
