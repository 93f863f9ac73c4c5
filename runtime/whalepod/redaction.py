"""Keeping the keys that a runtime knows out of whatever it shows or stores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256

REDACTED = "[redacted]"
SEAL = b"[whalepod key "
# Local servers take stand-ins such as "ollama" or "EMPTY". Removing those would only damage text.
_SHORTEST_SECRET = 8


class Redactor:
    """Call it on a text. Any thread may use it."""

    def __init__(self) -> None:
        self._longest_first: list[str] = []

    def learn(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_SECRET:
            self._longest_first = sorted({*self._longest_first, secret}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, REDACTED)
        return text

    def seal(self, data: bytes) -> bytes:
        """A copy of a file, with a fingerprint for each key. Only who knows the key can `unseal` it."""
        for spelling in self.spellings():
            data = data.replace(spelling, _fingerprint(spelling))
        return data

    def unseal(self, data: bytes) -> bytes:
        for spelling in self.spellings():
            data = data.replace(_fingerprint(spelling), spelling)
        return data

    @contextmanager
    def filtering(self, write: Callable[[bytes], None]) -> Iterator[Callable[[bytes], None]]:
        """A `write` for a stream. What may be the start of a key waits for the next chunk, or the end."""
        held = b""

        def write_redacted(chunk: bytes) -> None:
            nonlocal held
            data, spellings = held + chunk, self.spellings()
            for spelling in spellings:
                data = data.replace(spelling, REDACTED.encode())
            cut = min((start_at_end(data, spelling) for spelling in spellings), default=len(data))
            held = data[cut:]
            write(data[:cut])

        try:
            yield write_redacted
        finally:
            write(held)

    def spellings(self) -> list[bytes]:
        # Without its last NUL, UTF-16 is the same in both byte orders.
        return [
            spelling
            for secret in self._longest_first
            for spelling in (secret.encode(errors="replace"), secret.encode("utf-16-le", "replace")[:-1])
        ]


def _fingerprint(spelling: bytes) -> bytes:
    return SEAL + sha256(spelling).hexdigest()[:16].encode() + b"]"


def start_at_end(data: bytes, spelling: bytes) -> int:
    """Where `data` ends in a start of `spelling`, or else its length."""
    start = data.find(spelling[0], max(0, len(data) - len(spelling)))
    while start >= 0 and not spelling.startswith(data[start:]):
        start = data.find(spelling[0], start + 1)
    return len(data) if start < 0 else start
