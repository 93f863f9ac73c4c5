"""The commands that show or change the workspace's files."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from whalepod import InvalidInput, NotFound
from whalepod_protocol.checkouts import MergeReport
from whalepod_protocol.text import fenced
from whalepod_protocol.workspace import FileChange

from ..merge_words import has_failed, lines_about, model_can_resolve
from .cards import change_card, change_title, output_card
from .commands import command, words_in
from .painting import line, note, styled
from .session import ChatSession
from .tab import Tab

SHOWN_OUTPUT_LINES = 40
SHOWN_DIFF_LINES = 400
_CHANGE_NOTES = {
    "partly": "Part of it has been undone.",
    "superseded": "These lines have been changed again since.",
    "mixed": "This includes what others changed in between.",
}


@command("/diff", "[last] [PATH…]", meanwhile="Comparing")
async def diff(session: ChatSession, tab: Tab, given: str) -> None:
    """Show what this chat has changed, or its last turn."""
    words = words_in(given)
    turn = _turn_to_undo(tab) if words[:1] == ["last"] else None
    changes = await tab.chat.changes(turn, paths=words[bool(turn) :] or None)
    room = SHOWN_DIFF_LINES
    for net in (shown := [change for change in changes if change.state != "reverted"]):
        card = change_card(change := FileChange(net.path, net.kind, net.lines))
        if len(card) > room:
            card = [change_title(change) + line(styled(f" · {session.folded.keep(card.copy)}", "dim"))]
        for fact in filter(None, map(_CHANGE_NOTES.get, (net.state, net.basis))):
            card += note(f"  {fact}", "yellow")
        room -= len(card)
        tab.notes += ["", *card]
    if not shown:
        tab.say("No changes.")


@command("/undo", "[all] [PATH…]", meanwhile="Undoing")
async def undo(_: ChatSession, tab: Tab, given: str) -> None:
    """Take back the last turn's changes, or all."""
    await _undo(tab, words_in(given), redo=False)


@command("/redo", "[all] [PATH…]", meanwhile="Redoing")
async def redo(_: ChatSession, tab: Tab, given: str) -> None:
    """Make changes again that were taken back."""
    await _undo(tab, words_in(given), redo=True)


async def _undo(tab: Tab, words: list[str], *, redo: bool) -> None:
    if words[:1] == ["all"]:
        act = partial(tab.chat.undo_all, redo=redo, paths=words[1:] or None)
    else:
        turn = _turn_to_redo(tab) if redo else _turn_to_undo(tab)
        act = partial(tab.chat.undo, turn, redo=redo, paths=words or None)
    if (doubtful := (await act(preview=True)).by_command) and not tab.confirms((doubtful, redo)):
        paths = "".join(f"  {path}\n" for path in doubtful)
        warning = "These changed while a command ran, perhaps by your own hand:"
        tab.say(f"{warning}\n{paths}Give the command again to go ahead.", "yellow")
        return
    report = await act()
    tab.notes += [""]
    for path in report.reverted:
        tab.notes += note(f"{'restored' if redo else 'reverted'} {path}", "green")
    for path in report.conflicts:
        tab.notes += note(f"not put back: {path}", "yellow")
    if report.note or not (report.reverted or report.conflicts):
        tab.notes += note(report.note or "Nothing to change.", "yellow")


def _changing_turns(tab: Tab) -> list[tuple[str, bool]]:
    """Their ids, and whether they are undone, newest first."""
    answers = [answer for answer in tab.answers if any(call.changes for call in answer.tool_calls)]
    if not answers:
        raise InvalidInput("No recent turn has changed a file.")
    return [(answer.generation_id, answer.undone) for answer in reversed(answers)]


def _turn_to_undo(tab: Tab) -> str:
    turns = _changing_turns(tab)
    return next((turn for turn, undone in turns if not undone), turns[-1][0])


def _turn_to_redo(tab: Tab) -> str:
    """The one that was undone last, when they were undone from the end."""
    turns = _changing_turns(tab)
    undone = next((at for at, (_, undone) in enumerate(turns) if not undone), len(turns))
    return turns[max(0, undone - 1)][0]


@command("/merge", "[--commit] [CHECK]", meanwhile="Merging")
async def merge(session: ChatSession, tab: Tab, given: str) -> None:
    """Land an isolated chat's work, if CHECK passes."""
    check = re.sub(r"\A--commit(\s+|\Z)", "", given)
    if check.startswith("-"):
        raise InvalidInput("Give a command to check with as it is, as in: /merge --commit npm test")
    _tell(session, tab, report := await tab.chat.merge(commit=check != given, check=check or None))
    if model_can_resolve(report):
        tab.say("/update has this chat resolve them.", "yellow")


@command("/unmerge", meanwhile="Taking the merge back")
async def unmerge(session: ChatSession, tab: Tab, _: str) -> None:
    """Take the last merge back."""
    _tell(session, tab, report := await tab.chat.undo_merge(revert=tab.to_confirm == "needs_revert"))
    if report.status == "needs_revert":
        tab.say("Give the command again to add a commit that reverts it.", "yellow")


@command("/update", meanwhile="Updating the checkout")
async def update(session: ChatSession, tab: Tab, _: str) -> None:
    """Bring the workspace into this chat's checkout."""
    _tell(session, tab, report := await tab.chat.update_checkout(resolve=False))
    session.print_notes()
    with suppress(NotFound):  # There is no conflict.
        await tab.chat.resolve_conflicts(report)


def _tell(session: ChatSession, tab: Tab, report: MergeReport) -> None:
    tab.to_confirm = report.status
    headline, *details = lines_about(report)
    tab.say(headline, "red" if has_failed(report) else "green")
    tab.notes += note("\n".join(details), "")
    if has_failed(report):
        tab.notes += output_card(report.output, session.screen.width, session.folded)


async def run_shell(session: ChatSession, tab: Tab, typed: str, *, attach: bool) -> None:
    loop = asyncio.get_running_loop()

    def hear(text: str) -> None:
        loop.call_soon_threadsafe(tab.show_output, text)

    status, output = await tab.chat.run_command(typed, hear)
    if attach:
        record = f"{fenced(typed, 'sh')}\nExit code {status}.\n{output}"
        tab.attachments.append(await tab.chat.attach(f"output of {typed.split()[0]}", record.encode()))
    rows = output.splitlines()
    tab.say(f"$ {typed}", "bold")
    if len(rows) > SHOWN_OUTPUT_LINES:
        tab.notes += note(f"… {session.folded.keep_text(output)}")
    tab.notes += note("\n".join(rows[-SHOWN_OUTPUT_LINES:]), "")
    tab.notes += note(f"Exit code {status}", "red") if status else []
