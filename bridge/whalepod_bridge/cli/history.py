"""`whalepod history`."""

import argparse
import sys
from datetime import datetime

import whalepod
from whalepod_protocol.history import TRASH_DAYS, Summary

from ..text import counted, one_line
from .ids import how_to_restore, stored_chat, trashed_id
from .printer import DIM, YELLOW, Printer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="list", query=[], limit=30)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="newest first (the default)")
    listing.add_argument("query", nargs="*", metavar="WORD", help="only those that have all of these")
    listing.add_argument("--limit", type=int, default=30, metavar="N", help="0 for all (default: 30)")
    actions.add_parser("show", help="as Markdown").add_argument("id", metavar="ID")
    export = actions.add_parser("export", help="whole, to standard output")
    export.add_argument("id", metavar="ID")
    export.add_argument("--format", choices=("markdown", "json"), default="json")
    actions.add_parser("delete", help="move it to the trash").add_argument("id", metavar="ID")
    actions.add_parser(
        "trash", help=f"what was deleted, or dropped by a retry, in the last {TRASH_DAYS} days"
    )
    actions.add_parser("restore", help="take it back from the trash").add_argument("id", metavar="ID")
    erase = actions.add_parser("erase", help="delete it from the trash for good, with its undo data")
    which = erase.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?")
    which.add_argument("--all", action="store_true", help="empty the trash")


async def run(arguments: argparse.Namespace) -> None:
    printer = Printer()
    async with whalepod.open_runtime(None) as runtime:
        match arguments.action:
            case "export":
                _, content = await (await stored_chat(runtime, arguments.id)).export(arguments.format)
                sys.stdout.buffer.write(content.encode(errors="replace"))
            case "show":
                _, content = await (await stored_chat(runtime, arguments.id)).export()
                printer.write(content, answer=True)
            case "delete":
                chat = await stored_chat(runtime, arguments.id)
                await chat.delete()
                printer.line(f"It stays in the trash for {TRASH_DAYS} days. {how_to_restore(chat.id)}", DIM)
            case "trash":
                for entry in (entries := await runtime.trash()):
                    why = "retried" if entry.rewound_from else "deleted"
                    printer.write(_row(entry.conversation, entry.trashed_at, why), answer=True)
                if not entries:
                    printer.line("The trash is empty.", YELLOW)
            case "restore":
                chat = await runtime.restore(await trashed_id(runtime, arguments.id))
                printer.line(f"Restored. To go on: whalepod --resume {chat.id}", DIM)
            case "erase" if arguments.all:
                entries = await runtime.trash()
                await runtime.empty_trash()
                printer.line(f"Erased {counted(len(entries), 'conversation')} for good.", DIM)
            case "erase":
                await runtime.erase(await trashed_id(runtime, arguments.id))
                printer.line("Erased it for good.", DIM)
            case _:
                summaries, problems = await runtime.history(" ".join(arguments.query))
                for each in summaries[: arguments.limit or None]:
                    printer.write(_row(each, each.updated_at), answer=True)
                    if each.excerpt:
                        printer.line(f"    {one_line(each.excerpt, 150)}", DIM)
                for problem in problems if summaries or problems else ["No conversations."]:
                    printer.line(problem, YELLOW)


def _row(summary: Summary, at: int, *columns: str) -> str:
    when = datetime.fromtimestamp(at / 1000).strftime("%Y-%m-%d %H:%M")
    where, title = one_line(summary.workspace_name, 16), one_line(summary.title, 60)
    return "  ".join([summary.id, when, *columns, f"{where:16}", title]) + "\n"
