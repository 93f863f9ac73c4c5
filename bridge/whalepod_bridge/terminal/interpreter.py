"""Opens the runtime, and does what is entered."""

import argparse
import re
from contextlib import suppress
from difflib import get_close_matches
from functools import partial

from whalepod import InvalidInput, WhalepodError, aio
from whalepod_protocol.history import Summary

from ..cli.conversing import first_conversation
from ..cli.hosting import logging_to
from ..cli.ids import SHORT_ID
from ..text import one_line
from .commands import COMMANDS, leave, stop
from .file_commands import run_shell
from .frame import Frame, Row, Submission
from .keys import INTERRUPT, LEAVE
from .mentions import complete_path
from .painting import note
from .questions import OpenQuestion
from .screen import ChatScreen
from .session import ChatSession
from .status import STATUSES

RECALLED_CHATS = 10
_COMMAND = re.compile(r"(/[\w-]+)(?:\s+(.*))?", re.DOTALL)


async def converse(screen: ChatScreen, arguments: argparse.Namespace) -> None:
    with logging_to(arguments.log):
        async with aio.open_runtime(
            arguments.workspace or ".", attended=True, allow=arguments.allow
        ) as runtime:
            # The session warns of a withheld mode itself, for each chat that it opens.
            first = await first_conversation(runtime, arguments, warn=lambda _: None)
            session = ChatSession(runtime, screen, arguments)
            try:
                async with session.running(first):
                    screen.draft.complete = partial(_complete, session)
                    session.start(_look_back(session))
                    while not session.has_ended:
                        await _obey(session, await screen.entries.get())
            finally:
                _say_how_to_resume(session)


async def _obey(session: ChatSession, entry: Submission) -> None:
    tab, text = session.front, entry.text.strip()
    if text != tab.last_entry:
        tab.last_entry, tab.to_confirm = text, None
    try:
        asked = session.asked if entry.begun_under == session.asked else None
        if asked and (decision := asked.decision(text)):
            await tab.answer(asked, decision)
        elif isinstance(entry.begun_under, OpenQuestion) and entry.begun_under.decision(text):
            tab.say("That was typed for a question that has ended.", "yellow")
        elif text == INTERRUPT and tab.is_busy:
            await stop(session, tab, "")
        elif text == INTERRUPT and not tab.confirms("exit"):
            tab.say("Press Ctrl-C again to leave, which interrupts all chats.")
        elif text in (INTERRUPT, LEAVE):
            await leave(session, tab, "")
        elif text.startswith("!") and (typed := text.lstrip("!").strip()):
            work = run_shell(session, tab, typed, attach=not text.startswith("!!"))
            session.start_side_task(tab, typed, work, stoppable=True)
        elif (named := _COMMAND.fullmatch(text)) and not await _is_skill(session, named[1]):
            command = COMMANDS[_command_for(named[1])]
            work = command.run(session, tab, named[2] or "")
            if command.meanwhile:
                session.start_side_task(tab, command.meanwhile, work)
            else:
                await work
        else:
            await tab.send(entry.text)
    except WhalepodError as error:
        session.front.say(str(error), "red")
        if not text.startswith("/") or len(text.split()) > 3:
            session.screen.draft.give_back(entry.text)
    session.refresh()


async def _is_skill(session: ChatSession, name: str) -> bool:
    """The runtime expands a prompt that calls one. None can take the place of a command."""
    return name not in COMMANDS and any(row.value == name for row in await _skill_rows(session))


async def _skill_rows(session: ChatSession) -> list[Row]:
    return [
        Row(f"/{each.name}", one_line(f"/{each.name} {each.argument_hint}", 30), one_line(each.description))
        for each in await session.front.chat.skills()
    ]


def _command_for(typed: str) -> str:
    """Its start will do, if no other command has it."""
    starting = [typed] if typed in COMMANDS else [name for name in COMMANDS if name.startswith(typed)]
    if len(starting) == 1:
        return starting[0]
    near = starting or get_close_matches(typed, COMMANDS, 1)
    advice = f"Did you mean {' or '.join(near)}?" if near else "/help lists them."
    raise InvalidInput(f"There is no command {typed}. {advice}")


async def _complete(session: ChatSession, typed: str) -> tuple[str, list[Row]]:
    with suppress(WhalepodError):
        if not re.fullmatch(r"/[\w-]*", typed):
            return await complete_path(session.front.chat, typed)
        rows = [Row(name, f"{name} {each.takes}", each.summary) for name, each in COMMANDS.items()]
        rows += (row for row in await _skill_rows(session) if row.value not in COMMANDS)
        return typed, [row for row in rows if row.value.startswith(typed)]
    return "", []


async def _look_back(session: ChatSession) -> None:
    """At this folder's last chats."""
    runtime = session.runtime
    with suppress(WhalepodError):
        summaries = (await runtime.history()).summaries
        recent = [each for each in summaries if each.workspace_uri == runtime.workspace.uri][:RECALLED_CHATS]
        _name_unfinished(session, recent)
        await _recall_prompts(session, recent)


def _name_unfinished(session: ChatSession, recent: list[Summary]) -> None:
    for each in recent:
        if each.status in ("interrupted", "held") and not session.tab_of(each.id):
            mark, style, meaning = STATUSES[each.status]
            said = f"{mark} {one_line(each.title, 40)} · {meaning} · /resume {each.id[:SHORT_ID]}"
            session.front.notes += note(said, style)
    session.refresh()


async def _recall_prompts(session: ChatSession, recent: list[Summary]) -> None:
    """From the stored chats. A file of its own would keep what the user has deleted from those."""
    prompts: list[str] = []
    for summary in recent:
        with suppress(WhalepodError):
            messages = (await (await session.runtime.chat(summary.id)).view()).conversation.messages
            prompts[:0] = (each.content for each in messages if each.role == "user" and each.content)
    if prompts:
        session.screen.draft.recall(prompts)


def _say_how_to_resume(session: ChatSession) -> None:
    stored = [tab for tab in session.tabs if tab.conversation.title and not tab.conversation.private]
    hints = (f"whalepod --resume {tab.chat.id[:SHORT_ID]}  # {one_line(tab.title, 40)}" for tab in stored)
    session.screen.show(note("".join(f"\n{hint}" for hint in hints)), Frame())
