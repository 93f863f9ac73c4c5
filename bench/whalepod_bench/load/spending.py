"""Asking before a load test spends money."""

import statistics
import sys
from pathlib import Path

from whalepod.net.endpoint import Endpoint
from whalepod_protocol.settings import Settings

from ..documents import BadInput
from ..simulator.cache import BYTES_PER_TOKEN
from .prompts import read_prompts
from .scenario import Scenario
from .tasks import Task

# A guess at one request: the cached part of its prompt, the new part, and a reply with reasoning.
_CACHED_TOKENS, _NEW_TOKENS, _OUTPUT_TOKENS = 4000, 1500, 500


def confirm_spending(scenario: Scenario, settings: Settings, priced: bool, *, agreed: bool) -> None:
    prices = settings.model_info.prices if priced else None
    unbounded = scenario.duration is not None or scenario.neighbours
    if unbounded and (prices or not Endpoint.parse(settings.base_url).loopback):
        raise BadInput(
            "`duration` and `neighbours` have no bound on their cost, so they need the simulator "
            "or a server of your own on this machine."
        )
    weights = scenario.weights
    rounds = sum(weight * (1 + len(Task(kind, 0, "0").calls)) for kind, weight in weights.items())
    requests = scenario.conversations * scenario.turns * (rounds / sum(weights.values()) + scenario.steers)
    cost = "at a price that Whalepod does not know"
    if prices:
        new, output = _new_tokens(scenario), scenario.output_tokens or _OUTPUT_TOKENS
        history = _CACHED_TOKENS + new * scenario.turns / 2
        each = history * prices.cache_hit + new * prices.cache_miss + output * prices.output
        cost = f"likely costing ${max(0.01, requests * each / 1e6):,.2f} at peak prices"
    amount = "an unknown number of" if unbounded else f"about {requests:,.0f}"
    print(
        f"This sends {amount} requests to {settings.model} at {settings.base_url}, {cost}.", file=sys.stderr
    )
    if agreed:
        return
    if not sys.stdin.isatty():
        raise BadInput("Nothing was sent. Pass --yes to agree.")
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadInput("Nothing was sent.")


def _new_tokens(scenario: Scenario) -> float:
    if scenario.prompts:
        sizes = (len(prompt.encode()) for prompt in read_prompts(Path(scenario.prompts)))
        return _NEW_TOKENS + statistics.fmean(sizes) / BYTES_PER_TOKEN
    return scenario.input_tokens or _NEW_TOKENS
