"""What each operating system's sandbox provides."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ..shell import Launch
from .policy import Discarded
from .scratch import Scratch
from .view import SandboxView


class Enclosure(NamedTuple):
    launch: Launch
    changes: Callable[..., Iterable[Discarded]]
    """What was written under the given folders, and will be thrown away."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def enclose(self, view: SandboxView, scratch: Scratch) -> Enclosure:
        """The view's settings are already in the scratch folder `home`."""
