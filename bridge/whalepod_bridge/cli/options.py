"""Options that several subcommands have. Reading them loads no runtime, so the chat can draw first."""

import argparse
import os
from typing import get_args

from whalepod_protocol.settings import Effort, Mode


def add_conversation_options(parser: argparse.ArgumentParser) -> None:
    add_runtime_options(parser, mode_help="what may run unasked (default: default)")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--resume", metavar="ID", help="go on with a conversation; with --workspace, in that one"
    )
    which.add_argument(
        "-c", "--continue", dest="latest", action="store_true", help="go on with this workspace's latest"
    )
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="RULE",
        help="run this unasked: leading words ('npm test'), exact:LINE, edits, or tool:NAME; may repeat",
    )
    parser.add_argument("--model", metavar="NAME")
    parser.add_argument("--effort", choices=get_args(Effort), help="how hard the model thinks")
    parser.add_argument("--private", action="store_true", help="store nothing")
    parser.add_argument(
        "--isolated",
        action=argparse.BooleanOptionalAction,
        help="work in a checkout of its own, to be merged",
    )


def add_merge_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--commit", action="store_true", help="merge as one commit")
    parser.add_argument("--message", metavar="TEXT", help="of that commit (default: from the conversation)")
    parser.add_argument("--check", metavar="COMMAND", help="merge only if this passes on what will land")


def add_runtime_options(parser: argparse.ArgumentParser, *, mode_help: str) -> None:
    add_workspace_option(parser)
    parser.add_argument("--mode", choices=get_args(Mode), help=mode_help)
    parser.add_argument("--log", metavar="FILE", help="write structured logs there, one JSON object a line")


def add_workspace_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--workspace", action="append", metavar="DIR", type=_folder, help="may repeat (default: this folder)"
    )


def _folder(text: str) -> str:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return text
