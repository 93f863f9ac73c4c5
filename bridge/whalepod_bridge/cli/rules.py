"""`whalepod rules`."""

import argparse

import whalepod

from .ids import stored_chat
from .options import add_workspace_option
from .printer import YELLOW, Printer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "revoke"), default="list")
    parser.add_argument("ids", nargs="*", metavar="RULE", help="to revoke: ids from the list")
    whose = parser.add_mutually_exclusive_group()
    add_workspace_option(whose)
    whose.add_argument("--conversation", metavar="ID", help="that one's rules, and those of its workspace")


async def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.ids) != (arguments.action == "revoke"):
        raise whalepod.InvalidInput(
            "Use `whalepod rules`, or `whalepod rules revoke RULE` with an id from it."
        )
    printer = Printer()
    async with whalepod.open_runtime(arguments.workspace or ".") as runtime:
        given = arguments.conversation
        owner = await stored_chat(runtime, given) if given else runtime
        for rule_id in arguments.ids:
            await owner.revoke_rule(rule_id)
        rules = await owner.rules()
    for rule in rules:
        covers = rule.covers.description.replace("\n", "\\n")
        printer.write(f"{rule.id}  {rule.kept_for:12}  {covers}\n", answer=True)
    if not rules:
        printer.line("No rules are left." if arguments.ids else "No rules.", YELLOW)
