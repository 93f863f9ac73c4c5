"""Where to cut a text that is yet to be masked: half a secret would not be recognised."""

import re

LONGEST_WORD = 500
_UP_TO_A_WORD = r"""(?s).*[\s"'<>,;]"""
_UP_TO_A_TOKEN = r"(?sa).*[^\w+/=.-]"


def cut_before(text: str, at: int, earliest: int = 0) -> int | None:
    """The start of the word that `at` is in, or in a huge word of its token. None if before `earliest`."""
    word = re.compile(_UP_TO_A_WORD).match(text, max(at - LONGEST_WORD, earliest), at)
    found = word or re.compile(_UP_TO_A_TOKEN).match(text, earliest, at)
    return found.end() if found else None


def without_cut_word(start: str) -> str:
    """The start of a longer text, less its last word."""
    return start[: cut_before(start, len(start)) or 0]
