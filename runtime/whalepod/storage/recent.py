"""The conversations settled last, so that the next turn does not parse its history again."""

import threading

from ..system.disk import Stamp
from .history_file import StoredHistory

MAX_BYTES = 64 * 1024 * 1024
MAX_CONVERSATIONS = 32


class Recent:
    """Safe to use from several threads. What it holds is never changed, only copied."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._oldest_first: dict[str, StoredHistory] = {}

    def get(self, conversation_id: str, stamp: Stamp) -> StoredHistory | None:
        history = self._oldest_first.get(conversation_id)
        return history if history is not None and history.stamp == stamp else None

    def put(self, history: StoredHistory) -> None:
        self.drop(history.conversation.id)
        if _size(history) > MAX_BYTES:
            return
        with self._lock:
            held = self._oldest_first
            held[history.conversation.id] = history
            while len(held) > MAX_CONVERSATIONS or sum(map(_size, held.values())) > MAX_BYTES:
                del held[next(iter(held))]

    def drop(self, conversation_id: str) -> None:
        with self._lock:
            self._oldest_first.pop(conversation_id, None)


def _size(history: StoredHistory) -> int:
    return history.stamp.size if history.stamp else 0
