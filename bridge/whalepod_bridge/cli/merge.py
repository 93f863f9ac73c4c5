"""`whalepod merge`, and the merge that `run` can end with."""

import argparse

import whalepod
from whalepod import Chat, InvalidInput, NotFound, Runtime
from whalepod_protocol.checkouts import MergeReport
from whalepod_protocol.events import Event, MergeProgress

from ..merge_words import has_failed, lines_about, model_can_resolve
from ..system.streams import is_terminal
from ..words import waiting_for
from .conversing import open_chat
from .hosting import logging_to
from .ids import SHORT_ID, stored_chat
from .narration import Narrator
from .options import add_merge_options, add_runtime_options
from .printer import DIM, GREEN, RED, YELLOW, Printer

NOT_MERGED_EXIT_CODE = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("resume", metavar="ID", help="an isolated conversation, or the start of its id")
    add_merge_options(parser)
    instead = parser.add_mutually_exclusive_group()
    for name, summary in {
        "diff": "only show what would be merged",
        "update": "bring the workspace into the checkout, and have the model resolve conflicts",
        "undo": "take the last merge back",
        "discard": "remove the checkout, with what it has not merged",
    }.items():
        instead.add_argument(f"--{name}", dest="instead", action="store_const", const=name, help=summary)
    parser.add_argument("--revert", action="store_true", help="let --undo add a commit that reverts it")
    add_runtime_options(parser, mode_help="for the turn that resolves conflicts")
    parser.set_defaults(latest=False, private=False, isolated=None, model=None, effort=None, allow=[])


async def run(arguments: argparse.Namespace) -> int:
    if arguments.instead and (arguments.commit or arguments.check or arguments.message):
        raise InvalidInput(f"--{arguments.instead} does not go with --commit, --check or --message.")
    if arguments.revert and arguments.instead != "undo":
        raise InvalidInput("--revert goes with --undo.")
    printer = Printer()
    if arguments.instead == "update":
        return await _update(arguments, printer)
    with logging_to(arguments.log):
        return await _act_without_a_turn(arguments, printer)


async def _act_without_a_turn(arguments: argparse.Namespace, printer: Printer) -> int:
    async with whalepod.open_runtime(arguments.workspace or ".") as runtime:
        chat = await stored_chat(runtime, arguments.resume)
        if arguments.workspace:
            await chat.rebind()
        match arguments.instead:
            case "diff":
                await _show_changes(chat, printer)
            case "discard":
                await chat.discard_checkout()
                printer.line("Discarded the checkout.", GREEN)
            case "undo":
                return exit_code(_printed(await chat.undo_merge(revert=arguments.revert), chat, printer))
            case _:
                return exit_code(await merge(runtime, chat, arguments, printer))
    return 0


async def merge(runtime: Runtime, chat: Chat, arguments: argparse.Namespace, printer: Printer) -> MergeReport:
    def show_progress(event: Event) -> None:
        if isinstance(event, MergeProgress) and event.holder:
            printer.line(waiting_for(event.holder), DIM)
        elif isinstance(event, MergeProgress) and event.phase == "checking" and not event.output:
            printer.line(f"Checking: {arguments.check}", DIM)

    with runtime.events.listening(show_progress):
        commit = arguments.commit or arguments.message is not None
        report = await chat.merge(commit=commit, check=arguments.check, message=arguments.message)
    _printed(report, chat, printer)
    if model_can_resolve(report):
        printer.line(f"To have the model resolve them: whalepod merge {chat.id[:SHORT_ID]} --update", YELLOW)
    return report


def exit_code(report: MergeReport) -> int:
    return NOT_MERGED_EXIT_CODE if has_failed(report) else 0


def _printed(report: MergeReport, chat: Chat, printer: Printer) -> MergeReport:
    if has_failed(report) and report.output:
        printer.line(report.output.rstrip())
    headline, *rest = lines_about(report)
    printer.line(headline, RED if has_failed(report) else GREEN)
    for line in rest:
        printer.line(line)
    if report.status == "needs_revert":
        printer.line(f"To add one: whalepod merge {chat.id[:SHORT_ID]} --undo --revert", YELLOW)
    return report


async def _update(arguments: argparse.Namespace, printer: Printer) -> int:
    narrator = Narrator(printer)
    async with open_chat(arguments, narrator.ask if is_terminal(0) else None) as opened:
        chat = opened.chat
        report = _printed(await chat.update_checkout(resolve=False), chat, printer)
        try:
            turn = await chat.resolve_conflicts(report)
        except NotFound:
            return exit_code(report)
        narrator.conclude(await opened.follow(turn, narrator.hear, narrator.stopper))
        if left := (await chat.checkout()).conflicts:
            printer.line(f"Conflicts are left in {', '.join(left)}.", RED)
        return NOT_MERGED_EXIT_CODE if left else 0


async def _show_changes(chat: Chat, printer: Printer) -> None:
    view = await chat.checkout()
    for change in view.changes:
        printer.write(change.diff or f"{change.path}: {change.kind}, not shown\n", answer=True)
    if not view.changes:
        printer.line("There is nothing to merge.", DIM)
