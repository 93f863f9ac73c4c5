"""Which folders a conversation works in, and what happens to their files."""

from typing import Literal

from attrs import frozen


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
class FileChange:
    path: str
    kind: Literal["created", "modified", "deleted"]
    diff: str = ""
    """A unified diff of bounded size; empty for binary files, and for a command's to secret or large ones."""
    by_command: bool = False
    """Changed while a command ran, which cannot be told from the user's typing meanwhile."""


@frozen
class UndoReport:
    reverted: list[str]
    conflicts: list[str]
    by_command: list[str]
    """Those of `reverted` that changed while a command ran."""
    note: str = ""
    """What could not be undone, and why."""
