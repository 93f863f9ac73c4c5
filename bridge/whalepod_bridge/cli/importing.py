"""`whalepod import`."""

import argparse
from pathlib import Path

import whalepod

from ..text import counted
from .printer import YELLOW, Printer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        type=Path,
        default=Path("~/.yrs-dpsk-copilot"),
        metavar="DIR",
        help="only read (default: %(default)s)",
    )


async def run(arguments: argparse.Namespace) -> None:
    source = arguments.source.expanduser()
    if not source.is_dir():
        raise whalepod.InvalidInput(f"There is nothing to import: {source} is not a folder.")
    async with whalepod.open_runtime(None) as runtime:
        count, problems = await runtime.import_history(source)
    for problem in problems:
        Printer().line(problem, YELLOW)
    print(f"Imported {counted(count, 'conversation')}.")
