"""The history list. It is derived from the history files, and a cache of it spares reading them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio
from attrs import astuple, evolve

from whalepod_actors.ports.store import Listing
from whalepod_protocol.checkouts import Unmerged
from whalepod_protocol.codec import dumps, loads
from whalepod_protocol.errors import InvalidInput, StorageError
from whalepod_protocol.history import Summary

from ..system import disk
from ..system.disk import Stamp
from . import repair
from .checkpoint import read_origin
from .conversations import newest_first
from .history_file import HistoryReader
from .layout import Layout, ids_in, is_id
from .search import found, words_of

# Reading this many headers again costs a new process less than rewriting the cache costs every turn.
_CHANGES_PER_SAVE = 32
_ROW_TYPES = [str, str, int, str, str, str, list, int, int, int]

Row = tuple[Summary, Stamp]


class Catalog:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lock = threading.Lock()
        self._rows: dict[str, Row] | None = None
        self._unsaved = 0

    def listing(self, query: str) -> Listing:
        """Runs in one of trio's worker threads, and stops early when cancelled."""
        problems: list[str] = []
        with self._lock:
            summaries = self._refresh(problems)
        if words := words_of(query):
            summaries = [match for each in summaries if (match := self._found(each, words, problems))]
        for conversation_id in ids_in(self._layout.checkpoints, ".jsonl"):
            with _noting(problems):
                read_origin(self._layout.checkpoint(conversation_id))
        problems += sorted(
            f"A damaged file was set aside as {entry.path}, and what was whole in it was kept. "
            "Remove that file to clear this message."
            for entry in disk.entries(self._layout.damaged)
            if not entry.name.startswith(".")
        )
        return Listing(newest_first(summaries), problems)

    def _refresh(self, problems: list[str]) -> list[Summary]:
        known = self._load() if self._rows is None else self._rows
        rows: dict[str, Row] = {}
        for entry in disk.entries(self._layout.histories):
            name = entry.name.removesuffix(".json")
            if name == entry.name or name.startswith("."):
                continue
            if (row := known.get(name)) and row[1] == Stamp.at(entry.path):
                rows[name] = row
                continue
            with _noting(problems):
                rows[name] = self._read(name, entry.path)
                self._unsaved += 1
        self._rows = rows
        # A deleted conversation's title should not linger.
        if self._unsaved >= _CHANGES_PER_SAVE or known.keys() - rows.keys():
            self._save(rows)
        return [summary for summary, _ in rows.values()]

    def _read(self, name: str, path: str) -> Row:
        trio.from_thread.check_cancelled()
        if not is_id(name):
            raise StorageError(f"{path} is left out: give it a name of letters, digits, - and _.")
        return repair.read(self._layout, name, lambda reader: (Summary.of(reader.header), reader.stamp))

    def _found(self, summary: Summary, words: list[str], problems: list[str]) -> Summary | None:
        def in_messages(reader: HistoryReader) -> Summary | None:
            return found(summary, reader.contents(), words)

        trio.from_thread.check_cancelled()
        with _noting(problems):
            return found(summary, (), words) or repair.read(self._layout, summary.id, in_messages)
        return None

    def _load(self) -> dict[str, Row]:
        with suppress(OSError, InvalidInput, TypeError):
            return {
                row[0]: (
                    evolve(Summary(*row[:6]), unmerged=Unmerged(*row[6]) if row[6] else None),
                    Stamp(*row[7:]),
                )
                for row in loads(self._layout.catalog.read_bytes())
                if list(map(type, row)) == _ROW_TYPES and isinstance(row, list)
            }
        return {}

    def _save(self, rows: dict[str, Row]) -> None:
        plain = [
            (s.id, s.title, s.updated_at, s.workspace_uri, s.workspace_name, s.status, _counts(s), *stamp)
            for s, stamp in rows.values()
        ]
        with suppress(OSError):
            disk.replace(self._layout.catalog, [dumps(plain)])
            self._unsaved = 0


def _counts(summary: Summary) -> tuple[int, ...]:
    return astuple(summary.unmerged) if summary.unmerged else ()


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """One file's trouble goes into `problems`, and the rest are still listed."""
    try:
        yield
    except FileNotFoundError:
        pass
    except (StorageError, OSError) as error:
        problems.append(str(error))
