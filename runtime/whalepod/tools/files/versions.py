"""A bounded memory of what conversations have read."""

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
        self._read_up_to = Recent[int](_MAX_READINGS)

    def keep(self, digest: str, text: str) -> None:
        if len(text) <= MAX_CHARACTERS // 8:
            self._texts.put(digest, text, len(text) + _ENTRY_COST)

    def text(self, digest: str) -> str | None:
        return self._texts.get(digest)

    def read_up_to(self, conversation_id: str, digest: str, start: int, end: int) -> int:
        """Note that a range was read. Returns how far the content has now been read without a gap."""
        key = f"{conversation_id} {digest}"
        reached = self._read_up_to.get(key) or 0
        if start <= reached:
            reached = max(reached, end)
        self._read_up_to.put(key, reached, 1)
        return reached
