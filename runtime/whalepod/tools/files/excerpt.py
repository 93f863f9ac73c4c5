"""A large file, with gaps in place of the lines that a change leaves alone.

As a string, a text can take four times its size on disk, and a change needs several versions of it. A gap
has as many lines as it stands for, so all that works on a whole text works on an excerpt too.
"""

import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from itertools import accumulate, groupby, pairwise

from ...text.notebooks import is_notebook
from ...text.redaction import REDACTED
from ...workspace.lines import GAP, gap, view_of
from .snapshot import Snapshot, bounded
from .unseen import look_of

_SPARE_LINES = 5
"""Kept on either side, for the context of a diff."""
_REACH = 2**18
"""How far from where it was a piece is looked for in new content."""
_MAX_WORDS = 30


def excerpt_around(file: Snapshot, quotes: Collection[str], given: str) -> Snapshot:
    """With every place where one of the `quotes` may match, however loosely. A small file stays whole.

    `given` is all the text of the change.
    """
    if not (quotes and may_be_split(file, given)):
        return file
    clues = {quote: _clue(quote) for quote in quotes}
    unfound, wanted, lines = set(clues.values()), set(), []
    for number, view in enumerate(file.views()):
        look = look_of(view)
        if found := [clue for clue in clues.values() if clue in look]:
            wanted.add(number)
            unfound.difference_update(found)
        lines.append(view.count("\n"))
    if lost := next((quote for quote, clue in clues.items() if clue in unfound), None):
        # The error will show the closest lines.
        words = sorted(set(re.findall(r"\w+", lost)), key=lambda word: (-len(word), word))[:_MAX_WORDS]
        scores = [sum(len(word) for word in words if word in view) for view in file.views()]
        wanted.add(scores.index(max(scores)))
    return _Excerpt(file, lines, wanted, max(quote.count("\n") for quote in quotes) + _SPARE_LINES)


def excerpt_beside(file: Snapshot, content: str) -> tuple[Snapshot, str]:
    """The file and the `content` that is to replace it, with gaps for what they share."""
    if not may_be_split(file, content):
        return file, content
    shared: dict[int, tuple[int, int]] = {}
    lines, done, expected = [], 0, 0
    for number, text in enumerate(file.texts() if "\r" in content else file.views()):
        at = expected
        if not content.startswith(text, at):
            at = content.find(text, max(done, at - _REACH), at + _REACH + len(text))
        if at >= 0:
            done = expected = at + len(text)
            shared[number] = at, done
        else:
            expected += len(text)
        lines.append(text.count("\n"))
    follows = {after for (_, (_, end)), (after, (start, _)) in pairwise(shared.items()) if end == start}
    wanted = {number for number in range(len(lines)) if number not in follows or number - 1 not in shared}
    excerpt = _Excerpt(file, lines, wanted, _SPARE_LINES)
    parts, done = list[str](), 0
    for pieces in excerpt.gaps:
        parts += content[done : shared[pieces[0]][0]], gap(sum(lines[pieces.start : pieces.stop]))
        done = shared[pieces[-1]][1]
    return excerpt, "".join([*parts, content[done:]])


def may_be_split(file: Snapshot, given: str) -> bool:
    """A notebook must be parsed whole, and a NUL could be taken for a gap."""
    return file.is_large and not is_notebook(file.place.shown) and "\0" not in given


def _clue(quote: str) -> str:
    """What the look of the file must hold where `quote` matches."""
    return max((part.strip() for part in look_of(quote).replace(REDACTED, "\n").split("\n")), key=len)


class _Excerpt(Snapshot):
    def __init__(self, file: Snapshot, lines: list[int], wanted: Iterable[int], margin: int) -> None:
        """Of pieces with so many `lines` each, it has the `wanted` ones, and `margin` lines more."""
        vars(self).update(vars(file))
        starts = list(accumulate(lines, initial=0))
        kept: set[int] = set()
        # The last piece may have no line end, and then what is added there ends as the line above does.
        for number in 0, len(lines) - 1, *wanted:
            first = max(bisect_right(starts, starts[number] - margin) - 1, 0)
            kept.update(range(first, bisect_left(starts, starts[number + 1] + margin)))
        runs = ([*run] for is_kept, run in groupby(range(len(lines)), kept.__contains__) if not is_kept)
        self.gaps = [range(run[0], run[-1] + 1) for run in runs if starts[run[-1] + 1] - starts[run[0]] > 1]
        """The numbers of the pieces that each stands for."""
        edges = [0, *(edge for each in self.gaps for edge in (each.start, each.stop)), len(lines)]
        self._spans = list(pairwise(self.cuts[edge] for edge in edges))
        """Of bytes: one that is kept, one that a gap stands for, and so on."""
        parts = [
            gap(starts[end] - starts[start]) if number % 2 else self.text_between(*self._spans[number])
            for number, (start, end) in enumerate(pairwise(edges))
        ]
        assert self.form
        self.decoded = self.form._replace(text="".join(parts))
        self.view = view_of(self.decoded.text)

    def encode(self, new: str) -> bytes:
        if not self.gaps:
            return super().encode(new)
        old, data, encoded = self.text(), memoryview(self.existing()), io.BytesIO()
        self.refuse_unsure_bytes(old.text, new)
        encoded.write(old.bom)
        parts = zip(self._spans, GAP.split(old.text), GAP.split(new), strict=True)
        for (start, end), was, now in parts:
            encoded.write(data[start:end] if was == now else self.encoded(bytes(data[start:end]), was, now))
        return bounded(encoded.getvalue())
