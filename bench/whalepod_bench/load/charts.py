"""Plots as inline SVG. Their colours come from the page's style sheet."""

import math
from collections.abc import Callable, Sequence
from html import escape

from ..simulator.request import Json
from .spans import lanes
from .wording import number

Scale = Callable[[float], float]
_WIDE = 960
_MOST_DOTS = 20


def line_chart(title: str, xs: Sequence[float], ys: Sequence[float | None], x_unit: str) -> str:
    """Empty if nothing was measured."""
    if not (known := [(a, b) for a, b in zip(xs, ys, strict=True) if b is not None]):
        return ""
    x_ticks, y_ticks = _ticks(max(xs)), _ticks(max(b for _, b in known))
    x, y = _scale(0, x_ticks[-1], 48, 440), _scale(0, y_ticks[-1], 140, 10)
    parts = [
        _line(48, y(tick), 440, y(tick)) + _text(42, y(tick) + 4, f"{tick:,g}", "end") for tick in y_ticks
    ]
    parts += [_text(x(tick), 158, f"{tick:g}{x_unit}") for tick in x_ticks]
    points = " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in known)
    if len(known) <= _MOST_DOTS:
        parts += [f'<circle class="median" cx="{x(a):.1f}" cy="{y(b):.1f}" r="2.5"/>' for a, b in known]
    return _figure(title, 464, 166, [*parts, f'<polyline class="trace" points="{points}"/>'])


def latency_chart(latencies: dict[str, Json]) -> str:
    rows = list(latencies.items())
    top = math.ceil(math.log10(max([1, *(row["max"] for _, row in rows)])))
    power = _scale(-1, top, 160, _WIDE - 40)

    def x(milliseconds: float) -> float:
        return power(math.log10(max(milliseconds, 0.1)))

    bottom = 26 * len(rows) + 6
    parts = [
        _line(power(tick), 0, power(tick), bottom) + _text(power(tick), bottom + 16, f"{10**tick:,g} ms")
        for tick in range(-1, top + 1)
    ]
    for index, (label, row) in enumerate(rows):
        y = 26 * index + 16
        parts += _text(148, y + 4, label, "end"), _line(x(row["p50"]), y, x(row["max"]), y, "whisker")
        parts.append(
            _box(x(row["p50"]), x(row["p99"]), y - 5, 10, "completed", f"p99 {number(row['p99'])} ms")
        )
        parts.append(f'<circle class="median" cx="{x(row["p50"]):.1f}" cy="{y}" r="5"/>')
    return _figure("Median (dot), to p99 (bar), to the slowest (line)", _WIDE, bottom + 24, parts)


def timeline_chart(turns: Sequence[Json]) -> str:
    slots = lanes((turn["start"], turn["end"]) for turn in turns)
    ticks = _ticks(max(turn["end"] for turn in turns))
    x = _scale(0, ticks[-1], 56, _WIDE - 20)
    lock_row = 16 * (max(slots) + 1) + 10
    parts = [_line(x(t), 0, x(t), lock_row + 18) + _text(x(t), lock_row + 34, f"{t:g} s") for t in ticks]
    parts += [_text(48, 16 * slot + 11, f"slot {slot + 1}", "end") for slot in set(slots)]
    parts.append(_text(48, lock_row + 11, "lock", "end"))
    for turn, slot in zip(turns, slots, strict=True):
        about = f"{turn['name']}: {turn['task']}, {turn['outcome']}"
        parts.append(_box(x(turn["start"]), x(turn["end"]) - 1, 16 * slot, 13, turn["outcome"], about))
        for asked, granted, released in turn["leases"]:
            parts.append(_box(x(asked), x(granted), 16 * slot, 13, "waiting", about))
            parts += [_box(x(granted), x(released), y, 13, "holding", about) for y in (16 * slot, lock_row)]
        for access, began, ended in turn["commands"]:
            parts.append(_box(x(began), x(ended), 16 * slot, 13, access, about))
    return _figure(f"The first {len(turns):,} turns of the first workspace", _WIDE, lock_row + 42, parts)


def _ticks(top: float) -> list[float]:
    """Round numbers from zero to at least `top`."""
    top = top or 1
    unit = 10 ** math.floor(math.log10(top / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if top / (unit * factor) <= 5)
    return [step * index for index in range(math.ceil(top / step) + 1)]


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: start + (value - low) / (high - low) * (end - start)


def _line(x1: float, y1: float, x2: float, y2: float, style: str = "grid") -> str:
    return f'<path class="{style}" d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _box(left: float, right: float, y: float, height: float, style: str, about: str) -> str:
    size = f'x="{left:.1f}" y="{y}" width="{max(right - left, 0.5):.1f}" height="{height}"'
    return f'<rect class="{escape(style)}" {size}><title>{escape(about)}</title></rect>'


def _figure(title: str, width: int, height: int, parts: Sequence[str]) -> str:
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
        "</figure>"
    )
