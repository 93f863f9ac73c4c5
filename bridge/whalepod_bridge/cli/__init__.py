"""The `whalepod` command. A subcommand is a module with `add_arguments` and `run`, imported if used.

`run` may be async. It gives the exit status, or nothing for success.
"""

import argparse
import gc
import os
import sys
from collections.abc import Container
from importlib import import_module
from inspect import iscoroutinefunction
from types import ModuleType
from typing import Any, NoReturn

from whalepod_protocol.errors import InvalidInput, NotFound, WhalepodError

from ..system.limits import raise_open_file_limit
from ..system.streams import is_terminal, prepare_output

_COMMANDS = {
    "chat": "chat in this terminal",
    "run": "run one prompt",
    "merge": "merge an isolated conversation, or show, update, undo or discard its work",
    "serve": "serve the chat page and the websocket bridge",
    "acp": "be an editor's agent, over the Agent Client Protocol",
    "history": "list, show, export, delete or restore conversations",
    "rules": "list or revoke what is always allowed",
    "config": "show or change settings",
    "login": "test an API key and keep it in the keyring",
    "doctor": "check the key, the endpoint, tools, search and storage",
    "import": "import history and settings from the extension that Whalepod replaces",
    "top": "watch the actors of a running bridge",
    "completion": "print a script that completes this command in a shell",
}


def _load(name: str) -> ModuleType:
    """Imports make no garbage and live for ever, so the collector need never look at what they made."""
    gc.disable()
    module = import_module(f".{name}", __name__)
    gc.freeze()
    gc.enable()
    gc.set_threshold(10_000)  # Most of what a round makes is gone by then, and is never looked at.
    return module


def _run(arguments: argparse.Namespace) -> Any:
    if not iscoroutinefunction(arguments.run):
        return arguments.run(arguments)
    import trio  # Not for `--help`, nor before the chat has drawn its prompt.

    return trio.run(arguments.run, arguments)


def make_parser(loaded: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="whalepod",
        description="A DeepSeek coding agent.",
        epilog='Without a command, as in `whalepod "Fix the test"`, it is `chat`, or `run` in a pipe.',
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in loaded:
            module = _load("importing" if name == "import" else name)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    parser.set_defaults(run=_show_version)
    return parser


def _show_version(_: argparse.Namespace) -> None:
    from importlib.metadata import version

    print("whalepod", version("whalepod"))


def _with_command(words: list[str]) -> list[str]:
    at_terminal = is_terminal(0) and is_terminal(1)
    if not words:
        return ["chat" if at_terminal else "--help"]
    if words[0] in (*_COMMANDS, "-h", "--help", "--version"):
        return words
    from difflib import get_close_matches

    # A slip of the finger must not become a prompt that costs money.
    if meant := get_close_matches(words[0], [*_COMMANDS, "help", "version"], 1, 0.8):
        name = meant[0] if meant[0] in _COMMANDS else f"--{meant[0]}"
        raise InvalidInput(f"Did you mean `whalepod {name}`? To send that as a prompt, put `chat` before it.")
    return ["chat" if at_terminal else "run", *words]


def main() -> NoReturn:
    prepare_output()
    raise_open_file_limit()
    try:
        words = _with_command(sys.argv[1:])
        sys.exit(_run(make_parser(words[:1]).parse_args(words)))
    except WhalepodError as error:
        print(f"whalepod: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput | NotFound) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would otherwise complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
