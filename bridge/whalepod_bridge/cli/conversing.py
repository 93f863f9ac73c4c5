"""What `run` and `chat` share: finding their conversation. And following a turn to its end."""

import argparse
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import trio

import whalepod
from whalepod import Approver, Chat, Choices, InvalidInput, NotFound, Outcome, Runtime, Turn
from whalepod.ports import beside
from whalepod_protocol.events import GenerationEvent

from .hosting import logging_to
from .ids import stored_id
from .printer import YELLOW, Printer
from .stopping import SubagentStopper

if TYPE_CHECKING:
    from whalepod import aio

T = TypeVar("T")


class OpenChat(NamedTuple):
    runtime: Runtime
    chat: Chat
    signals: AsyncIterator[int]

    async def unless_signalled(self, work: Callable[[], Awaitable[T]]) -> T:
        """For work that closing the runtime stops."""

        async def leave_on_signal() -> None:
            await anext(self.signals)
            raise KeyboardInterrupt

        async with beside(leave_on_signal):
            return await work()

    async def follow(
        self, turn: Turn, hear: Callable[[GenerationEvent], None], stopper: SubagentStopper
    ) -> Outcome:
        """Ctrl-C stops the turn, which still ends with its outcome."""

        async def stop_on_signal() -> None:
            async for _ in self.signals:
                await turn.stop()

        async with beside(stop_on_signal, partial(stopper.listen, turn)):
            try:
                async with turn.events() as events:
                    async for event in events:
                        hear(event)
            except BrokenPipeError:
                await turn.stop()
        return await turn.wait()


@asynccontextmanager
async def open_chat(arguments: argparse.Namespace, approve: Approver | None) -> AsyncIterator[OpenChat]:
    with logging_to(arguments.log), trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with whalepod.open_runtime(
            arguments.workspace or ".", approve=approve, allow=arguments.allow
        ) as runtime:
            chat_id = await first_conversation(runtime, arguments, lambda text: Printer().line(text, YELLOW))
            yield OpenChat(runtime, runtime.chat(chat_id), signals)


def choices_in(arguments: argparse.Namespace) -> Choices:
    return Choices(arguments.model, arguments.effort, arguments.mode)


async def first_conversation(
    runtime: "Runtime | aio.Runtime", arguments: argparse.Namespace, warn: Callable[[str], None]
) -> str:
    """The id of the one that the options ask for, which is set up as they say."""
    choices = choices_in(arguments)
    if arguments.resume is None and not arguments.latest:
        chat = await runtime.new_conversation(
            private=arguments.private, choices=choices, isolated=arguments.isolated
        )
        return chat.id
    if arguments.private:
        raise InvalidInput("A stored conversation cannot become private. Leave out --private.")
    chat_id = await (_latest_id(runtime) if arguments.latest else stored_id(runtime, arguments.resume))
    chat = await runtime.conversation(chat_id)
    view = await chat.view(before=0)
    stored = view.conversation
    if arguments.isolated not in (None, stored.checkout is not None):
        raise InvalidInput("A stored conversation cannot become isolated, or stop being so.")
    if (mode := view.withheld_mode) and not choices.mode:
        warn(f"Its own mode, {mode}, is not in force. To use it, pass --mode {mode}.")
    if arguments.workspace and stored.workspace_binding.revision != runtime.workspace.revision:
        await chat.rebind()
    if choices != Choices():
        await chat.choose(stored.choices.overridden_by(choices))
    return chat.id


async def _latest_id(runtime: "Runtime | aio.Runtime") -> str:
    for summary in (await runtime.history()).summaries:
        if summary.workspace_uri == runtime.workspace.uri:
            return summary.id
    raise NotFound(f"There is no conversation to continue in {runtime.workspace.name}.")
