"""What a host such as an editor can provide to a runtime. The defaults suit a host that has none of it."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import trio

from .system.shell import Launch

LEASES_VARIABLE = "WHALEPOD_LEASES"
"""In a command's environment: the turns whose write locks it runs under, the innermost last."""


class ActiveEditor(NamedTuple):
    path: Path
    selection: str = ""
    start_line: int = 1
    end_line: int = 1


class Buffer(NamedTuple):
    """A file that is open in the editor."""

    unsaved_text: str | None = None
    encoding: str | None = None
    """A Python codec name."""
    dirty: bool = False
    """It has unsaved changes, though their text could not be had."""

    @property
    def has_unsaved_changes(self) -> bool:
        return self.dirty or self.unsaved_text is not None


class Editor:
    """No editor. A host overrides what it can answer; none of these may raise or wait for long."""

    async def active(self) -> ActiveEditor | None:
        return None

    async def buffer(self, path: Path) -> Buffer | None:
        return None

    async def saved_since(self, epoch_seconds: float) -> list[Path]:
        """The files that the user has saved since then."""
        return []

    async def diagnostics(self, path: Path) -> list[str]:
        """Errors in a file that has just been written, one a line."""
        return []


async def unsaved_among(editor: Editor, paths: Iterable[Path]) -> set[Path]:
    unasked, unsaved = list(paths), set()

    async def ask() -> None:
        while unasked:
            buffer = await editor.buffer(path := unasked.pop())
            if buffer and buffer.has_unsaved_changes:
                unsaved.add(path)

    # Each question may be a round trip to another process.
    async with trio.open_nursery() as nursery:
        for _ in range(16):
            nursery.start_soon(ask)
    return unsaved


class Command(NamedTuple):
    line: str
    cwd: Path
    timeout_seconds: float
    env: Mapping[str, str]
    """To be added to the terminal's own environment."""
    enclose: Callable[[Mapping[str, str]], Awaitable[Launch]] | None = None
    """Sets up its sandbox, given its whole environment. Only Whalepod's own terminals are ever given one."""

    @property
    def generation_id(self) -> str:
        """The turn that runs it, or nothing for a job."""
        return self.env.get(LEASES_VARIABLE, "").rpartition(" ")[2]


class Terminal(Protocol):
    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        """Run it once, and return its exit status, or None if it timed out.

        However this ends, cancellation included, every process that it started has ended too.
        """


class Secrets(Protocol):
    """Keeps API keys by normalised origin."""

    async def get(self, origin: str) -> str | None: ...

    async def set(self, origin: str, key: str | None) -> None:
        """None forgets it."""


class Host:
    """What the host provides. It may change while a runtime is open, as when an editor connects."""

    def __init__(
        self,
        *,
        editor: Editor | None = None,
        terminal: Terminal | None = None,
        secrets: Secrets | None = None,
        trusted: bool = True,
    ) -> None:
        self.editor = editor or Editor()
        self.terminal = terminal
        """None runs commands headless."""
        self.secrets = secrets
        """None uses the system's keyring."""
        self.trusted = trusted
        self.trusted_folders: Collection[Path] | None = None
        """The real paths that `trusted` speaks for, with all that is under them. None is every folder."""

    def trusts(self, folders: Iterable[Path]) -> bool:
        """Whether a conversation in these real folders may change, undo or run anything."""
        limits = self.trusted_folders
        return self.trusted and (
            limits is None or all(any(map(folder.is_relative_to, limits)) for folder in folders)
        )
