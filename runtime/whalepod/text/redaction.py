"""Keeping the keys that a runtime knows out of whatever it shows or stores."""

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

    def spellings(self) -> list[bytes]:
        # Without its last NUL, UTF-16 is the same in both byte orders.
        return [
            spelling
            for secret in self._longest_first
            for spelling in (secret.encode(errors="replace"), secret.encode("utf-16-le", "replace")[:-1])
        ]


def _fingerprint(spelling: bytes) -> bytes:
    return SEAL + sha256(spelling).hexdigest()[:16].encode() + b"]"
