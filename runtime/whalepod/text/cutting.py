"""Where to cut a text that is yet to be masked: half a secret would not be recognised."""

import re

LONGEST_WORD = 500
LONGEST_SECRET = 16_384
"""An RSA key of 16,384 bits, as text, is shorter."""
_UP_TO_A_WORD = r"""(?s).*[\s"'<>,;]"""
_BETWEEN_TOKENS = r"[^\w+/=.-]"
_UP_TO_A_TOKEN = rf"(?sa).*{_BETWEEN_TOKENS}"


def cut_before(text: str, at: int, earliest: int = 0) -> int | None:
    """The start of the word that `at` is in, or in a huge word of its token. None if before `earliest`."""
    word = re.compile(_UP_TO_A_WORD).match(text, max(at - LONGEST_WORD, earliest), at)
    found = word or re.compile(_UP_TO_A_TOKEN).match(text, earliest, at)
    return found.end() if found else None


def around_token(text: str, at: int) -> tuple[int, int]:
    """Where the token that `at` is in starts and ends. If it is too long for a secret, both are `at`."""
    earliest, latest = max(at - LONGEST_SECRET - 1, 0), at + LONGEST_SECRET + 1
    before = re.compile(_UP_TO_A_TOKEN).match(text, earliest, at)
    after = re.compile(_BETWEEN_TOKENS, re.ASCII).search(text, at, latest)
    start, end = before.end() if before else earliest, after.start() if after else min(latest, len(text))
    return (start, end) if end - start <= LONGEST_SECRET else (at, at)


def without_cut_word(start: str) -> str:
    """The start of a longer text, less its last word."""
    return start[: cut_before(start, len(start)) or 0]
