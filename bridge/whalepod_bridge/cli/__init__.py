"""The `whalepod` command. A subcommand is a module with `add_arguments` and `run`, imported if used.

`run` may be async. It gives the exit status, or nothing for success.
"""

import argparse
import gc
import os
import sys
from importlib import import_module
from inspect import iscoroutinefunction
from types import ModuleType
from typing import Any, NoReturn

from whalepod_protocol.errors import InvalidInput, NotFound, WhalepodError

from ..system.limits import raise_open_file_limit

_COMMANDS = {
    "chat": ("chat", "chat in this terminal"),
    "run": ("run", "run one prompt"),
    "serve": ("serve", "serve the chat page and the websocket bridge"),
    "acp": ("acp", "be an editor's agent, over the Agent Client Protocol"),
    "history": ("history", "list, show, export, delete or restore conversations"),
    "rules": ("rules", "list or revoke what is always allowed"),
    "config": ("config", "show or change settings"),
    "login": ("login", "test an API key and keep it in the keyring"),
    "doctor": ("doctor", "check the key, the endpoint, tools, search and storage"),
    "import": ("importing", "import history and settings from the extension that Whalepod replaces"),
    "top": ("top", "watch the actors of a running bridge"),
}


def _load(name: str) -> ModuleType:
    """Imports make no garbage and live for ever, so the collector need never look at what they made."""
    gc.disable()
    module = import_module(f".{name}", __name__)
    gc.freeze()
    gc.enable()
    return module


def _run(arguments: argparse.Namespace) -> Any:
    import trio  # Not for `--help`.

    return (
        trio.run(arguments.run, arguments) if iscoroutinefunction(arguments.run) else arguments.run(arguments)
    )


def main() -> NoReturn:
    parser = argparse.ArgumentParser(prog="whalepod", description="A DeepSeek coding agent.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    words = sys.argv[1:] or ["chat" if sys.stdin.isatty() else "--help"]
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[0] == name:
            module = _load(module_name)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    # What a model writes must not crash a terminal or a pipe that is not UTF-8.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    raise_open_file_limit()
    try:
        sys.exit(_run(arguments))
    except WhalepodError as error:
        print(f"whalepod: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput | NotFound) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would otherwise complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
