"""What goes into the sandbox, and what comes out."""

from collections.abc import Callable, Collection
from typing import Literal

from attrs import field, frozen

from whalepod_protocol.errors import WhalepodError

from .stand_in import StandIn

MAX_WRITTEN_BYTES = 8 * 2**30

Kind = Literal["read_only", "confined"]


class SandboxError(WhalepodError):
    """The sandbox could not be set up for this command, which has not run."""


@frozen
class Policy:
    """Plain data. Every path is absolute."""

    kind: Kind
    """Both see the workspace, the system, toolchains and package caches, and nothing else of the user's.

    `read_only` sees no secret file and has no network, and its writes are thrown away. `confined` has the
    network, and can write the workspace (not Git's hooks or configuration), `temp` and package caches.
    """
    roots: tuple[str, ...]
    cwd: str
    home: str
    """Whalepod's folder. The command never sees it, and what is to be thrown away waits in it."""
    temp: str
    """The conversation's temporary folder, which is the command's `TMPDIR`."""
    environment: dict[str, str] = field(repr=False)
    """As it would be outside. Its `HOME` and `PATH` say where the toolchains are."""
    max_written_bytes: int = MAX_WRITTEN_BYTES
    """For writes that will be thrown away. Half of the free disk space is the bound if that is less."""
    borrowed: tuple[str, ...] = ()
    """More folders to read: the Git objects of a checkout."""
    stand_in: StandIn | None = None
    """Given one, the roots are in its checkout. A confined command must then start among its mounts."""
    starts_at_real_path: bool = False


@frozen
class SecretChecks:
    is_file: Callable[[str], bool]
    """Judges an absolute path by its name alone."""
    is_variable: Callable[[str, str], bool]
    """Takes a name and its value."""
    suspects: Callable[[Collection[str]], list[str]] = list
    """Narrows a folder's names to those worth judging, unless any file in that folder is secret."""


@frozen(order=True)
class Discarded:
    path: str
    change: Literal["created", "modified", "deleted"]
