"""All that was observed in one run."""

from pathlib import Path

import attrs

from .client import Client
from .meter import Timed
from .model import ModelLog
from .resources import Sample
from .scenario import Scenario
from .turn import Delays, Turn


@attrs.define(kw_only=True)
class Record:
    scenario: Scenario
    target: str
    clients: list[Client] = attrs.Factory(list)
    delays: Delays = attrs.Factory(Delays)
    samples: list[Sample] = attrs.Factory(list)
    started_at: float = 0
    ended_at: float = 0
    seconds_alone: float | None = None
    """What one conversation took by itself."""
    model: ModelLog | None = None
    """None against a real endpoint."""
    timed: list[Timed] | None = None
    """Only with an endpoint of the user's."""
    priced: bool = False
    """Whether the costs that the runtime reports are those of the server that answered."""
    workspaces: list[Path] = attrs.Factory(list)
    """Empty for a bridge that was already running."""
    checkouts: dict[str, Path] = attrs.Factory(dict)
    """By conversation."""
    stored: dict[str, str] = attrs.Factory(dict)
    """Each generation's status, as history gave it afterwards."""

    @property
    def turns(self) -> list[Turn]:
        return [turn for client in self.clients for turn in client.turns]
