"""A report on the terminal."""

from collections.abc import Sequence

from rich.console import Console

from ..simulator.request import Json
from ..terminal import new_table
from . import wording
from .spans import PERCENTILES


def print_report(report: Json, console: Console) -> None:
    console.print(wording.headline(report), style="bold")
    console.print(wording.conditions(report), style="dim")
    _print_table(console, ["Milliseconds", "count", *PERCENTILES], wording.latency_rows(report))
    _print_table(console, ["Whole run", ""], wording.figure_rows(report))
    if "sweep" in report:
        _print_table(console, *wording.sweep_table(report))
    for finding in wording.findings(report):
        console.print(finding, style="bold")
    for check in report["checks"]:
        if check["breaches"]:
            console.print(f"FAILED {check['name']}: {wording.breach(check)}", style="red")
    held = sum(not check["breaches"] for check in report["checks"])
    console.print(
        f"{held} of {len(report['checks'])} checks held.", style="green" if report["passed"] else "red"
    )


def _print_table(console: Console, titles: Sequence[str], rows: list[list[str]]) -> None:
    table = new_table(*titles)
    for row in rows:
        table.add_row(*row)
    console.print(table)
