"""One scenario at several loads, and the highest of them that meets its thresholds."""

from collections.abc import Callable

import attrs

from ..simulator.request import Json
from .report import figure
from .scenario import MOST_ARRIVALS, Scenario

Run = Callable[[Scenario], Json]

_CAPS = (1, 2, 4, 8, 16)
_RATE_FACTORS = (1, 2, 4, 8, 16, 32)
_RATE_PRECISION = 1.05
_USUAL_ERROR_RATE = 0.01
_AT_CAPACITY = (
    "throughput.turns_per_s",
    "model.requests_per_s",
    "model.output_tokens_per_s",
    "model.peak_requests",
)


def sweep(scenario: Scenario, run: Run) -> Json:
    """The run at the highest cap, with the figures and the breaches of the others."""
    reports = [run(attrs.evolve(scenario, max_concurrent=cap)) for cap in _CAPS]
    breached = [
        check | {"name": f"{check['name']} (cap {report['scenario']['max_concurrent']})"}
        for report in reports[:-1]
        for check in report["checks"]
        if check["breaches"]
    ]
    return _with_all_runs(reports[-1], reports, "max_concurrent") | {
        "checks": reports[-1]["checks"] + breached,
        "passed": all(report["passed"] for report in reports),
    }


def find_capacity(scenario: Scenario, run: Run, *, counts_errors: bool) -> Json:
    """Double the load until it is too much, then narrow the gap. Gives the best run that passed."""
    if counts_errors and not any(path.startswith("model.error") for path in scenario.at_most):
        # A server that turns most requests away answers the others quickly.
        scenario = attrs.evolve(scenario, at_most=scenario.at_most | {"model.error_rate": _USUAL_ERROR_RATE})
    rate = scenario.arrival_rate
    varied = "arrival_rate" if rate else "max_concurrent"
    reports: dict[float, Json] = {}
    met: float = 0
    missed: float = 0

    def attempt(load: float) -> None:
        nonlocal met, missed
        change: Json = {varied: load}
        reports[load] = run(attrs.evolve(scenario, **change))
        if reports[load]["passed"]:
            met = load
        elif met:  # A threshold on throughput can be missed for too little load.
            missed = load

    for load in (
        [rate * factor for factor in _RATE_FACTORS if rate * factor <= MOST_ARRIVALS] if rate else _CAPS
    ):
        if not missed:
            attempt(load)
    while missed > (met * _RATE_PRECISION if rate else met + 1):
        attempt((met + missed) / 2 if rate else (met + missed) // 2)
    return _with_all_runs(reports[met or min(reports)], [reports[load] for load in sorted(reports)], varied)


def _with_all_runs(shown: Json, reports: list[Json], varied: str) -> Json:
    joined = shown | {
        "varied": varied,
        "sweep": [report | {"series": None, "model_series": None, "timeline": []} for report in reports],
    }
    if not (shown["scenario"]["at_most"] or shown["scenario"]["at_least"]):
        return joined
    best = next((report for report in reversed(reports) if report["passed"]), None)
    if best is None:
        return joined | {"capacity": None}
    figures = {path.partition(".")[2]: figure(best, path) for path in _AT_CAPACITY}
    return joined | {
        "capacity": {varied: best["scenario"][varied], **figures, "limit_found": best is not reports[-1]}
    }
