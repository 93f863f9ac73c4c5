"""A run's record, boiled down to one JSON object. The table and the page both draw on it."""

import collections
import itertools
import os
import platform
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from ..simulator.request import Json
from . import resources, tokens
from .checks import run_checks
from .record import Record
from .spans import percentiles, slot_seconds
from .turn import Turn

_TIMELINE_TURNS = 600


def build_report(record: Record) -> Json:
    turns = [turn for turn in record.turns if turn.task.conversation >= 0]
    seconds = record.ended_at - record.started_at
    cost = sum(client.cost_usd for client in record.clients)
    prompt_tokens = sum(client.input_tokens for client in record.clients)
    report: Json = {
        "scenario": attrs.asdict(record.scenario),
        "target": record.target,
        "model": {"kind": "simulator" if record.model else "real", "name": record.scenario.model}
        | tokens.summarise(record.timed or ()),
        "machine": f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "seconds": seconds,
        "times_one": seconds / record.seconds_alone if record.seconds_alone else None,
        "conversations": len({turn.task.conversation for turn in turns}),
        "turns": len(turns),
        "neighbour_turns": len(record.turns) - len(turns),
        "outcomes": dict(collections.Counter(turn.outcome for turn in turns).most_common()),
        "faults": sum(each.faulted for each in record.model.served) if record.model else None,
        "throughput": {
            "turns_per_s": len(turns) / seconds,
            "calls_per_s": sum(len(turn.results) for turn in turns) / seconds,
            "deltas_per_s": sum(turn.deltas for turn in turns) / seconds,
        },
        "latency_ms": {name: percentiles(values) for name, values in _latencies(record, turns).items()},
        "slots": {"busy_while_waiting": _slot_use(record)},
        "cache_hit_rate": sum(client.cached_tokens for client in record.clients) / prompt_tokens
        if prompt_tokens
        else None,
        "cost_usd": cost if record.priced and cost else None,
        "resources": resources.summarise(record.samples, len(record.turns)) if record.samples else None,
        "series": resources.series(record.samples, record.started_at) if record.samples else None,
        "model_series": tokens.series(record.timed, record.started_at, record.ended_at)
        if record.timed
        else None,
        "timeline": _timeline(record),
    }
    report["checks"] = run_checks(record) + list(_thresholds(report))
    report["passed"] = not any(check["breaches"] for check in report["checks"])
    rounded: Json = _rounded(report) | {"scenario": report["scenario"]}
    return rounded


def figure(report: Json, path: str) -> float | None:
    """The number at a dotted path, if the run measured it."""
    found: Any = report
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, int | float) else None


def _latencies(record: Record, turns: list[Turn]) -> dict[str, Iterable[float]]:
    return {
        "queue_wait": [turn.accepted_at - turn.due_at for turn in turns if turn.accepted_at],
        "first_token": [turn.first_delta_at - turn.due_at for turn in turns if turn.first_delta_at],
        "turn": [
            turn.ended_at - turn.due_at for turn in turns if turn.ended_at and turn.outcome == "completed"
        ],
        "first_relay": record.delays.first_deltas,
        "relay": record.delays.every_delta,
        "round_overhead": _round_overheads(record, turns),
        "lock_wait": [lease.granted_at - lease.asked_at for turn in turns for lease in turn.leases],
        "stop": [
            turn.ended_at - turn.interrupted_at
            for turn in turns
            if turn.ended_at and turn.interrupted_at and turn.outcome == "cancelled"
        ],
    }


def _round_overheads(record: Record, turns: list[Turn]) -> Iterator[float]:
    """From the end of a reply that reads a file to the next request. Reads need no approval and no lock."""
    reads = {(turn.task.conversation, turn.task.turn) for turn in turns if turn.task.kind == "read"}
    served = [each for each in (record.model.served if record.model else ()) if each[:2] in reads]
    served.sort(key=lambda each: (each.conversation, each.received_at))
    for before, after in itertools.pairwise(served):
        if before[:2] == after[:2] and after.round == before.round + 1 and before.ended_at:
            yield after.received_at - before.ended_at


def _slot_use(record: Record) -> float | None:
    used = offered = 0.0
    for client in record.clients:
        running = [
            (turn.accepted_at, turn.ended_at or record.ended_at) for turn in client.turns if turn.accepted_at
        ]
        waiting = [
            (turn.due_at, turn.accepted_at or turn.ended_at or record.ended_at) for turn in client.turns
        ]
        its_used, its_offered = slot_seconds(running, waiting, record.scenario.max_concurrent)
        used, offered = used + its_used, offered + its_offered
    return used / offered if offered else None


def _timeline(record: Record) -> list[Json]:
    """The first turns of the first workspace, in seconds from the start."""
    start = record.started_at
    spans: list[Json] = [
        {
            "name": turn.task.name,
            "task": turn.task.kind,
            "outcome": turn.outcome,
            "start": turn.accepted_at - start,
            "end": (turn.ended_at or record.ended_at) - start,
            "leases": [[moment - start for moment in lease] for lease in turn.leases],
            "commands": [[access, began - start, ended - start] for access, began, ended in turn.commands],
        }
        for turn in record.clients[0].turns
        if turn.accepted_at
    ]
    return sorted(spans, key=lambda span: span["start"])[:_TIMELINE_TURNS]


def _thresholds(report: Json) -> Iterator[Json]:
    for bound, sign in ("at_most", 1), ("at_least", -1):
        for path, limit in report["scenario"][bound].items():
            value = figure(report, path)
            missed = value is None or sign * value > sign * limit
            examples = ["this run has no such figure" if value is None else f"it is {value:.4g}"]
            name = f"{path} is {bound.replace('_', ' ')} {limit:g}"
            yield {"name": name, "breaches": int(missed), "examples": examples if missed else []}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return round(value, 4) if isinstance(value, float) else value
