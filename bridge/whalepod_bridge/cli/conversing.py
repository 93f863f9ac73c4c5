"""What `run` and `chat` share: their options, their conversation, and following a turn to its end."""

import argparse
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, get_args

import trio

import whalepod
from whalepod import Approver, Chat, Choices, InvalidInput, Outcome, Runtime, Turn
from whalepod_protocol.events import GenerationEvent
from whalepod_protocol.settings import Effort

from .options import add_runtime_options, logging_to
from .screen import YELLOW, Console


def add_conversation_options(parser: argparse.ArgumentParser) -> None:
    add_runtime_options(parser, mode_help="what may run unasked (default: default)")
    parser.add_argument(
        "--resume", metavar="ID", help="go on with a conversation; with --workspace, in that one"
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


class OpenChat(NamedTuple):
    runtime: Runtime
    chat: Chat
    signals: AsyncIterator[int]

    async def follow(self, turn: Turn, hear: Callable[[GenerationEvent], None]) -> Outcome:
        """Ctrl-C stops the turn, which still ends with its outcome."""
        async with trio.open_nursery() as nursery:

            async def stop_on_signal() -> None:
                async for _ in self.signals:
                    await turn.stop()

            nursery.start_soon(stop_on_signal)
            try:
                async with turn.events() as events:
                    async for event in events:
                        hear(event)
            except BrokenPipeError:
                await turn.stop()
            nursery.cancel_scope.cancel()
        return await turn.wait()


@asynccontextmanager
async def open_chat(arguments: argparse.Namespace, approve: Approver | None) -> AsyncIterator[OpenChat]:
    if arguments.resume and arguments.private:
        raise InvalidInput("A stored conversation cannot become private. Leave out --private or --resume.")
    choices = Choices(arguments.model, arguments.effort, arguments.mode)
    with logging_to(arguments.log), trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with whalepod.open_runtime(
            arguments.workspace or ".", approve=approve, allow=arguments.allow
        ) as runtime:
            if arguments.resume:
                chat = await _resume(runtime, arguments.resume, choices, rebind=bool(arguments.workspace))
            else:
                chat = await runtime.new_conversation(private=arguments.private, choices=choices)
            yield OpenChat(runtime, chat, signals)


async def _resume(runtime: Runtime, conversation_id: str, choices: Choices, *, rebind: bool) -> Chat:
    chat = await runtime.conversation(conversation_id)
    view = await chat.view(before=0)
    stored = view.conversation
    if (mode := view.withheld_mode) and not choices.mode:
        Console().line(f"Its own mode, {mode}, is not in force. To use it, pass --mode {mode}.", YELLOW)
    if rebind and stored.workspace_binding.revision != runtime.workspace.revision:
        await chat.rebind()
    if choices != Choices():
        await chat.choose(stored.choices.overridden_by(choices))
    return chat
