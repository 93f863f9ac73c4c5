"""Where turns' undo data is kept, and how much of it."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from attrs import evolve

from whalepod_actors.ports.workspace import TurnFacts, UndoOutcome, UndoRequest
from whalepod_protocol.review import NetChange
from whalepod_protocol.workspace import FileChange, UndoReport

from ..host import Editor, unsaved_among
from ..storage.recent import Recent
from ..system.disk import Stamp, in_thread, make_folder, reporting
from ..system.platform import CORES
from ..text.redaction import Redactor
from ..workspace.roots import Roots
from .journal import MAX_TURN_BYTES, Journal
from .turn import TurnUndo

if TYPE_CHECKING:
    from .baseline import Baseline

MAX_STORE_BYTES = 512 * 2**20
MAX_MEMORY_BYTES = 64 * 2**20
MAX_TURNS = 1000
MAX_REMEMBERED_BYTES = 256 * 2**20
_MAX_REMEMBERED = 256
_MAY_BE_GROWING = 64

_SHARING = " is shared"
_NO_DATA = (
    "There is no undo data for this turn: it changed no file, or its data has made way for newer turns."
)
_SOME_DATA = "The undo data of some turns has made way for newer turns, so their changes stay as they are."


class UndoStore:
    def __init__(self, home: Path, redactor: Redactor | None = None) -> None:
        self._folder = home / "undo"
        self._redactor = redactor or Redactor()
        self._private: dict[str, tuple[str, Journal]] = {}
        """By generation, each with its conversation."""
        self._baselines: Recent[Baseline] = Recent(MAX_REMEMBERED_BYTES, _MAX_REMEMBERED)
        self._cores = trio.CapacityLimiter(CORES)
        self._newest_first: list[tuple[Stamp, str]] = []
        """The folder's files, as the last pruning left them."""

    def turn(self, facts: TurnFacts, roots: Roots, editor: Editor) -> TurnUndo:
        """It costs nothing until the turn changes something."""
        begin = self._begin_in_memory if facts.private else self._begin_on_disk
        return TurnUndo(partial(begin, facts), roots, editor, self._baselines, self._cores)

    async def undo(self, roots: Roots, request: UndoRequest, editor: Editor | None = None) -> UndoOutcome:
        """Unless it is a preview, the caller holds the write lock. Once writing, it is not cancelled."""
        from .selection import Selection

        journals = await self._journals(request.generation_ids)
        if not journals:
            return UndoOutcome(UndoReport([], [], [], _NO_DATA), [])
        selection = await trio.to_thread.run_sync(Selection, request, journals, roots)
        unsaved = await unsaved_among(editor or Editor(), selection.paths)
        report, turns = await trio.to_thread.run_sync(selection.run, unsaved)
        if len(journals) < len(request.generation_ids) and request.hunks is None:
            report = evolve(report, note=f"{report.note}\n{_SOME_DATA}".strip())
        return UndoOutcome(report, turns)

    async def changes(
        self, roots: Roots, turns: Iterable[str], recorded: Iterable[tuple[FileChange, bool]], *, diffs: bool
    ) -> list[NetChange]:
        from .review import net_changes

        journals = [*(await self._journals(turns)).values()]
        return await trio.to_thread.run_sync(partial(net_changes, recorded, journals, roots, diffs=diffs))

    async def share(self, generation_ids: Iterable[str], conversation_ids: Collection[str]) -> None:
        """Note that these conversations all have those turns, so that each hears of an undo."""
        for turn in await self._journals(generation_ids):
            await in_thread("save the undo data", partial(self._sharing(turn).note_shared, conversation_ids))

    async def conversations_with(self, generation_id: str) -> set[str]:
        await in_thread("read the undo data", (journal := self._sharing(generation_id)).load)
        return journal.conversations

    def _sharing(self, turn: str) -> Journal:
        """On disk it is not the turn's own journal, since a fork does not hold the write lock."""
        return self._private[turn][1] if turn in self._private else self._on_disk(turn + _SHARING)

    async def _journals(self, generation_ids: Iterable[str]) -> dict[str, Journal]:
        """Those that exist, by turn."""
        journals = {
            turn: self._private[turn][1] if turn in self._private else self._on_disk(turn)
            for turn in generation_ids
        }
        for journal in journals.values():
            await in_thread("read the undo data", journal.load)
        return {turn: journal for turn, journal in journals.items() if journal.size}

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
                for name in (generation_id, generation_id + _SHARING):
                    self._file(name).unlink(missing_ok=True)

    def _file(self, generation_id: str) -> Path:
        # An id comes from a client, or from an imported history, so it is no file name.
        return self._folder / sha256(generation_id.encode(errors="replace")).hexdigest()[:32]

    def _on_disk(self, generation_id: str) -> Journal:
        return Journal(self._file(generation_id), self._redactor)

    def _begin_on_disk(self, facts: TurnFacts) -> Journal:
        make_folder(self._folder)
        self._prune()
        return self._on_disk(facts.generation_id)

    def _prune(self) -> None:
        """Only the newest files are looked at again, and those that are about to go."""
        settled = {name: stamp for stamp, name in self._newest_first[_MAY_BE_GROWING:]}
        names = os.listdir(self._folder)
        found = ((settled.get(name) or Stamp.at(self._folder / name), name) for name in names)
        kept, used = list[tuple[Stamp, str]](), MAX_TURN_BYTES
        for stamp, name in sorted(((stamp, name) for stamp, name in found if stamp), reverse=True):
            used += stamp.size
            if used <= MAX_STORE_BYTES and len(kept) + 1 < MAX_TURNS:
                kept.append((stamp, name))
            elif Stamp.at(path := self._folder / name) == stamp:
                with suppress(OSError):  # Another process may be pruning too.
                    path.unlink()
        self._newest_first = kept

    def _begin_in_memory(self, facts: TurnFacts) -> Journal:
        used = 0
        for count, (older, (_, journal)) in enumerate(reversed(self._private.copy().items()), start=2):
            used += journal.size
            if used > MAX_MEMORY_BYTES or count > MAX_TURNS:
                self._private.pop(older, None)
        fresh = facts.conversation_id, Journal(None, self._redactor)
        return self._private.setdefault(facts.generation_id, fresh)[1]
