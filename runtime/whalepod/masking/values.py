"""Secrets that are known by value."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from urllib.parse import quote, unquote

from .formats import Span, secrets_in
from .names import assigned_secrets, holds_secret, is_placeholder, is_plain

MAX_SPELLINGS = 2000
_ANY_WORD = -1
_FEW_NEEDLES = 50
"""To look for that many one by one costs as much as to rule them out together."""


class Values:
    """It only grows: a secret whose file has been moved is a secret still. Any thread may use it."""

    def __init__(self) -> None:
        self.needles: dict[bytes, Span] = {}
        """What to look for, and the part of it to mask."""
        self._by_word: tuple[object, dict[int, list[bytes]]] = None, {}

    def learn(self, value: str, before: str = "", after: str = "") -> None:
        """A plain value, such as `hunter2`, is masked only between `before` and `after`."""
        if not is_plain(value):
            before = after = ""
        elif not before:
            return
        lead, needles = _bytes(before), dict(self.needles)
        for spelling in map(_bytes, {value, json.dumps(value)[1:-1], quote(_bytes(value), safe="")}):
            if len(needles) < MAX_SPELLINGS:
                needles[lead + spelling + _bytes(after)] = len(lead), len(lead) + len(spelling)
        self.needles = needles

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            if name != "PWD" and holds_secret(name, value := value.strip()):
                self.learn(value, f"{name}=")
            if "://" in value:
                self.learn_formats(value)

    def learn_file(self, text: str) -> None:
        """The secrets in a file that is known to hold some."""
        for name, start, end in assigned_secrets(text, in_code=False):
            self.learn(text[start:end], text[text.rfind(name, 0, start) : start])
        # .netrc and .yarnrc, .pgpass, and a file that is nothing but its secret.
        others = (
            r"(?:\bpassword|_authToken\"?)[ \t]+\"?([^\s\"=:][^\s\"]*)"
            r"|(?m:^(?:[^\s:]+:){4}(\S+)\r?$)"
            r"|\A(?![A-Z_]+=)([^\s=:]+=*)\s*\Z"
        )
        for found in re.finditer(others, re.sub(r"(?m)^[ \t]*#.*", "", text)):
            if not is_placeholder(value := found[found.lastindex or 0]):
                self.learn(value)
        self.learn_formats(text)

    def learn_formats(self, text: str) -> None:
        """So that a URL's password, or a line of a private key, is recognised on its own too."""
        data = _bytes(text)
        for start, end in secrets_in(data):
            value = data[start:end].decode(errors="replace")
            if data[end : end + 1] == b"@":
                self.learn(value, ":", "@")
            self.learn(unquote(value))

    def places_in(self, data: bytes) -> Iterator[Span]:
        needles = self.needles
        for needle in self._likely_in(data, needles) if len(needles) > _FEW_NEEDLES else needles:
            start, end = needles[needle]
            yield from ((at + start, at + end) for at in places_of(needle, data))

    def _likely_in(self, data: bytes, needles: dict[bytes, Span]) -> set[bytes]:
        """Wherever seven bytes stand, four of them start at a multiple of four: one pass sees those."""
        indexed, by_word = self._by_word
        if indexed is not needles:  # `learn` replaces them, and never changes them.
            by_word = {}
            for needle in needles:
                tail = needle[-7:]
                for word in (_words(tail[at:])[0] for at in range(4)) if len(tail) == 7 else [_ANY_WORD]:
                    by_word.setdefault(word, []).append(needle)
            self._by_word = needles, by_word
        found = filter(by_word.__contains__, chain(_words(data), [_ANY_WORD]))
        return {needle for word in set(found) for needle in by_word[word]}


def places_of(needle: bytes, data: bytes) -> Iterator[int]:
    at = data.find(needle)
    while at >= 0:
        yield at
        at = data.find(needle, at + len(needle))


def _words(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) // 4 * 4].cast("I")


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
