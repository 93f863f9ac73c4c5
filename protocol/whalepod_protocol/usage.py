"""Models, their prices, and what requests used."""

from operator import add
from typing import Any, Literal

from attrs import astuple, evolve, field

from .classes import frozen

Effort = Literal["none", "low", "high", "max"]
Purpose = Literal[
    "primary",
    "completion_review",
    "progress_review",
    "security_review",
    "context_summary",
    "vision_analysis",
    "subagent",
]


@frozen
class Prices:
    """US dollars for a million tokens at peak hours."""

    cache_hit: float
    cache_miss: float
    output: float
    off_peak_factor: float = 0.5


@frozen
class ModelInfo:
    context_window: int = 1_048_576
    max_output: int = 393_216
    vision: bool = False
    prices: Prices | None = None
    fields: dict[str, Any] | None = None
    """Merged into each request's body. None removes a field."""
    fields_by_effort: dict[Effort, dict[str, Any]] | None = None
    headers: dict[str, str] | None = field(default=None, repr=False)
    headers_for: str = ""
    """The address of the one server that gets `headers`."""

    def without_secrets(self) -> "ModelInfo":
        return evolve(self, headers=self.headers and dict.fromkeys(self.headers, "[redacted]"))


MODELS = {
    "deepseek-flash": ModelInfo(vision=True, prices=Prices(0.006, 0.30, 1.20)),
    "deepseek-v4-pro": ModelInfo(prices=Prices(0.044, 1.32, 3.96)),
}


@frozen
class Usage:
    requests: int = 0
    input_tokens: int = 0
    cache_hit_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, astuple(self), astuple(other)))

    @property
    def cache_hit_rate(self) -> float:
        return self.cache_hit_tokens / self.input_tokens if self.input_tokens else 0.0
