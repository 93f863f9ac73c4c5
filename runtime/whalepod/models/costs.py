"""What a request used, and what that costs."""

import time
from typing import Any

from whalepod_protocol.usage import Prices, Usage

_PEAK_HOURS_UTC = (1, 2, 3, 6, 7, 8, 9)


def usage_of(reported: object, prices: Prices | None, epoch_seconds: float) -> Usage:
    """Servers leave out any part of `usage`, or all of it. That counts as nothing."""
    prompt, output = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
    hits = _count(reported, "prompt_cache_hit_tokens") or _count(
        reported, "prompt_tokens_details", "cached_tokens"
    )
    hits = min(hits, prompt)
    cost = reported_cost(reported)
    if cost is None and prices:
        cost = (hits * prices.cache_hit + (prompt - hits) * prices.cache_miss + output * prices.output) / 1e6
        cost *= 1 if _is_peak(epoch_seconds) else prices.off_peak_factor
    return Usage(
        1,
        prompt,
        hits,
        output,
        _count(reported, "completion_tokens_details", "reasoning_tokens"),
        cost or 0.0,
    )


def reported_cost(reported: Any) -> float | None:
    """OpenRouter's. With the user's own key at a provider, `cost` is only OpenRouter's fee."""
    if (cost := _dollars(_at(reported, "cost"))) is None or reported.get("is_byok") is not True:
        return cost
    return cost + (_dollars(_at(reported, "cost_details", "upstream_inference_cost")) or 0)


def _is_peak(epoch_seconds: float) -> bool:
    """Chinese public holidays are off-peak too. On those days the cost reads high."""
    moment = time.gmtime(epoch_seconds)
    return moment.tm_wday < 5 and moment.tm_hour in _PEAK_HOURS_UTC


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _dollars(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 2**40 else None


def _count(reported: object, *path: str) -> int:
    value = _at(reported, *path)
    return value if type(value) is int and 0 < value < 2**40 else 0
