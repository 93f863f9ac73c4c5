"""Arithmetic on spans of time."""

import itertools
import math
from collections.abc import Iterable

from ..simulator.request import Json

Span = tuple[float, float]
PERCENTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}


def percentiles(seconds: Iterable[float]) -> Json:
    """By nearest rank, so each figure is a value that was seen."""
    ranked = sorted(seconds)
    return {"count": len(ranked)} | {
        name: 1000 * ranked[math.ceil(share * len(ranked)) - 1] if ranked else None
        for name, share in PERCENTILES.items()
    }


def levels(spans: Iterable[Span]) -> list[tuple[float, int]]:
    """Each moment at which the number of open spans changes, and that number."""
    edges = sorted(edge for start, end in spans if end > start for edge in ((start, 1), (end, -1)))
    return list(zip((at for at, _ in edges), itertools.accumulate(step for _, step in edges), strict=True))


def slot_seconds(running: Iterable[Span], waiting: Iterable[Span], slots: int) -> tuple[float, float]:
    """While anything waited: the slot-seconds that were used, and those that there were."""
    changes = [(at, "running", level) for at, level in levels(running)]
    changes += [(at, "waiting", level) for at, level in levels(waiting)]
    changes.sort(key=lambda change: change[0])
    now = {"running": 0, "waiting": 0}
    used = offered = 0.0
    for (at, name, level), (until, _, _) in itertools.pairwise(changes):
        now[name] = level
        # Three turns cannot fill sixteen slots, so only slots that had work to take count as offered.
        if now["waiting"]:
            used += (until - at) * min(slots, now["running"])
            offered += (until - at) * min(slots, now["running"] + now["waiting"])
    return used, offered


def lanes(spans: Iterable[Span]) -> list[int]:
    """For spans in order of their start, the first lane in which each fits."""
    free_from: list[float] = []
    chosen = []
    for start, end in spans:
        lane = next((index for index, free in enumerate(free_from) if free <= start), len(free_from))
        free_from[lane : lane + 1] = [end]
        chosen.append(lane)
    return chosen
