"""A real endpoint's figures, from the relay's log: for the whole run, and over time."""

import collections
import math
import statistics
from collections.abc import Callable, Sequence

from ..simulator.request import Json
from .meter import Timed
from .spans import levels, percentiles

_MOST_STEPS = 60


def _time_to_first_token(each: Timed) -> float | None:
    return each.first_token_at and each.first_token_at - each.sent_at


def _time_between_tokens(each: Timed) -> float | None:
    """By the server's count, since a delta may hold several tokens."""
    streamed = each.tokens - each.hidden_tokens
    if (
        each.outcome == "completed"
        and each.first_token_at
        and each.last_token_at
        and min(streamed, each.deltas) > 1
    ):
        return (each.last_token_at - each.first_token_at) / (streamed - 1)
    return None


def _longest_pause(each: Timed) -> float | None:
    return each.longest_pause if each.deltas > 1 else None


_TIMES: dict[str, Callable[[Timed], float | None]] = {
    "ttft_ms": _time_to_first_token,
    "inter_token_ms": _time_between_tokens,
    "longest_pause_ms": _longest_pause,
}


def summarise(log: Sequence[Timed]) -> Json:
    if not log:
        return {}
    seconds = max(each.ended_at for each in log) - min(each.sent_at for each in log)
    completed = [each for each in log if each.outcome == "completed"]
    counted = [each for each in completed if each.output_tokens]
    errors = collections.Counter(each.outcome for each in log if each.failed)
    times: Json = {name: percentiles(_seen(measure, log)) for name, measure in _TIMES.items()}
    between = times["inter_token_ms"]["p50"]
    return times | {
        "requests": len(log),
        "requests_per_s": len(completed) / seconds,
        "peak_requests": max((level for _, level in levels(each[:2] for each in log)), default=0),
        "output_tokens_per_s": sum(each.tokens for each in log) / seconds,
        "reply_tokens_per_s": 1000 / between if between else None,
        "mean_input_tokens": statistics.fmean(each.input_tokens for each in counted) if counted else None,
        "mean_output_tokens": statistics.fmean(each.tokens for each in completed) if completed else None,
        "replies_without_usage": len(completed) - len(counted),
        "errors": errors.total(),
        "error_rate": errors.total() / len(log),
        "errors_by_kind": dict(errors.most_common()),
    }


def series(log: Sequence[Timed], start: float, end: float) -> Json:
    """In equal steps, each shown at its middle. A request's times and error go to the step where it ended."""
    count = min(_MOST_STEPS, max(2, len(log) // 2))
    width = (end - start) / count

    def step_at(moment: float) -> int:
        return min(count - 1, max(0, math.floor((moment - start) / width)))

    ended: list[list[Timed]] = [[] for _ in range(count)]
    tokens = [0.0] * count
    for each in log:
        ended[step_at(each.ended_at)].append(each)
        first, last = each.first_token_at or each.ended_at, each.last_token_at or each.ended_at
        steps = range(step_at(first), step_at(last) + 1)
        for step in steps:
            overlap = min(last, start + (step + 1) * width) - max(first, start + step * width)
            tokens[step] += each.tokens * (max(0, overlap) / (last - first) if len(steps) > 1 else 1)
    return {
        "seconds": [(step + 0.5) * width for step in range(count)],
        **{
            name: [percentiles(_seen(_TIMES[name], step))["p50"] for step in ended]
            for name in ("ttft_ms", "inter_token_ms")
        },
        "output_tokens_per_s": [each / width for each in tokens],
        "errors": [sum(each.failed for each in step) for step in ended],
    }


def _seen(measure: Callable[[Timed], float | None], log: Sequence[Timed]) -> list[float]:
    return [value for each in log if (value := measure(each)) is not None]
