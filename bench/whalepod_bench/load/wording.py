"""A report's figures in words, the same on the terminal and on the page."""

from collections.abc import Iterator

from ..simulator.request import Json
from .report import figure
from .spans import PERCENTILES

LATENCIES = {
    "model.ttft_ms": "Model, first token",
    "model.inter_token_ms": "Model, between tokens",
    "model.longest_pause_ms": "Model, longest pause",
    "latency_ms.queue_wait": "Queue wait",
    "latency_ms.first_token": "First token",
    "latency_ms.turn": "Whole turn",
    "latency_ms.first_relay": "Relay, first delta",
    "latency_ms.relay": "Relay, every delta",
    "latency_ms.round_overhead": "Round overhead",
    "latency_ms.lock_wait": "Lock wait",
    "latency_ms.stop": "Stop",
}
FIGURES = {
    "times_one": "Times as long as one chat",
    "model.output_tokens_per_s": "Output tokens a second",
    "model.reply_tokens_per_s": "Tokens a second in a reply",
    "model.requests_per_s": "Replies a second",
    "model.error_rate": "Requests that failed",
    "model.peak_requests": "Most requests at once",
    "model.mean_input_tokens": "Input tokens a request",
    "model.mean_output_tokens": "Output tokens a reply",
    "throughput.turns_per_s": "Turns a second",
    "throughput.calls_per_s": "Tool calls a second",
    "throughput.deltas_per_s": "Deltas a second",
    "slots.busy_while_waiting": "Slots busy while work waits",
    "cache_hit_rate": "Prompt tokens cached",
    "cost_usd": "Cost, USD",
    "resources.cpu_s": "CPU, seconds",
    "resources.cpu_ms_per_turn": "CPU a turn, ms",
    "resources.cpu_percent": "CPU, % of a core",
    "resources.machine_busy": "Whole machine busy",
    "resources.peak.rss_mib": "Peak memory, MiB",
    "resources.peak.threads": "Peak threads",
    "resources.peak.open_files": "Peak open files",
}
_LOADS = {"max_concurrent": "Cap", "arrival_rate": "Arrivals/s"}
_RUNTIME_COLUMNS = {
    "throughput.turns_per_s": "Turns/s",
    "latency_ms.queue_wait.p50": "Queue p50, ms",
    "latency_ms.relay.p99": "Relay p99, ms",
    "resources.cpu_percent": "CPU %",
    "resources.peak.rss_mib": "MiB",
}
_MODEL_COLUMNS = {
    "model.output_tokens_per_s": "Tokens/s",
    "model.ttft_ms.p90": "First token p90, ms",
    "model.inter_token_ms.p50": "Between tokens p50, ms",
    "model.error_rate": "Errors",
    "throughput.turns_per_s": "Turns/s",
}
_SHARES = ("slots.busy_while_waiting", "cache_hit_rate", "resources.machine_busy", "model.error_rate")


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 1 else f"{value:.2g}"


def shown(report: Json, path: str) -> str:
    value = figure(report, path)
    return f"{value:.1%}" if value is not None and path in _SHARES else number(value)


def headline(report: Json) -> str:
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in report["outcomes"].items())
    return (
        f"{report['turns']:,} turns in {report['conversations']:,} conversations "
        f"took {report['seconds']:.1f} s: {outcomes}."
    )


def conditions(report: Json) -> str:
    scenario = report["scenario"]
    model = (
        (scenario["model"] or "real model")
        if report["faults"] is None
        else f"simulator with {report['faults']:,} faults"
    )
    return (
        f"{report['target'].capitalize()}, cap {scenario['max_concurrent']}, {model}, "
        f"seed {scenario['seed']}. {report['machine']}."
    )


def figure_rows(report: Json) -> list[list[str]]:
    return [
        [label, shown(report, path)] for path, label in FIGURES.items() if figure(report, path) is not None
    ]


def latencies(report: Json) -> dict[str, Json]:
    """The percentiles that the run measured, by label."""
    return {
        label: {key: figure(report, f"{path}.{key}") for key in ("count", *PERCENTILES)}
        for path, label in LATENCIES.items()
        if figure(report, f"{path}.count")
    }


def latency_rows(report: Json) -> list[list[str]]:
    return [[label, *map(number, row.values())] for label, row in latencies(report).items()]


def sweep_columns(report: Json) -> dict[str, str]:
    """Titles by path: the load, then the figures that some run measured."""
    figures = _MODEL_COLUMNS if "requests" in report["model"] else _RUNTIME_COLUMNS
    return {f"scenario.{report['varied']}": _LOADS[report["varied"]]} | {
        path: title
        for path, title in figures.items()
        if any(figure(run, path) is not None for run in report["sweep"])
    }


def sweep_table(report: Json) -> tuple[list[str], list[list[str]]]:
    columns = sweep_columns(report)
    rows = [
        [*(shown(run, path) for path in columns), "yes" if run["passed"] else "no"] for run in report["sweep"]
    ]
    return [*columns.values(), "Passed"], rows


def findings(report: Json) -> Iterator[str]:
    """Sentences on what no table holds."""
    model = report["model"]
    if errors := model.get("errors_by_kind"):
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in errors.items())
        yield f"{model['errors']:,} of {model['requests']:,} requests failed: {kinds}."
    if uncounted := model.get("replies_without_usage"):
        yield f"The server gave no usage for {uncounted:,} replies, so each delta counts as a token."
    if "capacity" in report:
        yield _capacity(report["capacity"], report["scenario"])


def _capacity(found: Json | None, scenario: Json) -> str:
    if found is None:
        return "No load that was tried meets the thresholds."
    if rate := found.get("arrival_rate"):
        load = f"{rate:.3g} new conversations a second"
    else:
        load = f"a cap of {found['max_concurrent']}"
        load += f" in each of {scenario['workspaces']} workspaces" if scenario["workspaces"] > 1 else ""
    gives = f"{number(found['turns_per_s'])} turns"
    if found["output_tokens_per_s"] is not None:
        gives += f" and {number(found['output_tokens_per_s'])} output tokens"
    at_once = f", from up to {found['peak_requests']} requests at once" if found["peak_requests"] else ""
    beyond = "" if found["limit_found"] else " Nothing higher was tried."
    return f"The highest load that meets the thresholds is {load}: {gives} a second{at_once}.{beyond}"


def breach(check: Json) -> str:
    unlisted = check["breaches"] - len(check["examples"])
    return "; ".join(check["examples"]) + (f"; and {unlisted:,} more" if unlisted else "")
