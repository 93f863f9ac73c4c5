"""The runtime's promises, checked from outside. Each check yields its breaches."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from ..simulator.request import Json
from .record import Record
from .spans import levels
from .tasks import COMMAND_LOG

Check = Callable[[Record], Iterable[str]]


def run_checks(record: Record) -> list[Json]:
    """Only those that this kind of run can make."""
    checks = _ALWAYS | (_SIMULATED if record.model else {})
    checks |= _ON_DISK if record.model and record.workspaces else {}
    found = {name: list(check(record)) for name, check in checks.items()}
    return [{"name": name, "breaches": len(each), "examples": each[:3]} for name, each in found.items()]


def _one_outcome(record: Record) -> Iterator[str]:
    for turn in record.turns:
        if len(turn.outcomes) != 1:
            yield f"{turn.task.name} had {len(turn.outcomes)} outcomes"
        elif turn.late_events:
            yield f"{turn.task.name} had {turn.late_events} events after its outcome"


def _stored(record: Record) -> Iterator[str]:
    for turn in record.turns:
        stored = record.stored.get(turn.generation_id, "nothing")
        if turn.generation_id and turn.outcomes and stored != turn.outcome:
            yield f"{turn.task.name} ended as {turn.outcome}, and history has {stored}"


def _one_generation(record: Record) -> Iterator[str]:
    return (f"{name} began too early" for client in record.clients for name in client.overlaps)


def _one_result(record: Record) -> Iterator[str]:
    return (f"{turn.task.name}: {fault}" for turn in record.turns for fault in turn.call_faults)


def _nothing_rejected(record: Record) -> Iterator[str]:
    return (complaint for client in record.clients for complaint in client.complaints)


def _something_answered(record: Record) -> Iterator[str]:
    if all(turn.outcome == "error" for turn in record.turns):
        yield f"every turn failed: {record.turns[0].error}"


def _explained_outcomes(record: Record) -> Iterator[str]:
    assert record.model
    faulted = {(each.conversation, each.turn) for each in record.model.served if each.faulted}
    for turn in record.turns:
        if turn.outcome == "error":
            if turn.error_code == "internal" or (turn.task.conversation, turn.task.turn) not in faulted:
                yield f"{turn.task.name} failed: {turn.error}"
        elif turn.outcome in ("cancelled", "interrupted") and not turn.interrupted_at:
            yield f"{turn.task.name} was {turn.outcome} unasked"


def _whole_text(record: Record) -> Iterator[str]:
    scenario = record.scenario
    for turn in record.turns:
        sent = scenario.reasoning_deltas * (len(turn.task.calls) + 1) + scenario.text_deltas
        shown = sum(turn.shown.values())
        if turn.out_of_order:
            yield f"{turn.task.name} had {turn.out_of_order} deltas out of order"
        elif turn.outcome == "completed" and turn.task.conversation >= 0 and shown != sent:
            yield f"{turn.task.name} shows {shown} of {sent} deltas"


def _within_cap(record: Record) -> Iterator[str]:
    assert record.model
    runtimes = len(record.clients)
    for runtime in range(runtimes):
        spans = (
            (each.received_at, each.ended_at)
            for each in record.model.served
            if each.ended_at and max(each.conversation, 0) % runtimes == runtime
        )
        if (peak := max((level for _, level in levels(spans)), default=0)) > record.scenario.max_concurrent:
            yield f"the model served {peak} at once"


def _valid_requests(record: Record) -> list[str]:
    assert record.model
    return record.model.refusals


def _work_done(record: Record) -> Iterator[str]:
    for turn in record.turns:
        yield from (f"{turn.task.name}: {error}" for error in turn.tool_errors)
        workspace = record.workspaces[turn.workspace]
        note = record.checkouts.get(turn.conversation_id, workspace) / turn.task.note_path
        edited = turn.task.kind in ("edit", "test", "build") and turn.outcome == "completed"
        if edited and not (note.exists() and note.read_text() == "final\n"):
            yield f"{turn.task.note_path} lacks its edit"
        if record.scenario.isolated and (workspace / turn.task.note_path).exists():
            yield f"{turn.task.note_path} is in the workspace, and not only in its checkout"


def _serial_commands(record: Record) -> Iterator[str]:
    for log in (folder / COMMAND_LOG for folder in (*record.workspaces, *record.checkouts.values())):
        for before, line in itertools.pairwise(log.read_text().split() if log.exists() else ()):
            if line.startswith("end:") and before != line.replace("end:", "start:"):
                yield f"{before} came just before {line}"


_ALWAYS: dict[str, Check] = {
    "Every turn has exactly one outcome": _one_outcome,
    "History holds the outcome that was published": _stored,
    "A conversation runs one generation at a time": _one_generation,
    "Every tool call has exactly one result": _one_result,
    "The runtime takes every request": _nothing_rejected,
    "The model answers": _something_answered,
}
_SIMULATED: dict[str, Check] = {
    "A turn ends early only for a fault, a stop or a steer": _explained_outcomes,
    "Text arrives whole, once and in order": _whole_text,
    "Generations stay within the cap": _within_cap,
    "The API accepts every request": _valid_requests,
}
_ON_DISK: dict[str, Check] = {
    "Tools succeed, and edits are on disk": _work_done,
    "Commands in one workspace never overlap": _serial_commands,
}
