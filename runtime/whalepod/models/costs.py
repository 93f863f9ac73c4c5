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
    cost = 0.0
    if prices:
        cost = (hits * prices.cache_hit + (prompt - hits) * prices.cache_miss + output * prices.output) / 1e6
        cost *= 1 if _is_peak(epoch_seconds) else prices.off_peak_factor
    return Usage(
        1, prompt, hits, output, _count(reported, "completion_tokens_details", "reasoning_tokens"), cost
    )


def _is_peak(epoch_seconds: float) -> bool:
    """Chinese public holidays are off-peak too. On those days the cost reads high."""
    moment = time.gmtime(epoch_seconds)
    return moment.tm_wday < 5 and moment.tm_hour in _PEAK_HOURS_UTC


def _count(value: Any, *path: str) -> int:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is int and 0 < value < 2**40 else 0
