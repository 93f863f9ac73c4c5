"""`whalepod-bench diff`: two load reports side by side."""

import argparse
from pathlib import Path

from ..documents import BadInput, read_document
from ..simulator.request import Json
from ..terminal import new_console, new_table
from .report import figure
from .wording import FIGURES, LATENCIES, shown

_ROWS = FIGURES | {
    f"{path}.{rank}": f"{label}, {rank} ms" for path, label in LATENCIES.items() for rank in ("p50", "p99")
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, help="a report from `load --json`")
    parser.add_argument("after", type=Path)


def run(args: argparse.Namespace) -> int:
    before, after = _read_report(args.before), _read_report(args.after)
    table = new_table("", "before", "after", "change")
    for path, label in _ROWS.items():
        old, new = figure(before, path), figure(after, path)
        if (old, new) != (None, None):
            change = f"{new / old - 1:+.0%}" if old and new is not None else ""
            table.add_row(label, shown(before, path), shown(after, path), change)
    console = new_console()
    console.print(table)
    old_terms, new_terms = _terms(before), _terms(after)
    for name, old_term in old_terms.items():
        if old_term != new_terms.get(name):
            console.print(f"The runs differ in {name}: {old_term}, then {new_terms.get(name)}.")
    return 0


def _terms(report: Json) -> Json:
    terms = {name: report.get(name) for name in ("target", "machine", "passed")}
    return (
        terms
        | {"kind of model": "real" if report.get("faults") is None else "simulator"}
        | dict(report["scenario"])
    )


def _read_report(path: Path) -> Json:
    report = read_document(path)
    if not (isinstance(report, dict) and "latency_ms" in report and isinstance(report.get("scenario"), dict)):
        raise BadInput(f"{path} is not a report from `whalepod-bench load --json`")
    return report
