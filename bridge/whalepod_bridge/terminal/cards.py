"""How the parts of a turn look, other than its answer."""

from itertools import islice

from rich.text import Text

from whalepod_protocol.history import Message
from whalepod_protocol.timeline import ACCESS_NAMES, ToolCall
from whalepod_protocol.todos import Todo, todos_of
from whalepod_protocol.workspace import FileChange

from ..text import one_line
from ..words import subject_of
from .diffs import counts, diff_lines
from .folded import FoldedOutput
from .frame import Lines
from .painting import line, note, remark, styled, wrapped

OUTPUT_LINES = 5
DIFF_LINES = 24
CHANGED_FILES = 8
PROMPT_LINES = 12
THOUGHT_LINES = 3

_VERBS = {"execute": "Run", "web_search": "Search the web", "delegate": "Subagent", "todo": "Checklist"}
_MARKS = {
    "completed": ("✓", "green"),
    "error": ("✗", "red"),
    "rejected": ("✗", "yellow"),
    "cancelled": ("■", "yellow"),
    "awaiting_confirmation": ("?", "yellow"),
    "running": ("●", "cyan"),
    "pending": ("○", "dim"),
}
_TASKS = {"continue": "/continue", "compact": "/compact"}


def prompt_card(message: Message, width: int, folded: FoldedOutput) -> Lines:
    text = _TASKS.get(message.task or "", message.content)
    rows = wrapped(styled(text[: PROMPT_LINES * width * 2], "bold"), width - 2)
    lines = [line(styled("  " if at else "❯ ", "cyan")) + row for at, row in enumerate(rows[:PROMPT_LINES])]
    if len(rows) > PROMPT_LINES:
        lines += note(f"  … {len(text):,} characters in all · {folded.keep_text(text)}")
    return ["", *lines, *(row for each in message.attachments for row in note(f"  + {each.name}"))]


def thought_card(text: str, width: int, folded: FoldedOutput) -> Lines:
    if len(text) < width - 2:
        return ["", line(styled(f"∴ {one_line(text, width)}", "dim italic"), width=width)]
    hint = f" · {folded.keep_text(text, 'dim italic')}"
    start = line(styled(f"∴ {one_line(text, 2 * width)}", "dim italic"), width=width - len(hint))
    return ["", start + line(styled(hint, "dim"))]


def live_thought(text: str, width: int) -> Lines:
    # Cut at a step, or the rows would shift with every word.
    tail = " ".join(text[max(0, len(text) // 1000 - 1) * 1000 :].split())
    return ["", *wrapped(styled(f"∴ {tail}", "dim italic"), width)[-THOUGHT_LINES:]]


def call_title(call: ToolCall, width: int, *remarks: str) -> str:
    mark, colour = _MARKS[call.status]
    verb = call.tool_name if call.kind in (None, "job", "consult") else _VERBS.get(call.kind or "")
    access = ACCESS_NAMES[call.access] if call.access in ("read_only", "confined") else ""
    after = styled("".join(f" · {each}" for each in (access, *remarks) if each), "dim")
    title = Text.assemble(
        styled(f"{mark} ", colour),
        styled(verb or str(call.kind).capitalize(), "bold"),
        styled(f" {one_line(subject_of(call), width)}".rstrip()),
    )
    title.truncate(max(10, width - after.cell_len), overflow="ellipsis")
    return line(title, after)


def call_card(call: ToolCall, width: int, folded: FoldedOutput, *, previewed: bool) -> Lines:
    """Of a call that has ended. Its diff is left out if it was shown with a question."""
    result = call.result.strip()
    if call.status in ("rejected", "cancelled") and call.access is None:
        lines = [call_title(call, width, call.status, folded.keep_text(result))]
    elif call.status != "completed" and call.kind != "execute":
        lines = [call_title(call, width), *output_card(result, width, folded, from_end=False)]
    elif call.kind == "execute":
        outcome, _, output = result.partition("\n")
        ran = call.access is not None and len(outcome) < 40
        title = call_title(call, width, outcome.rstrip(".") if ran and call.status != "completed" else "")
        lines = [title, *output_card(output if ran else result, width, folded)]
    elif (todos := todos_of(call)) is not None:
        lines = [call_title(call, width), *map(_todo_row, todos)]
    elif call.changes:
        lines = [call_title(call, width, counts(call.changes[0].lines) if len(call.changes) == 1 else "")]
    else:
        count = result.count("\n") + 1
        size = f"{count:,} lines" if count > 1 else ""
        lines = [call_title(call, width, size, folded.keep_text(result))]
    return lines + changes_card(call, folded, previewed=previewed)


def _todo_row(todo: Todo) -> str:
    return line(styled(f"  {todo.line}", {"completed": "dim", "in_progress": "bold"}.get(todo.status, "")))


def live_call(call: ToolCall, width: int) -> Lines:
    return [call_title(call, width), *output_rows(call.output.splitlines()[-OUTPUT_LINES:], width)]


def output_card(text: str, width: int, folded: FoldedOutput, *, from_end: bool = True) -> Lines:
    rows = text.splitlines()
    shown = rows[-OUTPUT_LINES:] if from_end else rows[:OUTPUT_LINES]
    lines = output_rows(shown, width)
    if len(shown) < len(rows) or any(len(row) > width - 4 for row in shown):
        lines += note(f"  └ … {folded.keep_text(text)}")
    return lines


def output_rows(rows: list[str], width: int) -> Lines:
    return [line(styled(f"  │ {row[: 2 * width]}", "dim"), width=width) for row in rows]


def changes_card(call: ToolCall, folded: FoldedOutput, *, previewed: bool) -> Lines:
    changes = call.changes
    if len(changes) != 1 or call.kind not in ("create", "edit"):
        lines = [f"  {change_title(change)}" for change in changes[:CHANGED_FILES]]
        whole = bool(changes)
    elif previewed or not changes[0].lines:
        return []
    else:
        lines = list(islice(diff_lines(changes[0].lines), DIFF_LINES + 1))
        whole = len(lines) > DIFF_LINES
        del lines[DIFF_LINES:]
    if whole:
        lines += note(f"  └ … {folded.keep(lambda: (row for each in changes for row in change_card(each)))}")
    return lines


def change_title(change: FileChange) -> str:
    return line(styled(f"{change.kind} ", "dim"), change.path, styled(f" {counts(change.lines)}", "dim"))


def change_card(change: FileChange) -> Lines:
    return [change_title(change), *(diff_lines(change.lines) if change.lines else ())]


def outcome_card(answer: Message, *, can_continue: bool) -> Lines:
    if answer.generation_status == "error":
        advice = "/retry or /continue" if can_continue else "/retry"
        if answer.error_code in ("no_key", "bad_key"):
            advice = "/login takes a key, then /retry"
        return [*remark(f"✗ {answer.error}", "red"), *note(f"  {advice}")]
    if answer.generation_status == "completed" or answer.generation_stop_reason == "steered":
        return []
    what = "Stopped" if answer.generation_status == "cancelled" else "Interrupted"
    advice = " · /continue goes on" if can_continue else ""
    return ["", line(styled(f"■ {what}", "yellow"), styled(advice, "dim"))]
