"""What a user can set. Never a key: those live in the environment, a keyring or the editor."""

from typing import Literal

from attrs import Factory, evolve, field, validators

from .classes import frozen
from .hooks import HookEvent, HookGroup
from .usage import MODELS, ModelInfo
from .usage import Effort as Effort

Mode = Literal["plan", "default", "auto-approve", "full-access"]

MAX_CONCURRENT = 16
DEFAULT_BASE_URL = "https://api.deepseek.com"
DEFAULT_SEARXNG_URL = "http://127.0.0.1:8888"

_positive_if_set = validators.optional(validators.gt(0))


@frozen
class McpServer:
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = Factory(dict)
    url: str = ""
    headers: dict[str, str] = Factory(dict)
    read_only: bool = False
    read_only_tools: tuple[str, ...] = ()
    disabled: bool = False
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.enabled_tools is None or tool in self.enabled_tools)


@frozen
class Choices:
    """One conversation's departures from the settings."""

    model: str | None = None
    effort: Effort | None = None
    mode: Mode | None = None

    def overridden_by(self, other: "Choices") -> "Choices":
        return Choices(other.model or self.model, other.effort or self.effort, other.mode or self.mode)


@frozen
class Settings:
    base_url: str = DEFAULT_BASE_URL
    model: str = "deepseek-flash"
    effort: Effort = "high"
    mode: Mode = "default"
    max_concurrent: int = field(default=8, validator=[validators.ge(1), validators.le(MAX_CONCURRENT)])
    output_reserve: int | None = field(default=None, validator=_positive_if_set)
    spending_limit_usd: float | None = field(default=None, validator=_positive_if_set)
    """For one turn, which then pauses and asks."""
    auto_context: bool = True
    """Whether the active editor and Git changes go to the model unasked."""
    search_engine: Literal["searxng", "deepseek", "off"] = "searxng"
    searxng_url: str = DEFAULT_SEARXNG_URL
    language: Literal["auto", "en", "es", "zh"] = "auto"
    models: dict[str, ModelInfo] = Factory(dict)
    """Added to the built-in models, or replacing them by name."""
    mcp_servers: dict[str, McpServer] = Factory(dict)
    sandbox: Literal["auto", "on", "off"] = "auto"
    """`auto` uses that of Linux, and `on` also the experimental one of macOS."""
    isolated: bool = False
    """Whether new conversations get a checkout of their own, where the workspace is in a Git repository."""
    checkouts_max_gb: float = field(default=20.0, validator=validators.gt(0))
    """For all checkouts together. Past it a new one is refused."""
    checkout_setup: dict[str, str] = Factory(dict)
    """By a workspace's path: the command that builds a checkout's environments, where none can be lent."""
    hooks: dict[HookEvent, tuple[HookGroup, ...]] = Factory(dict)

    @property
    def catalog(self) -> dict[str, ModelInfo]:
        return MODELS | self.models

    @property
    def model_info(self) -> ModelInfo:
        return self.catalog.get(self.model) or ModelInfo()

    def without_header_values(self) -> "Settings":
        return evolve(self, models={name: model.without_secrets() for name, model in self.models.items()})

    def with_choices(self, choices: Choices) -> "Settings":
        return evolve(
            self,
            model=choices.model or self.model,
            effort=choices.effort or self.effort,
            mode=choices.mode or self.mode,
        )
