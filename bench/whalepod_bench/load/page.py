"""A report as one HTML page that needs no script and no network."""

import json
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from whalepod_protocol.timeline import ACCESS_NAMES

from ..simulator.request import Json
from . import charts, wording
from .report import figure
from .spans import PERCENTILES

_SERIES = {
    "cpu_percent": "CPU, % of a core",
    "rss_mib": "Memory, MiB",
    "open_files": "Open files",
    "threads": "Threads",
}
_MODEL_SERIES = {
    "ttft_ms": "Time to first token, median, ms",
    "inter_token_ms": "Time between tokens, median, ms",
    "output_tokens_per_s": "Output tokens a second",
    "errors": "Requests that failed",
}
_KEYS = {
    "completed": "completed",
    "cancelled": "stopped or steered",
    "error": "failed",
    "waiting": "waiting for the lock",
    "holding": "holding the lock",
    **{str(access): f"command, {name}" for access, name in ACCESS_NAMES.items()},
}


def render_page(report: Json) -> str:
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Whalepod load test</title><style>{style}</style>" + "\n".join(_sections(report))
    )


def _sections(report: Json) -> Iterator[str]:
    verdict = '<span class="good">passed</span>' if report["passed"] else '<span class="bad">failed</span>'
    yield f"<h1>Whalepod load test: {verdict}</h1><p>{escape(wording.headline(report))}</p>"
    yield f"<p><small>{escape(wording.conditions(report))}</small></p>"
    yield from (f"<p><b>{escape(finding)}</b></p>" for finding in wording.findings(report))
    tiles = (f"<div><dt>{label}</dt><dd>{value}</dd></div>" for label, value in wording.figure_rows(report))
    yield f"<dl>{''.join(tiles)}</dl>"
    if "sweep" in report:
        yield "<h2>By the load</h2>" + _table(*wording.sweep_table(report)) + _plots_by_load(report)
    yield "<h2>Latency</h2>" + _table(["Milliseconds", "count", *PERCENTILES], wording.latency_rows(report))
    yield charts.latency_chart(wording.latencies(report))
    if series := report["model_series"]:
        yield "<h2>The model over time</h2>" + _plots_over_time(series, _MODEL_SERIES)
    if report["timeline"]:
        keys = "".join(f'<span class="key {style}"></span>{label}' for style, label in _KEYS.items())
        yield "<h2>Slots and the write lock</h2>" + charts.timeline_chart(report["timeline"])
        yield f"<small>{keys}</small>"
    if series := report["series"]:
        yield "<h2>Resources</h2>" + _plots_over_time(series, _SERIES)
    yield f"<h2>Checks</h2><ul>{''.join(map(_check, report['checks']))}</ul>"
    scenario = escape(json.dumps(report["scenario"], indent=2))
    yield f"<h2>Scenario</h2><details><summary>As JSON</summary><pre>{scenario}</pre></details>"


def _plots_over_time(series: Json, titles: dict[str, str]) -> str:
    return _in_pairs(
        charts.line_chart(title, series["seconds"], series[name], " s") for name, title in titles.items()
    )


def _plots_by_load(report: Json) -> str:
    (_, load), *columns = wording.sweep_columns(report).items()
    loads = [run["scenario"][report["varied"]] for run in report["sweep"]]
    return _in_pairs(
        charts.line_chart(
            f"{title}, by {load.lower()}", loads, [figure(run, path) for run in report["sweep"]], ""
        )
        for path, title in columns[:4]
    )


def _in_pairs(plots: Iterable[str]) -> str:
    return f'<div class="pairs">{"".join(plots)}</div>'


def _check(check: Json) -> str:
    if check["breaches"]:
        return f'<li class="bad">✗ {escape(check["name"])}: {escape(wording.breach(check))}</li>'
    return f'<li><span class="good">✓</span> {escape(check["name"])}</li>'


def _table(titles: Iterable[str], rows: list[list[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row('th', titles)}{''.join(row('td', cells) for cells in rows)}</table>"
