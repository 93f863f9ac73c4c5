"""A bounded memory of what conversations have read."""

import threading

from ...storage.recent import Recent

MAX_CHARACTERS = 8_000_000
_ENTRY_COST = 200
"""So that many tiny texts are bounded too."""
_MAX_READINGS = 1024
_MAX_RANGES = 64


class Versions:
    """One per runtime, used from worker threads. Forgetting is safe: it costs a diff or another read."""

    def __init__(self) -> None:
        self._texts = Recent[str](MAX_CHARACTERS)
        self._read_up_to = Recent[list[tuple[int, int]]](_MAX_READINGS)
        self._noting = threading.Lock()

    def keep(self, digest: str, text: str) -> None:
        if len(text) <= MAX_CHARACTERS // 8:
            self._texts.put(digest, text, len(text) + _ENTRY_COST)

    def text(self, digest: str) -> str | None:
        return self._texts.get(digest)

    def read_up_to(self, conversation_id: str, digest: str, start: int, end: int) -> int:
        """Note that a range was read. Returns how far the content has now been read without a gap."""
        key = f"{conversation_id} {digest}"
        reached, beyond = 0, []
        with self._noting:
            # Reads that overlap end in any order, so a range beyond a gap is kept until the gap closes.
            for first, last in sorted([*(self._read_up_to.get(key) or ()), (start, end)]):
                if first <= reached:
                    reached = max(reached, last)
                else:
                    beyond.append((first, last))
            self._read_up_to.put(key, [(0, reached), *beyond[:_MAX_RANGES]], 1)
        return reached
