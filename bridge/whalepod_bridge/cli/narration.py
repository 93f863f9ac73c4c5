"""A turn's events, told readably on a terminal."""

import sys

from whalepod import ApprovalRequest, Decision, Outcome
from whalepod_protocol import events as ev
from whalepod_protocol.timeline import ACCESS_NAMES, Access, Question, ToolCall
from whalepod_protocol.todos import todos_of
from whalepod_protocol.usage import Usage

from ..system import keyboard
from ..text import one_line
from ..words import (
    ATTEMPT_REPLACED,
    PHASES,
    YES_OR_NO,
    always_answers,
    describe_call,
    describe_preview,
    describe_usage,
    subject_of,
    waiting_for,
)
from .printer import BOLD, CYAN, DIM, GREEN, RED, YELLOW, Printer
from .stopping import SubagentStopper

DIFF_LINES = 40


class Narrator:
    """Calls that overlap are told one after another, and nothing is written over a question."""

    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self.stopper = SubagentStopper(printer)
        self._waiting: list[ToolCall] = []
        self._behind: dict[str, list[ev.GenerationEvent]] = {}
        """The events of calls that wait to be told, by call id."""
        self._during_question: list[ev.GenerationEvent] | None = None
        self._subagents: dict[str, tuple[str, Usage]] = {}
        """By id: its name, and what it has used."""
        self._announced = ""
        self._previewed: set[str] = set()
        self._last_text = ""
        self._held: dict[str, str] = {}
        """For a pipe, which cannot take text back when an attempt is retried."""

    def hear(self, event: ev.GenerationEvent) -> None:
        if isinstance(event, ev.ToolCallResult):
            self.stopper.ended(event.tool_call_id)
        if self._during_question is not None:
            self._during_question.append(event)
        elif isinstance(event, ev.ToolCallMoved | ev.ToolOutput | ev.ToolCallResult):
            self._behind.setdefault(event.tool_call_id, []).append(event)
            while self._waiting and (due := self._behind.pop(self._waiting[0].tool_call_id, None)):
                for each in due:
                    self._tell(each)
        else:
            self._tell(event)

    def _end_question(self) -> None:
        held, self._during_question = self._during_question, None
        for event in held or ():
            self.hear(event)

    def _tell(self, event: ev.GenerationEvent) -> None:
        printer = self._printer
        match event:
            case ev.Delta(event_type="content") if not sys.stdout.isatty():
                self._held[event.event_id] = self._held.get(event.event_id, "") + event.content
            case ev.Delta():
                if event.event_id != self._last_text:
                    self._last_text = event.event_id
                    printer.end_line()
                is_answer = event.event_type == "content"
                printer.write(event.content, "" if is_answer else DIM, answer=is_answer)
            case ev.Reset():
                self._held = {key: text for key, text in self._held.items() if key not in event.event_ids}
                printer.line(ATTEMPT_REPLACED, YELLOW)
            case ev.ToolGroupAdded():
                self._release()
                self._waiting = list(event.tool_calls)
                for call in (call for call in event.tool_calls if call.kind == "delegate"):
                    name = one_line(f"subagent {self.stopper.started(call.tool_call_id)}: {subject_of(call)}")
                    self._subagents[call.tool_call_id] = name, Usage()
                    printer.line(f"> {name}", CYAN)
            case ev.SubagentEvent():
                self._tell_of_subagent(event.subagent_id, event.event)
            case ev.ToolCallMoved():
                self._announce(event.access)
            case ev.ToolOutput():
                self._announce()
                printer.write(event.content, DIM)
            case ev.ToolCallResult():
                self._report(event)
            case ev.PhaseChanged(phase="retrying"):
                printer.line(f"{PHASES[event.phase]}: {event.detail}", YELLOW)
            case ev.PhaseChanged() if event.holder:
                printer.line(waiting_for(event.holder), YELLOW)
            case ev.PhaseChanged(phase="waiting_server" | "compacting"):
                printer.line(f"{PHASES[event.phase]}…", DIM)
            case ev.ContextGathered():
                items = (
                    i.label if i.status == "included" else f"{i.label} ({i.status}: {i.note})"
                    for i in event.items
                )
                printer.line(f"Context: {', '.join(items)}", DIM)
            case ev.NoticeAdded():
                if event.notice.code in ("nudged", "sent_back"):
                    self._release()  # Or the next answer would run on from this one.
                printer.line(event.notice.text, YELLOW)
            case ev.StreamDone() | ev.StreamError():
                self._release()

    def _tell_of_subagent(self, subagent_id: str, event: ev.GenerationEvent) -> None:
        """Several run at once, so each line names its own, and their text is left out."""
        name, usage = self._subagents[subagent_id]
        match event:
            case ev.UsageReported():
                self._subagents[subagent_id] = name, usage + event.usage
            case ev.ToolGroupAdded():
                for call in event.tool_calls:
                    self._printer.line(f"  [{name}] > {describe_call(call)}", CYAN)
            case ev.StreamDone() | ev.StreamError():
                self.stopper.ended(subagent_id)
                status = event.status if isinstance(event, ev.StreamDone) else "failed"
                self._printer.line(f"  [{name}] {status}: {describe_usage(usage)}", DIM)

    def conclude(self, outcome: Outcome) -> None:
        self._end_question()
        printer, usage = self._printer, outcome.usage
        if outcome.status == "error":
            printer.line(f"Failed: {outcome.error}", RED)
        elif outcome.status != "completed":
            printer.line("Stopped.", YELLOW)
        if not outcome.saved:
            printer.line("Not saved: the history could not be written.", RED)
        if usage.input_tokens:
            printer.line(describe_usage(usage), DIM)

    async def ask(self, request: ApprovalRequest) -> Decision:
        printer, question = self._printer, request.question
        preview = question.preview
        if isinstance(question, ev.Approval) and question.subagent_id:
            printer.line(f"[{self._subagents.get(question.subagent_id, ['subagent'])[0]}] asks:", DIM)
        elif isinstance(question, ev.Approval):
            self._announced = question.id
            self._previewed.add(question.id)
        printer.line(f"? {describe_preview(preview)}", BOLD)
        if preview.command:
            printer.line(f"  $ {preview.command}", CYAN)
        if preview.lines:
            printer.diff(preview.lines)
        for remark in filter(None, (preview.note, question.assessment)):
            printer.line(f"  {remark}", YELLOW)
        always = self._offer_rules(question)
        keyboard.discard_typed_ahead()
        printer.write("  [y]es, [N]o, or say what to do instead: ", BOLD)
        self._during_question = []
        try:
            answer = await self.stopper.read_answer()
            printer.echoed()
        finally:
            self._end_question()
        return (YES_OR_NO | always).get(answer.lower(), Decision(False, note=answer))

    def _offer_rules(self, question: Question) -> dict[str, Decision]:
        """Show a line for each scope, and give the answers to choose by."""
        answers: dict[str, Decision] = {}
        for description, decisions in always_answers(question):
            keys = (
                f"[{key}] {'here' if decision.always == 'conversation' else 'in this workspace'}"
                for key, decision in decisions.items()
            )
            self._printer.line(f"  Always allow {description}: {', '.join(keys)}", DIM)
            answers |= decisions
        return answers

    def _announce(self, access: Access | None = None) -> None:
        if self._announced != self._waiting[0].tool_call_id and self._waiting[0].kind != "delegate":
            self._announced = self._waiting[0].tool_call_id
            how = f" ({ACCESS_NAMES[access]})" if access else ""
            self._printer.line(f"> {describe_call(self._waiting[0])}{how}", CYAN)

    def _report(self, result: ev.ToolCallResult) -> None:
        self._announce()
        printer = self._printer
        if result.status != "completed":
            lines = result.result.strip().splitlines() or [""]
            colour = RED if result.status == "error" else YELLOW
            printer.line(f"  {result.status}: {one_line(lines[0], 200)}", colour)
        else:
            for todo in todos_of(self._waiting[0]) or ():
                printer.line(f"  {todo.line}")
        for change in result.changes[:DIFF_LINES]:
            printer.line(f"  {change.kind} {change.path}", GREEN)
            if change.lines and result.tool_call_id not in self._previewed:
                printer.diff(change.lines, DIFF_LINES)
        del self._waiting[0]
        self._announced = ""
        self._previewed.discard(result.tool_call_id)

    def _release(self) -> None:
        self._printer.write("".join(self._held.values()), answer=True)
        self._held.clear()
        self._printer.end_line()
