"""Where turns' undo data is kept, and how much of it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import trio

from whalepod_actors.ports.workspace import TurnFacts
from whalepod_protocol.workspace import UndoReport

from ..host import Editor
from ..storage.recent import Recent
from ..system.disk import in_thread, make_folder, reporting
from ..text.redaction import Redactor
from ..workspace.roots import Roots
from .baseline import Baseline
from .journal import MAX_TURN_BYTES, Journal
from .rewind import Rewind
from .turn import TurnUndo

MAX_STORE_BYTES = 512 * 2**20
MAX_MEMORY_BYTES = 64 * 2**20
MAX_TURNS = 1000
MAX_REMEMBERED_BYTES = 256 * 2**20
_MAX_REMEMBERED = 256

_NO_DATA = (
    "There is no undo data for this turn: it changed no file, or its data has made way for newer turns."
)


class UndoStore:
    def __init__(self, home: Path, redactor: Redactor | None = None) -> None:
        self._folder = home / "undo"
        self._redactor = redactor or Redactor()
        self._private: dict[str, tuple[str, Journal]] = {}
        """By generation, each with its conversation."""
        self._baselines = Recent[Baseline](MAX_REMEMBERED_BYTES, _MAX_REMEMBERED)

    def turn(self, facts: TurnFacts, roots: Roots, editor: Editor) -> TurnUndo:
        """It costs nothing until the turn changes something."""
        begin = self._begin_in_memory if facts.private else self._begin_on_disk
        return TurnUndo(partial(begin, facts), roots, editor, self._baselines)

    async def undo(
        self,
        roots: Roots,
        generation_id: str,
        *,
        preview: bool = False,
        redo: bool = False,
        editor: Editor | None = None,
    ) -> UndoReport:
        """Unless it is a preview, the caller holds the write lock. Once writing, it is not cancelled."""
        private = self._private.get(generation_id)
        journal = private[1] if private else self._on_disk(generation_id)
        await in_thread("read the undo data", journal.load)
        if not journal.size:
            return UndoReport([], [], [], _NO_DATA)
        rewind = Rewind(journal, roots, await _unsaved(editor or Editor(), list(journal.steps)), redo=redo)
        return await trio.to_thread.run_sync(partial(rewind.run, preview=preview))

    def forget(self, conversation_id: str) -> None:
        """Drop a private chat's copies. A stored one's stay, since it can come back from the trash."""
        for generation_id, (owner, _) in self._private.copy().items():
            if owner == conversation_id:
                self._private.pop(generation_id, None)

    def erase(self, generation_ids: Iterable[str]) -> None:
        """Remove these turns' undo data for good. It blocks, and passes over a turn that has none."""
        for generation_id in generation_ids:
            self._private.pop(generation_id, None)
            with reporting("remove the undo data"):
                self._file(generation_id).unlink(missing_ok=True)

    def _file(self, generation_id: str) -> Path:
        # An id comes from a client, or from an imported history, so it is no file name.
        return self._folder / sha256(generation_id.encode(errors="replace")).hexdigest()[:32]

    def _on_disk(self, generation_id: str) -> Journal:
        return Journal(self._file(generation_id), self._redactor)

    def _begin_on_disk(self, facts: TurnFacts) -> Journal:
        make_folder(self._folder)
        turns = []
        for entry in list(os.scandir(self._folder)):
            # Another process may be pruning too.
            with suppress(FileNotFoundError):
                turns.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        used = MAX_TURN_BYTES
        for count, (_, size, path) in enumerate(sorted(turns, reverse=True), start=2):
            used += size
            if used > MAX_STORE_BYTES or count > MAX_TURNS:
                with suppress(OSError):
                    os.unlink(path)
        return self._on_disk(facts.generation_id)

    def _begin_in_memory(self, facts: TurnFacts) -> Journal:
        used = 0
        for count, (older, (_, journal)) in enumerate(reversed(self._private.copy().items()), start=2):
            used += journal.size
            if used > MAX_MEMORY_BYTES or count > MAX_TURNS:
                self._private.pop(older, None)
        fresh = facts.conversation_id, Journal(None, self._redactor)
        return self._private.setdefault(facts.generation_id, fresh)[1]


async def _unsaved(editor: Editor, paths: list[Path]) -> set[Path]:
    unsaved = set()

    async def ask() -> None:
        while paths:
            buffer = await editor.buffer(path := paths.pop())
            if buffer and buffer.has_unsaved_changes:
                unsaved.add(path)

    # Each question may be a round trip to another process.
    async with trio.open_nursery() as nursery:
        for _ in range(16):
            nursery.start_soon(ask)
    return unsaved
