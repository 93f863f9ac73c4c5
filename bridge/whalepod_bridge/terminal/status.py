"""The lines that say what a chat is doing, what it costs, and how the other chats are."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from whalepod import Settings
from whalepod_protocol import timeline
from whalepod_protocol.history import Conversation, Status
from whalepod_protocol.text import dollars
from whalepod_protocol.todos import latest_todos

from ..text import one_line
from ..words import PHASES, waiting_for
from .cards import OUTPUT_LINES, output_rows
from .frame import Lines
from .painting import line, styled
from .tab import Tab

QUEUE_LINES = 3


class StatusLook(NamedTuple):
    mark: str
    style: str
    meaning: str


STATUSES: dict[Status, StatusLook] = {
    "idle": StatusLook("·", "dim", "idle"),
    "queued": StatusLook("○", "cyan", "waits for a slot"),
    "running": StatusLook("●", "cyan", "working"),
    "waiting_lock": StatusLook("◌", "cyan", "waits for the write lock"),
    "waiting_user": StatusLook("?", "bold yellow", "needs you"),
    "elsewhere": StatusLook("↗", "dim", "at work in another window"),
    "held": StatusLook("‖", "yellow", "has held prompts"),
    "merging": StatusLook("⇡", "cyan", "merging"),
    "ready_to_merge": StatusLook("⇡", "green", "ready to merge"),
    "completed": StatusLook("✓", "green", "done"),
    "error": StatusLook("✗", "red", "failed"),
    "interrupted": StatusLook("■", "yellow", "interrupted"),
}
_MODE_STYLES = {"plan": "cyan", "auto-approve": "yellow", "full-access": "red"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def activity(tab: Tab, width: int) -> Lines:
    lines = output_rows(tab.side_task_output.splitlines()[-OUTPUT_LINES:], width) if tab.side_task else []
    if doing := _doing(tab):
        now = time.monotonic()
        hint = f" · {now - tab.began:.0f} s" if tab.state.running else ""
        if hint or tab.merging or not tab.side_task or tab.side_task.stoppable or tab.side_task.undo_id:
            hint += " · Esc stops"
        spinner = styled(f"{_SPINNER[int(now * 8) % len(_SPINNER)]} ", "cyan")
        lines.append(line(spinner, one_line(doing, width - 2 - len(hint)), styled(hint, "dim"), width=width))
    queue = tab.conversation.queue
    for prompt in queue[:QUEUE_LINES]:
        text = f"  {'held' if prompt.held else 'queued'}: {one_line(prompt.text or f'/{prompt.task}', width)}"
        lines.append(line(styled(text, "dim"), width=width))
    if queue and (tab.state.running or queue[0].held):
        more = f"{len(queue) - QUEUE_LINES} more · " if len(queue) > QUEUE_LINES else ""
        send = " · /continue sends them" if queue[0].held else ""
        lines.append(line(styled(f"  {more}Alt-Up takes the last one back{send}", "dim"), width=width))
    lines += [line(styled(f"  + {each.name}", "dim"), width=width) for each in tab.attachments]
    return ["", *lines] if lines else []


def _doing(tab: Tab) -> str:
    phase, answer = tab.state.phase, tab.state.running
    if merging := tab.merging:
        return waiting_for(merging.holder) if merging.holder else PHASES[merging.phase]
    if tab.side_task:
        return tab.side_task.label
    if phase and phase.holder:
        return waiting_for(phase.holder)
    if phase:
        return ": ".join(filter(None, (PHASES[phase.phase], phase.detail))) if phase.phase in PHASES else ""
    if answer is None:
        return "Waiting for a slot" if tab.conversation.next_prompt else ""
    last = answer.timeline[-1] if answer.timeline else None
    doing = "Working"
    if isinstance(last, timeline.Text):
        doing = "Thinking" if last.type == "reasoning" else "Writing"
    todos = latest_todos([answer])
    for number, todo in enumerate(todos, 1):
        if todo.status == "in_progress":
            return f"{doing} · {number}/{len(todos)} {todo.content}"
    return doing


def status_line(tab: Tab, settings: Settings, remarks: Sequence[str], width: int) -> str:
    conversation, usage = tab.conversation, tab.conversation.usage
    settings = settings.with_choices(conversation.choices)
    parts = [
        "private" if conversation.private else "",
        _isolation(conversation),
        f"{settings.model} ({settings.effort})",
        f"{conversation.context_tokens / tab.context_window:.0%} of context",
        dollars(usage.cost_usd),
        *remarks,
        f"{usage.cache_hit_rate:.0%} cached" if usage.input_tokens else "",
        conversation.workspace_binding.name,
    ]
    text = Text.assemble("  ", styled(settings.mode, _MODE_STYLES.get(settings.mode, "dim")))
    for part in filter(None, parts):
        if text.cell_len + len(part) + 3 < width:
            text += styled(f" · {part}", "dim")
    return line(text, width=width)


def _isolation(conversation: Conversation) -> str:
    if not (checkout := conversation.checkout):
        return ""
    work = checkout.unmerged
    return f"isolated +{work.added} -{work.removed}" if work.files else "isolated"


def tab_strip(tabs: Sequence[Tab], front: Tab, width: int) -> Lines:
    """With titles, as far as there is room for them."""
    if len(tabs) < 2:
        return []
    room = min(30, (width - 2) // len(tabs) - 6)
    text = Text(" ")
    for number, tab in enumerate(tabs, 1):
        mark, style, _ = STATUSES[tab.status]
        own = "bold underline" if tab is front else "dim"
        title = styled(tab.title, own)
        title.truncate(max(1, room), overflow="ellipsis")
        text += Text.assemble(" ", styled(str(number), own), styled(mark, style))
        text += Text.assemble(" ", title, " ") if room >= 6 else ""
    return [line(text, width=width)]
