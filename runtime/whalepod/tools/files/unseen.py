"""Characters that cannot be seen: finding a text despite them, and naming them when that fails."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from ...masking.needles import places_of
from ...workspace.diffs import narrowed
from ...workspace.lines import Replacement

_MAX_NAMED = 3
_MAX_MATCHES = 10
_MAX_LINE_LENGTH = 1_000_000


class _Looks(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character, category = chr(code), unicodedata.category(chr(code))
        unseen = category in ("Cf", "Cc", "Zl", "Zp") or character in "\ufe0e\ufe0f"
        if character in "\n\t" or not unseen:
            self[code] = " " if category == "Zs" else unicodedata.normalize("NFD", character)
        return self.setdefault(code, "")


_LOOKS = _Looks()


def look_of(text: str) -> str:
    """The same for texts that differ only in invisible characters, kinds of space, or how accents join."""
    if text.isascii():
        return text.translate(_LOOKS)
    # Beyond ASCII, `translate` looks up every character.
    return re.sub("[^\t\n -~].*", lambda rest: rest[0].translate(_LOOKS), text)


def alike_edits(view: str, search: str, replacement: str) -> Iterator[tuple[int, list[Replacement]]]:
    """For the first few places that look like `search`: the line's index, and how the edit applies there."""
    seen, wanted = look_of(view), look_of(search)
    if not wanted.strip() or wanted not in seen:
        return
    lines, typed = view.split("\n"), _offsets(search)
    steps = list(narrowed(search, replacement))
    for at in islice(places_of(wanted, seen), _MAX_MATCHES):
        index, column = seen.count("\n", 0, at), at - seen.rfind("\n", 0, at) - 1
        text = "\n".join(lines[index : index + search.count("\n") + 1])
        if len(text) > _MAX_LINE_LENGTH + len(search):
            return
        real, base = _offsets(text), sum(map(len, lines[:index])) + index
        cuts = {column + typed[each] for step in steps for each in step[:2]} | {column, column + len(wanted)}
        # No cut may part a letter from its accent.
        if cuts <= set(real):
            edits = []
            for start, end, new in steps:
                first = bisect_right(real, column + typed[start]) - 1
                last = max(bisect_left(real, column + typed[end]), first)
                edits.append(Replacement(base + first, base + last, new))
            yield index, edits


def hidden_difference(real: str, written: str) -> str:
    """Sentences that name what only one of two lines has, and the eye would miss."""
    return "".join(
        f" {owner} has {', '.join(names[:_MAX_NAMED])}."
        for owner, line, other in (("The file's line", real, written), ("Yours", written, real))
        if (names := _odd_ones(line[:2000], other))
    )


def _odd_ones(line: str, other: str) -> list[str]:
    def is_odd(character: str) -> bool:
        if character.isascii():
            return not character.isprintable()
        # A letter is odd only among Latin ones, as a Cyrillic a is.
        return not character.isalpha() or other.isascii()

    return [
        f"{_name(character)} at column {line.index(character) + 1}"
        for character in dict.fromkeys(line)
        if is_odd(character) and character not in other
    ]


def _name(character: str) -> str:
    if character == "\t":
        return "a tab"
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()


def _offsets(text: str) -> list[int]:
    """Where each character, and the end, falls in the text's look."""
    return list(accumulate((len(_LOOKS[ord(character)]) for character in text), initial=0))
