"""What the processes under test use, over time."""

import statistics
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import psutil

from ..simulator.request import Json

_MOST_POINTS = 300


class Sample(NamedTuple):
    at: float
    cpu_s: float
    rss_mib: float
    threads: int
    open_files: int
    machine_idle_s: float


def sample(processes: Sequence[psutil.Process]) -> Sample:
    """The sum over these processes. The commands that they run are not counted."""
    return Sample(
        time.monotonic(),
        sum(sum(process.cpu_times()[:2]) for process in processes),
        sum(process.memory_info().rss for process in processes) / 2**20,
        sum(process.num_threads() for process in processes),
        sum(map(_open_files, processes)),
        psutil.cpu_times().idle / (psutil.cpu_count() or 1),
    )


def _open_files(process: psutil.Process) -> int:
    if sys.platform == "win32":
        return process.num_handles()
    return process.num_fds()


def summarise(samples: Sequence[Sample], turns: int) -> Json:
    first, last = samples[0], samples[-1]
    levels = {
        name: [getattr(each, name) for each in samples] for name in ("rss_mib", "threads", "open_files")
    }
    return {
        "cpu_s": last.cpu_s - first.cpu_s,
        "cpu_ms_per_turn": 1000 * (last.cpu_s - first.cpu_s) / turns if turns else None,
        "cpu_percent": _cpu_percent(first, last),
        "machine_busy": max(
            0, 1 - (last.machine_idle_s - first.machine_idle_s) / max(last.at - first.at, 0.1)
        ),
        "peak": {name: max(values) for name, values in levels.items()},
        "growth": {name: _growth(values) for name, values in levels.items()},
    }


def series(samples: Sequence[Sample], start: float) -> Json:
    kept = samples[:: 1 + len(samples) // _MOST_POINTS]
    return {
        "seconds": [each.at - start for each in kept[1:]],
        "cpu_percent": list(map(_cpu_percent, kept, kept[1:])),
        "rss_mib": [each.rss_mib for each in kept[1:]],
        "threads": [each.threads for each in kept[1:]],
        "open_files": [each.open_files for each in kept[1:]],
    }


def _cpu_percent(before: Sample, after: Sample) -> float:
    # The kernel counts CPU in ticks, so a very short interval would show nonsense.
    return 100 * (after.cpu_s - before.cpu_s) / max(after.at - before.at, 0.1)


def _growth(values: list[float]) -> float:
    """From the second quarter of the run to the last. The first is warm-up."""
    quarter = max(1, len(values) // 4)
    return statistics.median(values[-quarter:]) - statistics.median(values[quarter : 2 * quarter])
