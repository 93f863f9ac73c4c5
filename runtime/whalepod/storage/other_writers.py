"""Finds what other processes have written to the store. Everything here blocks."""

import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from ..system.disk import Stamp
from .layout import Layout, ids_in

# Some file systems round a folder's time down by this much.
_CLOCK_STEP_SECONDS = 2


class Elsewhere(NamedTuple):
    changed: set[str]
    """The conversations whose history was written or removed since the last look."""
    journalled: set[str]
    """Those with a journal: their writer is at work, or has died."""


class OtherWriters:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lock = threading.Lock()
        self._stamps: dict[str, Stamp | None] = {}
        self._scanned_at: float | None = None
        self._claimed: set[str] = set()
        self._changed: set[str] = set()

    def note_claim(self, conversation_id: str) -> None:
        """Until `note_release`, what happens to its files is our own doing."""
        with self._lock:
            self._claimed.add(conversation_id)
            if self._scanned_at is not None:
                self._compare(conversation_id)

    def note_release(self, conversation_id: str) -> None:
        with self._lock:
            self._claimed.discard(conversation_id)
            if self._scanned_at is not None:
                self._stamps[conversation_id] = self._stamp(conversation_id)

    def look(self) -> Elsewhere:
        """The first look finds nothing changed."""
        with self._lock:
            if self._scanned_at is None:
                self._scan()
                self._changed.clear()
            elif self._folder_time() >= self._scanned_at - _CLOCK_STEP_SECONDS:
                self._scan()
            changed, self._changed = self._changed, set()
            unclaimed = {*ids_in(self._layout.checkpoints, ".jsonl")} - self._claimed
        return Elsewhere(changed, set(filter(self._has_journal, unclaimed)))

    def _scan(self) -> None:
        self._scanned_at = time.time()
        for conversation_id in {*ids_in(self._layout.histories, ".json"), *self._stamps} - self._claimed:
            self._compare(conversation_id)

    def _compare(self, conversation_id: str) -> None:
        if (stamp := self._stamp(conversation_id)) != self._stamps.get(conversation_id):
            self._stamps[conversation_id] = stamp
            self._changed.add(conversation_id)

    def _stamp(self, conversation_id: str) -> Stamp | None:
        return Stamp.at(f"{self._layout.histories}{os.sep}{conversation_id}.json")  # Quicker than a `Path`.

    def _folder_time(self) -> float:
        """Every save moves it: by a rename, or on purpose."""
        with suppress(OSError):
            return self._layout.histories.stat().st_mtime
        return 0

    def _has_journal(self, conversation_id: str) -> bool:
        stamp = Stamp.at(self._layout.checkpoint(conversation_id))
        return stamp is not None and stamp.size > 0
