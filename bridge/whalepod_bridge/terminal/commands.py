"""The `/commands`. Each is a function, whose docstring is its line in `/help`."""

import re
import shlex
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, NamedTuple, get_args
from uuid import uuid4

from attrs import evolve

from whalepod import Choices, InvalidInput, Seen
from whalepod_protocol.codec import from_plain
from whalepod_protocol.history import Message, Summary
from whalepod_protocol.settings import Effort, Mode
from whalepod_protocol.text import dollars

from ..cli.ids import SHORT_ID, stored_id
from ..cli.login import enter_key
from ..text import one_line
from ..words import describe_usage
from . import keys
from .frame import Row
from .painting import line, styled
from .session import ChatSession
from .status import STATUSES
from .subagents import subagent_numbers
from .tab import Tab

Run = Callable[[ChatSession, Tab, str], Coroutine[Any, Any, None]]


class SlashCommand(NamedTuple):
    takes: str
    summary: str
    run: Run
    meanwhile: str
    """Set if it may take long. It then runs as a side task, under this label."""


COMMANDS: dict[str, SlashCommand] = {}


def command(name: str, takes: str = "", *, meanwhile: str = "") -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        COMMANDS[name] = SlashCommand(takes, (run.__doc__ or "").rstrip("."), run, meanwhile)
        return run

    return register


def words_in(text: str) -> list[str]:
    """With quotes, but no backslash escapes, which a path on Windows would trip over."""
    try:
        return [word.strip("'\"") for word in shlex.split(text, posix=False)]
    except ValueError:
        raise InvalidInput("A quote is not closed.") from None


# Chats


@command("/new", "[--isolated] [PROMPT]")
async def new(session: ChatSession, _: Tab, given: str) -> None:
    """Open another chat, perhaps in a checkout of its own."""
    prompt = re.sub(r"\A(--isolated\b\s*|isolated\Z)", "", given)
    await session.open_new(isolated=prompt != given)
    if prompt:
        await session.front.send(prompt)


@command("/chats", "[NUMBER]")
async def chats(session: ChatSession, tab: Tab, number: str) -> None:
    """Switch between the open chats."""

    def rows() -> list[Row]:
        return [
            Row(
                str(at),
                f"{at:>2} {STATUSES[each.status].mark} {one_line(each.title, session.screen.width // 2)}",
                f"{STATUSES[each.status].meaning} · {dollars(each.conversation.usage.cost_usd)}",
            )
            for at, each in enumerate(session.tabs, 1)
        ]

    if chosen := number or await session.screen.pick("Switch to", rows, str(session.tabs.index(tab) + 1)):
        if chosen not in (row.value for row in rows()):
            raise InvalidInput(f"There is no chat {chosen}.")
        if (other := session.tabs[int(chosen) - 1]) is not tab:
            session.bring_to_front(other)


@command("/resume", "[ID]")
async def resume(session: ChatSession, _: Tab, given: str) -> None:
    """Open a stored chat."""
    runtime = session.runtime
    if given:
        await session.open(await stored_id(runtime, given))
        return
    here = runtime.workspace.uri
    summaries = sorted((await runtime.history()).summaries, key=lambda each: each.workspace_uri != here)
    rows = [_stored_row(each, here, session.screen.width) for each in summaries]
    if chosen := await session.screen.pick("Resume", lambda: rows):
        await session.open(chosen)


