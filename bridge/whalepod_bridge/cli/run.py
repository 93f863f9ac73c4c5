"""`whalepod run`."""

import argparse
import errno
import json
import math
import os
import select
import sys
from pathlib import Path
from typing import Any

import trio

from whalepod import Chat, InvalidInput, Outcome, WhalepodError
from whalepod.ports import decode_text
from whalepod_protocol.codec import dumps, encode, loads, to_plain
from whalepod_protocol.events import Delta, GenerationEvent
from whalepod_protocol.text import fenced

from ..system.streams import is_terminal
from ..words import describe_call
from .conversing import open_chat
from .merge import exit_code, merge
from .narration import Narrator
from .options import add_conversation_options, add_merge_options
from .printer import DIM, YELLOW, Printer

EXIT_CODES = {"completed": 0, "error": 1, "cancelled": 130, "interrupted": 130}
BLOCKED_EXIT_CODE = 3
MAX_STDIN_BYTES = 8 * 1024 * 1024
FIRST_BYTE_SECONDS = 3

_SILENT_INPUT = (
    f"Standard input was silent for {FIRST_BYTE_SECONDS} s, so only the prompt is sent. "
    "Save a slow command's output to a file first, or skip this wait with `< /dev/null`."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "prompt", nargs="?", default="-", metavar="PROMPT", help="piped text is added, or is the prompt"
    )
    add_conversation_options(parser)
    parser.add_argument("--merge", action="store_true", help="work isolated, and merge if the turn completes")
    add_merge_options(parser)
    parser.add_argument(
        "--attach", action="append", default=[], metavar="PATH", help="a file, folder or image; may repeat"
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="fail the turn after this long")
    parser.add_argument(
        "--budget", type=float, metavar="USD", help="fail the turn once it has cost this much"
    )
    parser.add_argument("--max-rounds", type=int, metavar="N", help="fail the turn after this many requests")
    parser.add_argument(
        "--output-schema", type=_schema, metavar="FILE", help="answer with JSON that fits this JSON Schema"
    )
    parser.add_argument(
        "--json", action="store_true", help="print each event as a line of JSON, then the result"
    )


def _schema(path: str) -> dict[str, Any]:
    try:
        schema = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path} as JSON: {error}") from None
    if not isinstance(schema, dict):
        raise argparse.ArgumentTypeError(f"{path} must hold one JSON object")
    return schema


async def _whole_prompt(given: str, printer: Printer) -> str:
    if is_terminal(0) or sys.stdin is None:
        if given == "-":
            raise InvalidInput("Give a prompt, or pipe one in. For a conversation, use `whalepod chat`.")
        return given
    if given == "-":
        return await _piped_text(math.inf)
    try:
        piped = fenced(await _piped_text(FIRST_BYTE_SECONDS))
    except trio.TooSlowError:
        printer.line(_SILENT_INPUT, YELLOW)
        return given
    return f"{given}\n\n{piped}" if piped else given


async def _piped_text(first_byte_seconds: float) -> str:
    data = bytearray()
    with trio.fail_after(first_byte_seconds) as wait:
        while len(data) <= MAX_STDIN_BYTES and (
            chunk := await trio.to_thread.run_sync(_read_some, abandon_on_cancel=True)
        ):
            data += chunk
            wait.deadline = math.inf
    decoded = decode_text(bytes(data)) if len(data) <= MAX_STDIN_BYTES else None
    if decoded is None:
        raise InvalidInput("Standard input is not text, or is too long for a prompt.")
    return decoded.text


def _read_some() -> bytes:
    """Not through `sys.stdin`: Python cannot exit while a thread waits inside that."""
    while True:
        try:
            return os.read(0, 2**20)
        except BlockingIOError:
            select.select([0], [], [])
        except OSError as error:
            if error.errno == errno.EBADF:  # As under `nohup`.
                return b""
            raise InvalidInput(f"Cannot read standard input: {error.strerror}.") from None


async def run(arguments: argparse.Namespace) -> int:
    if not arguments.merge and (arguments.commit or arguments.check or arguments.message):
        raise InvalidInput("--commit, --check and --message go with --merge.")
    if arguments.merge and arguments.isolated is False:
        raise InvalidInput("Only an isolated conversation can be merged.")
    arguments.isolated = arguments.merge or arguments.isolated
    printer, merged = Printer(), None
    prompt = await _whole_prompt(arguments.prompt, printer)
    narrator = Narrator(printer)
    wants_output, extras = arguments.output_schema is not None, dict[str, object]()

    def narrate(event: GenerationEvent) -> None:
        # Standard output is then for the checked value alone.
        if not (wants_output and isinstance(event, Delta) and event.event_type == "content"):
            narrator.hear(event)

    async with open_chat(arguments, narrator.ask if is_terminal(0) else None) as opened:
        attachments = [await opened.chat.attach_file(path) for path in arguments.attach]
        turn = await opened.chat.send(
            prompt,
            attachments=attachments,
            timeout=arguments.timeout,
            budget_usd=arguments.budget,
            max_rounds=arguments.max_rounds,
            output_type=arguments.output_schema,
        )
        outcome = await opened.follow(turn, _print_json if arguments.json else narrate, narrator.stopper)
        if wants_output and outcome.status == "completed":
            extras["output"] = outcome.output
            if not arguments.json:
                printer.end_line()
                _print_line(dumps(outcome.output))
        if not arguments.json:
            narrator.conclude(outcome)
        if arguments.merge and outcome.status == "completed" and not outcome.blocked:
            merged = await opened.unless_signalled(
                lambda: merge(opened.runtime, turn.chat, arguments, printer)
            )
            extras["merge"] = to_plain(merged)
        has_unmerged = not (merged and merged.status == "merged") and await _has_unmerged(turn.chat)
    if arguments.json:
        _print_line(dumps(_result_of(outcome, turn.chat.id) | extras))
    if has_unmerged:
        printer.line(f"Its changes are in a checkout. To merge: whalepod merge {turn.chat.id}", YELLOW)
    for call in outcome.blocked:
        printer.line(f"Blocked, as no one could be asked: {describe_call(call)}", YELLOW)
    if outcome.blocked:
        printer.line('Allow what the run needs, as with --allow edits --allow "npm test".', YELLOW)
    if not arguments.json and not arguments.private:
        printer.line(f"Go on with --resume {turn.chat.id}", DIM)
    if merged:
        return exit_code(merged)
    return EXIT_CODES[outcome.status] or (BLOCKED_EXIT_CODE if outcome.blocked else 0)


async def _has_unmerged(chat: Chat) -> bool:
    """By a look at its checkout: the conversation's own count follows a turn only after a while."""
    if (await chat.view(before=0)).conversation.checkout is None:
        return False
    try:
        return bool((await chat.checkout()).changes)
    except WhalepodError:
        return True  # It may have, and the run's result must still be told.


def _result_of(outcome: Outcome, conversation_id: str) -> dict[str, object]:
    result = {
        "type": "result",
        "status": outcome.status,
        "text": outcome.text,
        "changes": [loads(encode(change, hunks=False)) for change in outcome.changes],
        "usage": to_plain(outcome.usage),
        "conversationId": conversation_id,
        "blocked": [{"name": call.tool_name, "arguments": call.arguments} for call in outcome.blocked],
        "saved": outcome.saved,
    }
    return result | ({"error": outcome.error, "code": outcome.error_code} if outcome.error else {})


def _print_json(event: GenerationEvent) -> None:
    _print_line(encode(event, hunks=False))


def _print_line(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()
