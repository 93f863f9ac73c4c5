"""`whalepod chat`."""

import argparse
import sys

import trio

from whalepod import Attachment, Choices, InvalidInput, Turn, WhalepodError
from whalepod_protocol.codec import from_plain
from whalepod_protocol.history import Conversation

from ..system import keyboard
from .conversing import OpenChat, open_chat
from .narration import Narrator, describe_usage
from .options import add_conversation_options
from .screen import BOLD, DIM, GREEN, RED, YELLOW, Console

HELP = """\
/attach PATH       send a file, folder or image with the next prompt
/mode NAME         plan, default, auto-approve or full-access
/model NAME        /effort none, low, high or max
/undo, /redo       the last turn's changes to files
/retry, /continue  the last turn
/compact           summarise the context
/usage             tokens and cost so far
/exit              or Ctrl-D. Ctrl-C stops a turn"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_conversation_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if not sys.stdin.isatty():
        raise InvalidInput("A chat needs a terminal. To pipe a prompt in, use `whalepod run`.")
    trio.run(_chat, arguments)
    return 0


async def _chat(arguments: argparse.Namespace) -> None:
    screen = Console()
    narrator = Narrator(screen)
    async with open_chat(arguments, narrator.ask) as opened:
        interpreter = _Interpreter(opened, screen)
        conversation = await interpreter.conversation()
        interpreter.last_shown = conversation.messages[-1].generation_id if conversation.messages else None
        settings = opened.runtime.settings.with_choices(conversation.choices)
        screen.line(
            f"Whalepod in {conversation.workspace_binding.name}: {settings.model}, {settings.mode} mode. "
            "/help lists commands.",
            DIM,
        )
        while (line := await interpreter.ask("\n> ")) not in (None, "/exit"):
            try:
                if line and (turn := await interpreter.obey(line)):
                    narrator.conclude(await opened.follow(turn, narrator.hear))
                    interpreter.last_shown = turn.generation_id or interpreter.last_shown
            except WhalepodError as error:
                screen.line(str(error), RED)
        if (await interpreter.conversation()).title and not arguments.private:
            screen.line(f"Go on with --resume {opened.chat.id}", DIM)


class _Interpreter:
    """Reads what the user types, and does what it says."""

    def __init__(self, opened: OpenChat, screen: Console) -> None:
        self._opened, self._chat, self._screen = opened, opened.chat, screen
        self._attachments: list[Attachment] = []
        self.last_shown: str | None = None
        """The turn that the user takes for the last. Another window may have added one."""

    async def conversation(self) -> Conversation:
        return (await self._chat.view()).conversation

    async def ask(self, prompt: str) -> str | None:
        """None on Ctrl-D, Ctrl-C or a request to terminate."""
        line = None
        self._screen.write(prompt, BOLD)
        async with trio.open_nursery() as nursery:

            async def leave_on_signal() -> None:
                await anext(self._opened.signals)
                nursery.cancel_scope.cancel()

            nursery.start_soon(leave_on_signal)
            line = await keyboard.read_line()
            nursery.cancel_scope.cancel()
        if line is not None:
            self._screen.echoed()
        return line

    async def obey(self, line: str) -> Turn | None:
        chat, screen = self._chat, self._screen
        command, _, value = line.partition(" ")
        match command:
            case "/help":
                screen.line(HELP)
            case "/attach":
                self._attachments.append(await chat.attach_file(value.strip(" '\"")))
                screen.line(f"Attached {self._attachments[-1].name}.", DIM)
            case "/mode" | "/model" | "/effort":
                chosen = from_plain({command[1:]: value.strip()}, Choices)
                await chat.choose((await self.conversation()).choices.overridden_by(chosen))
            case "/undo" | "/redo":
                await self._undo(redo=command == "/redo")
            case "/retry":
                return await chat.retry(self._last_turn(), seen=[])
            case "/continue":
                return await chat.continue_turn(self._last_turn())
            case "/compact":
                return await chat.compact()
            case "/usage":
                await self._show_usage()
            case _ if command.startswith("/") and command[1:].isalpha() and not value:
                raise InvalidInput(f"There is no command {command}. /help lists them.")
            case _:
                turn = await chat.send(line, attachments=self._attachments)
                self._attachments = []
                return turn
        return None

    def _last_turn(self) -> str:
        if self.last_shown is None:
            raise InvalidInput("There has been no turn yet.")
        return self.last_shown

    async def _undo(self, *, redo: bool) -> None:
        screen, turn = self._screen, self._last_turn()
        plan = await self._chat.undo(turn, preview=True, redo=redo)
        if plan.by_command:
            screen.line("These changed while a command ran, perhaps by your own hand:", YELLOW)
            screen.line("\n".join(f"  {path}" for path in plan.by_command))
            if await self.ask("Revert them too? [y/N] ") not in ("y", "yes"):
                return
        report = await self._chat.undo(turn, redo=redo)
        for path in report.reverted:
            screen.line(f"  {'restored' if redo else 'reverted'} {path}", GREEN)
        for path in report.conflicts:
            screen.line(f"  not put back: {path}", YELLOW)
        if report.note or not (report.reverted or report.conflicts):
            screen.line(report.note or "Nothing to change.", YELLOW)

    async def _show_usage(self) -> None:
        conversation = await self.conversation()
        window = self._opened.runtime.context_window(conversation)
        self._screen.line(
            f"{describe_usage(conversation.usage)}; {conversation.context_tokens / window:.1%} of the window"
        )
