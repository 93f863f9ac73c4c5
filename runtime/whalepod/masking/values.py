"""Secrets that are known by value."""

import json
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

from .formats import Span, secrets_in
from .names import assigned_secrets, holds_secret, is_placeholder, is_plain
from .needles import Needles

_PIECE = 256
"""A longer value is looked for in pieces of so many characters, so that a cut through it hides none."""


class Values:
    """It only grows: a secret whose file has been moved is a secret still. Any thread may use it."""

    def __init__(self) -> None:
        self._needles = Needles()
        self._secret_part: dict[bytes, Span] = {}
        """Of each needle."""

    def __bool__(self) -> bool:
        return bool(self._secret_part)

    def learn(self, value: str, before: str = "", after: str = "") -> None:
        """A plain value, such as `hunter2`, is masked only between `before` and `after`."""
        if not is_plain(value):
            before = after = ""
        elif not before:
            return
        lead = _bytes(before)
        for spelling in {value, json.dumps(value)[1:-1], quote(_bytes(value), safe="")}:
            for piece in map(_bytes, _pieces(spelling)):
                needle = lead + piece + _bytes(after)
                self._secret_part[needle] = len(lead), len(lead) + len(piece)
                self._needles.add(needle)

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
        for at, needle in self._needles.found_in(data):
            start, end = self._secret_part[needle]
            yield at + start, at + end

    def unfinished(self, data: bytes) -> int:
        """Where `data` ends in the start of a value, or else its length."""
        return self._needles.unfinished(data)


def _pieces(text: str) -> list[str]:
    """They overlap, so that one mask covers them all."""
    return [*(text[at : at + _PIECE] for at in range(0, len(text) - _PIECE, _PIECE // 2)), text[-_PIECE:]]


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
