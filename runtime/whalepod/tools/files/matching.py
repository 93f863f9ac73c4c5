"""Finding the lines that the model means, and showing it the real ones when it is wrong."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, islice

from ...masking.needles import places_of
from ...text.cutting import without_cut_word
from .unseen import hidden_difference, look_of

MAX_PLACES = 10
_EXCERPT_LINES = 40
_EXCERPT_WIDTH = 300
_MAX_LINES_COMPARED = 100_000
_NOTHING_ALIKE = "Nothing in the file is like it; read the file again."


class FileLines:
    """A view's lines, without their ends."""

    def __init__(self, view: str) -> None:
        self.lines = view.removesuffix("\n").split("\n") if view else []
        self.ends_with_newline = view.endswith("\n")

    def closest(self, wanted: Sequence[str]) -> str:
        """A sentence and an excerpt, for an error."""
        start = self._most_lines_shared(wanted)
        if start is None and (start := self._most_alike(wanted)) is None:
            return _NOTHING_ALIKE
        real = self.lines[start : start + len(wanted)]
        wrong = next((i for i, pair in enumerate(zip(real, wanted, strict=False)) if pair[0] != pair[1]), 0)
        first = max(start - 1, start + wrong - _EXCERPT_LINES // 2, 0)
        excerpt = self.lines[first : min(start + len(wanted) + 1, first + _EXCERPT_LINES)]
        if "\0" in excerpt:  # The edge of a gap, far from anything that was looked for
            return _NOTHING_ALIKE
        shown = "\n".join(
            line if len(line) <= _EXCERPT_WIDTH else f"{without_cut_word(line[:_EXCERPT_WIDTH])}…"
            for line in excerpt
        )
        hidden = hidden_difference(real[wrong], wanted[wrong]) if real else ""
        return (
            f"The closest lines are {first + 1}-{first + len(excerpt)}, and the first to differ is "
            f"{start + wrong + 1}.{hidden} Copy from these:\n{shown}"
        )

    @cached_property
    def exact(self) -> "LineIndex":
        return LineIndex(self.lines, str)

    @cached_property
    def loose(self) -> "LineIndex":
        """Finds lines whatever the white space at either end of each, and whatever cannot be seen."""
        return LineIndex(self.lines, lambda line: look_of(line).strip())

    def _most_lines_shared(self, wanted: Sequence[str]) -> int | None:
        indexes = {line.strip(): index for index, line in enumerate(wanted) if len(line.strip()) > 3}
        votes: Counter[int] = Counter()
        for number, line in enumerate(self.lines):
            if (key := line.strip()) in indexes:
                votes[max(number - indexes[key], 0)] += len(key)
        return votes.most_common(1)[0][0] if votes else None

    def _most_alike(self, wanted: Sequence[str]) -> int | None:
        longest = max(wanted, key=lambda line: len(line.strip()))
        sample = longest.strip()[:60].casefold()
        triples = {sample[at : at + 3] for at in range(max(len(sample) - 2, 1))}
        filled = islice(((at, line) for at, line in enumerate(self.lines) if line), _MAX_LINES_COMPARED)
        scores = ((sum(map(line.casefold().__contains__, triples)), -at) for at, line in filled)
        best, at = max(scores, default=(0, 0))
        return None if best * 3 < len(triples) else max(-at - wanted.index(longest), 0)


def reindented(written: Sequence[str], real: Sequence[str], new: Sequence[str]) -> list[str] | None:
    """`new`, indented as the file is, given that the model had `written` the `real` lines.

    None if that would take a guess, as for a depth that `written` does not have.
    """
    pairs = {(_indent(mine), _indent(line)) for mine, line in zip(written, real, strict=True) if line.strip()}
    if all(mine == indent for mine, indent in pairs):
        return list(new)
    indents = dict(pairs)
    if len(indents) < len(pairs) or any(line.strip() and _indent(line) not in indents for line in new):
        return None
    return [indents[_indent(line)] + line.lstrip() if line.strip() else line for line in new]


def line_numbers(indexes: Sequence[int]) -> str:
    return ", ".join(str(index + 1) for index in indexes) + ("…" if len(indexes) == MAX_PLACES else "")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


class LineIndex:
    """Lines joined again, so that a run of them is found by one search for a string."""

    def __init__(self, lines: Sequence[str], compared: Callable[[str], str]) -> None:
        self._compared, lines = compared, list(map(compared, lines))
        self._text = "\n".join(["", *lines, ""])
        self.offsets = array("I", accumulate((len(line) + 1 for line in lines), initial=0))
        """Where each line starts, as if the last had an end."""

    def find(self, wanted: Sequence[str], first: int = 0) -> list[int]:
        """The first few indexes, from `first` on, at which these lines stand."""
        needle = "\n".join(["", *map(self._compared, wanted), ""])
        places = islice(places_of(needle, self._text, self.offsets[first]), MAX_PLACES)
        return [bisect_left(self.offsets, at) for at in places]