def _stored_row(summary: Summary, here: str, width: int) -> Row:
    details = (
        summary.id[:SHORT_ID],
        time.strftime("%b %d %H:%M", time.localtime(summary.updated_at / 1000)),
        one_line(summary.workspace_name, 20) if summary.workspace_uri != here else "",
        STATUSES[summary.status].meaning if summary.status != "idle" else "",
    )
    return Row(summary.id, one_line(summary.title, width // 2), " · ".join(filter(None, details)))


@command("/close")
async def close(session: ChatSession, tab: Tab, _: str) -> None:
    """Close this chat. It stays in the history."""
    if tab.is_busy:
        raise InvalidInput("It is still at work. Stop it first, with Esc.")
    if len(session.tabs) == 1:
        await session.open_new()
    session.tabs.remove(tab)
    if session.front is tab:
        session.bring_to_front(session.tabs[-1])


@command("/fork")
async def fork(session: ChatSession, tab: Tab, _: str) -> None:
    """Open a copy of this chat."""
    await session.open((await tab.chat.fork()).id)


@command("/rename", "TITLE")
async def rename(_: ChatSession, tab: Tab, title: str) -> None:
    """Give this chat a title."""
    await tab.chat.rename(title)


# Turns


@command("/guide", "TEXT")
async def guide(_: ChatSession, tab: Tab, text: str) -> None:
    """Interrupt the turn, and go on as you say."""
    await tab.send(text, guiding=tab.state.running.generation_id if tab.state.running else None)


@command("/stop", "[SUBAGENT]")
async def stop(_: ChatSession, tab: Tab, number: str) -> None:
    """Stop the turn, or only the subagent with that number."""
    if number:
        answer = tab.state.running
        call_id = answer and subagent_numbers(answer).get(number.removeprefix("#"))
        if not (answer and call_id and await tab.chat.stop(answer.generation_id, call_id)):
            raise InvalidInput(f"No subagent {number} is running.")
    elif tab.merging:
        await tab.chat.stop(tab.merging.merge_id)
    elif tab.side_task and tab.side_task.undo_id:
        await tab.chat.stop(tab.side_task.undo_id)
    elif tab.side_task and tab.side_task.stoppable:
        tab.side_task.task.cancel()
    elif tab.state.running:
        await tab.chat.stop(tab.state.running.generation_id)
    elif tab.conversation.next_prompt:
        await tab.chat.hold_queued([prompt.client_request_id for prompt in tab.conversation.queue])


@command("/continue")
async def go_on(_: ChatSession, tab: Tab, __: str) -> None:
    """Send held prompts, or go on with a stopped turn."""
    if tab.conversation.queue:
        await tab.chat.resume_queue()
    else:
        await tab.chat.enqueue(str(uuid4()), task="continue", source=_last_answer(tab).generation_id)


@command("/retry", "[PROMPT]")
async def retry(_: ChatSession, tab: Tab, prompt: str) -> None:
    """Do the last turn again, or with another prompt."""
    await tab.chat.enqueue(str(uuid4()), prompt, replacing=_last_answer(tab).generation_id, seen=Seen(set()))


def _last_answer(tab: Tab) -> Message:
    if not tab.answers:
        raise InvalidInput("There has been no turn yet.")
    return tab.answers[-1]


@command("/unqueue")
async def unqueue(session: ChatSession, tab: Tab, _: str) -> None:
    """Take the last queued prompt back into the input."""
    for prompt in tab.conversation.queue[-1:]:
        await tab.chat.edit_queued(prompt.client_request_id, None)
        tab.attachments += prompt.attachments
        session.screen.draft.give_back(prompt.text)


@command("/compact")
async def compact(_: ChatSession, tab: Tab, __: str) -> None:
    """Summarise the context."""
    await tab.chat.enqueue(str(uuid4()), task="compact")


@command("/attach", "PATH")
async def attach(_: ChatSession, tab: Tab, path: str) -> None:
    """Attach any file or folder. Alone: drop all attached."""
    tab.attachments = [*tab.attachments, await tab.chat.attach_file(path.strip("'\""))] if path else []


# Settings


@command("/mode", "[NAME]")
async def mode(session: ChatSession, tab: Tab, name: str) -> None:
    """Choose what may run unasked."""
    await _choose(session, tab, "mode", name, get_args(Mode))


@command("/model", "[NAME]")
async def model(session: ChatSession, tab: Tab, name: str) -> None:
    """Choose the model."""
    await _choose(session, tab, "model", name, list(session.runtime.settings.catalog))


@command("/effort", "[LEVEL]")
async def effort(session: ChatSession, tab: Tab, level: str) -> None:
    """Choose how hard the model thinks."""
    await _choose(session, tab, "effort", level, get_args(Effort))


@command("/login")
async def login(session: ChatSession, tab: Tab, given: str) -> None:
    """Enter an API key, which is not shown."""
    if given:
        raise InvalidInput("Give /login alone. It asks for the key, and does not show it.")
    key = await session.screen.pick("API key (Esc goes back)", None)
    if key and key.strip():
        lasts, said = await enter_key(session.runtime, key)
        tab.say(said if lasts else f"{said} It is used until you leave.", "green" if lasts else "yellow")


async def _choose(session: ChatSession, tab: Tab, setting: str, given: str, values: Sequence[str]) -> None:
    own = tab.conversation.choices
    current = getattr(session.runtime.settings.with_choices(own), setting)
    rows = [Row(value, value) for value in values]
    if chosen := given or await session.screen.pick(setting.capitalize(), lambda: rows, current):
        own = own.overridden_by(from_plain({setting: chosen}, Choices))
        await tab.chat.choose(own)
        tab.context_window = await session.runtime.context_window(evolve(tab.conversation, choices=own))
        tab.say(f"The {setting} is {chosen}.")


# Looking


@command("/show", "[NUMBER]")
async def show(session: ChatSession, tab: Tab, number: str) -> None:
    """Print folded output in full."""
    tab.notes += ["", *session.folded.unfold(number)]


@command("/jobs")
async def jobs(session: ChatSession, tab: Tab, _: str) -> None:
    """List the background jobs, and stop one."""
    rows = [
        Row(job.id, one_line(job.command, session.screen.width // 2), job.id)
        for job in await session.runtime.jobs()
        if job.running
    ]
    if not rows:
        tab.say("No job is running.")
    elif chosen := await session.screen.pick("Jobs (Enter stops one, Esc goes back)", lambda: rows):
        await session.runtime.stop_job(chosen)
        tab.say(f"Stopped {chosen}.")


@command("/usage")
async def usage(_: ChatSession, tab: Tab, __: str) -> None:
    """Show tokens and cost so far."""
    conversation = tab.conversation
    used = conversation.context_tokens / tab.context_window
    tab.say(f"{describe_usage(conversation.usage)}; {used:.1%} of the window")


@command("/help")
async def show_help(_: ChatSession, tab: Tab, __: str) -> None:
    """List commands and keys."""
    for table in {f"{name} {each.takes}": each.summary for name, each in COMMANDS.items()}, keys.HELP:
        rows = (line(styled(f"{key:27}", "cyan"), text[0].upper() + text[1:]) for key, text in table.items())
        tab.notes += ["", *rows]


@command("/exit")
async def leave(session: ChatSession, tab: Tab, _: str) -> None:
    """Leave."""
    busy = sum(each.is_busy for each in session.tabs)
    if busy and not tab.confirms("exit"):
        tab.say(f"{busy} at work, which leaving interrupts. Do it again to leave.", "yellow")
    else:
        session.has_ended = True
