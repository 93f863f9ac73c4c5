"""What a turn waits for the user to decide.

An answer is typed and entered like any prompt, so a question has no keys of its own to take.
"""

from itertools import islice
from typing import NamedTuple

from rich.table import Table

from whalepod import Decision
from whalepod_protocol.fold import State
from whalepod_protocol.text import dollars
from whalepod_protocol.timeline import Preview, Question

from ..words import YES_OR_NO, always_answers, describe_preview
from .diffs import diff_lines
from .folded import FoldedOutput
from .frame import Lines
from .painting import note, styled, wrapped
from .subagents import subagent_name

PREVIEW_LINES = 200


class OpenQuestion(NamedTuple):
    generation_id: str
    call_id: str | None
    """None if it is about spending more."""
    question: Question
    subagent: str = ""
    """The name of the one that asks."""

    def decision(self, typed: str) -> Decision | None:
        """None if that is no answer, but a prompt."""
        word = typed.strip().lower()
        if word in YES_OR_NO:
            return YES_OR_NO[word]
        if word.startswith("n "):
            return Decision(False, note=typed.strip()[2:].strip())
        return next((keys[word] for _, keys in always_answers(self.question) if word in keys), None)

    def preview(self, folded: FoldedOutput) -> Lines:
        """For the scrollback, where all of it can be read."""
        question, preview = self.question, self.question.preview
        who = f"{self.subagent}: " if self.subagent else ""
        lines = ["", *note(f"? {who}{describe_preview(preview)}", "bold yellow")]
        if preview.command:
            lines += note("  $ " + preview.command.replace("\n", "\n    "), "cyan")
        if diff := preview.lines:
            rows = list(islice(diff_lines(diff), PREVIEW_LINES + 1))
            lines += rows[:PREVIEW_LINES]
            if len(rows) > PREVIEW_LINES:
                lines += note(f"  └ There is more: {folded.keep(lambda: diff_lines(diff))}", "yellow")
        for remark in preview.note, question.assessment:
            lines += note(f"  {remark}", "yellow") if remark else []
        return lines

    def choices(self, width: int, others: int) -> Lines:
        more = f" ({others} more after this)" if others else ""
        ask = styled(f"Allow it?{more}" if self.call_id else "Go on?", "bold yellow")
        for key, meaning in ("y", "yes"), ("n", "no"), ("n TEXT", "no, and say what to do"):
            ask += styled(f"  {key} ", "bold cyan") + meaning
        lines = ["", *wrapped(ask, width)]
        scopes = Table.grid(padding=(0, 2))
        for description, answers in always_answers(self.question):
            scopes.add_row("", styled(" ".join(answers), "bold cyan"), styled(description))
        if scopes.rows:
            where = "" if self.question.conversation_only else ", or w in this workspace"
            lines += [*note(f"Always allow, with a in this chat{where}:"), *wrapped(scopes, width)]
        return lines


def open_questions(state: State) -> list[OpenQuestion]:
    if not (turn := state.running):
        return []
    if state.phase and state.phase.spent_usd is not None:
        spent = Preview(f"This turn has cost {dollars(state.phase.spent_usd)}")
        return [OpenQuestion(turn.generation_id, None, Question(spent))]
    return [
        OpenQuestion(turn.generation_id, call.tool_call_id, call.question, subagent_name(turn, answer.id))
        for answer in (turn, *turn.subagents)
        for call in answer.tool_calls
        if call.question
    ]
