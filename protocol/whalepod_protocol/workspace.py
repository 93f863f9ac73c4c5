"""Which folders a conversation works in, and what happens to their files."""

from typing import Literal

from .classes import frozen
from .diffs import LineDiff, WithDiff

ChangeKind = Literal["created", "modified", "deleted"]


@frozen
class Folder:
    uri: str
    name: str
    alias: str
    scheme: str = "file"


@frozen
class Capabilities:
    files: bool = True
    search: bool = True
    git: bool = True
    terminal: bool = True


@frozen
class Binding:
    uri: str
    name: str
    revision: str
    folders: tuple[Folder, ...]
    capabilities: Capabilities = Capabilities()
    schema_version: int = 1
    checkout: str = ""
    """The id of the isolated conversation whose checkout stands in for the folders. It is never stored."""


@frozen
class Rebinding:
    from_workspace_uri: str
    to_workspace_uri: str
    at: int


@frozen
class LockHolder:
    conversation_id: str
    generation_id: str
    activity: str
    """The command, or the change to a file, that the lock is held for."""
    since: int
    pid: int | None = None
    """Set when the holder is another process."""


@frozen
class FileChange(WithDiff):
    path: str
    kind: ChangeKind
    lines: LineDiff | None = None
    """Of bounded size. None for binary files, and for a command's change to secret or large ones."""
    by_command: bool = False
    """Changed while a command ran, which cannot be told from the user's typing meanwhile."""


def kind_of_change(before: object | None, after: object | None) -> ChangeKind:
    return "deleted" if after is None else "created" if before is None else "modified"


@frozen
class UndoReport:
    reverted: list[str]
    conflicts: list[str]
    by_command: list[str]
    """Those of `reverted` that changed while a command ran."""
    note: str = ""
    """What could not be undone, and why."""
