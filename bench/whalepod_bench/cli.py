"""The `whalepod-bench` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from whalepod_protocol.errors import InvalidInput

from .documents import BadInput

# Each module has `add_arguments(parser)` and `run(args)`. Only the chosen one is imported.
_COMMANDS = {
    "load": ("load.command", "run many conversations at once, and check and measure the runtime"),
    "diff": ("load.diff", "set two load reports side by side"),
    "simulate": ("simulate", "serve a scripted DeepSeek API on loopback"),
    "demo": ("demo", "open the chat on a scratch project, with a scripted model"),
    "compare": ("compare", "run four workloads on Whalepod and on other agent runtimes"),
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="whalepod-bench", description="Simulate, load and compare.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv and argv[0] == name:
            module = importlib.import_module(f"{__package__}.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run, argv=list(argv))
    args = parser.parse_args(argv)
    try:
        return int(args.run(args) or 0)
    except (BadInput, InvalidInput, OSError) as error:
        print(f"whalepod-bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
