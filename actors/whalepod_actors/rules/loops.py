"""Tells a text that has fallen into saying the same sentences over and over."""

import re

MIN_REPEATS = 12
MIN_CHARACTERS = 2000
MAX_PERIOD = 2000
_LOOK_EVERY = 1024
_SAMPLE = 200
_KEPT = MAX_PERIOD * MIN_REPEATS
_SENTENCE = re.compile(r"\w \S{1,30} \S{0,30}[^\W\d_][.!?…:]\s|\w{4}[。！？]")
"""The end of one that has three words or more."""
_FENCE = re.compile(r"\n *(?:```|~~~)")


class LoopWatch:
    """A piece costs an append. Only prose counts: rows of data, single words and code blocks may repeat."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._unjudged = 0
        self._text = "\n"
        self._in_code = False

    def loops_with(self, piece: str) -> bool:
        self._pieces.append(piece)
        self._unjudged += len(piece)
        if self._unjudged < _LOOK_EVERY:
            return False
        judged = len(self._text)
        text = self._text + "".join(self._pieces)
        self._text, self._pieces, self._unjudged = text[-_KEPT:], [], 0
        # One piece may hold a whole loop, and its end.
        for end in range(judged + _LOOK_EVERY, len(text) + _LOOK_EVERY, _LOOK_EVERY):
            fences = _FENCE.finditer(text, max(end - _LOOK_EVERY - _SAMPLE, 0), end)
            self._in_code ^= sum(fence.end() > end - _LOOK_EVERY for fence in fences) % 2 == 1
            if not self._in_code and _ends_in_loop(text, min(end, len(text))):
                return True
        return False


def _ends_in_loop(text: str, end: int) -> bool:
    start = end - _SAMPLE
    earlier = text.rfind(text[start:end], max(start - MAX_PERIOD, 0), end - 1)
    period = start - earlier
    length = max(period * MIN_REPEATS, MIN_CHARACTERS)
    if earlier < 0 or length > end or text[end - length : end - period] != text[end - length + period : end]:
        return False
    # Twice, as the cut may fall inside the sentence.
    return _SENTENCE.search(text, end - 2 * period - 1, end) is not None
