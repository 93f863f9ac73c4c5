"""What a load test does. Every random choice follows from the seed and the place where it is made."""

import random
import tomllib
from pathlib import Path
from typing import Any

import attrs
from attrs import field, frozen
from attrs.validators import deep_iterable, deep_mapping, ge, gt, in_, le, lt, min_len, optional

from whalepod_protocol.settings import MAX_CONCURRENT

from ..documents import BadInput, read_document, structure

BUILT_IN = Path(__file__).with_name("scenarios")
TASKS = ("chat", "read", "search", "edit", "command", "test", "build")
NEIGHBOURS = ("large_search", "huge_history")
MOST_ARRIVALS = 10_000.0

_SHARE = [ge(0.0), le(1.0)]
_SECONDS = [ge(0.0), lt(1e6)]


@frozen(kw_only=True)
class Scenario:
    seed: int = 1
    conversations: int = field(default=32, validator=[ge(1), le(1_000_000)])
    turns: int = field(default=3, validator=[ge(1), le(10_000)])
    duration: float | None = field(default=None, validator=optional(_SECONDS))
    clients: int = field(default=32, validator=[ge(1), le(10_000)])
    arrival_rate: float | None = field(default=None, validator=optional([gt(0.0), le(MOST_ARRIVALS)]))
    think: float = field(default=0.0, validator=_SECONDS)

    max_concurrent: int = field(default=MAX_CONCURRENT, validator=[ge(1), le(MAX_CONCURRENT)])
    workspaces: int = field(default=1, validator=[ge(1), le(16)])
    isolated: bool = False
    mix: dict[str, float] = field(
        factory=lambda: {"chat": 4, "read": 3, "search": 1, "edit": 2, "command": 1},
        validator=deep_mapping(in_(TASKS), _SECONDS),
    )
    neighbours: tuple[str, ...] = field(default=(), validator=deep_iterable(in_(NEIGHBOURS)))

    model: str | None = field(default=None, validator=optional(min_len(1)))
    prompts: str | None = field(default=None, validator=optional(min_len(1)))
    """The path of a file."""
    input_tokens: int | None = field(default=None, validator=optional([ge(1), le(400_000)]))
    output_tokens: int | None = field(default=None, validator=optional([ge(1), le(400_000)]))
    ignore_eos: bool = True

    pace: float = field(default=200.0, validator=_SECONDS)
    reasoning_deltas: int = field(default=20, validator=[ge(0), le(5000)])
    text_deltas: int = field(default=60, validator=[ge(1), le(5000)])
    faults: float = field(default=0.02, validator=_SHARE)
    stops: float = field(default=0.05, validator=_SHARE)
    steers: float = field(default=0.05, validator=_SHARE)

    against_one: bool = False
    """Run one conversation alone first, and report how many times as long all of them take."""
    patience: float = field(default=120.0, validator=[gt(0.0), lt(1e6)])
    at_most: dict[str, float] = attrs.Factory(dict)
    at_least: dict[str, float] = attrs.Factory(dict)

    def __attrs_post_init__(self) -> None:
        if not sum(self.mix.values()):
            raise ValueError("'mix' needs a task with a weight above 0")
        if self.stops + self.steers > 1:
            raise ValueError("'stops' and 'steers' add up to more than 1")
        if self.prompts and self.input_tokens:
            raise ValueError("'prompts' have their own lengths, so 'input_tokens' cannot be set too")

    @property
    def weights(self) -> dict[str, float]:
        """Of the kinds of turn that are sent."""
        return {"prompt": 1} if self.prompts or self.input_tokens or self.output_tokens else self.mix

    def dice(self, *place: object) -> random.Random:
        return random.Random(repr((self.seed, *place)))


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load_scenario(name: str | None, changes: dict[str, Any]) -> Scenario:
    """`name` is a built-in scenario, a scenario file, or a report whose run is to be repeated."""
    document = {}
    if name in built_in_names():
        document = read_document(BUILT_IN / f"{name}.toml")
    elif name:
        if not Path(name).exists():
            raise BadInput(f"{name} is neither a file nor one of {', '.join(built_in_names())}")
        document = read_document(Path(name))
    if isinstance(document, dict):
        document = dict(document["scenario"] if "latency_ms" in document else document)
        if name and isinstance(prompts := document.get("prompts"), str):
            document["prompts"] = str(Path(name).absolute().parent / prompts)
        document |= changes
    return structure(document, Scenario, name or "scenario")


def parse_change(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise BadInput(f"--set {text}: expected a line of TOML, such as faults=0.1") from None
