"""File patterns. They are matched here because ripgrep's own `--glob` overrides .gitignore."""

import fnmatch
import re
from collections.abc import Callable

from whalepod_actors.ports.tools import ToolError

MAX_PATTERN_LENGTH = 500
MAX_ALTERNATIVES = 64

_Segment = Callable[[str], object] | None
"""Tests one name. None stands for `**`."""


class Glob:
    """`*`, `?`, `[a-z]`, `{a,b}` and `**`. Without a `/` it is matched at any depth. `!` in front negates."""

    def __init__(self, pattern: str) -> None:
        if len(pattern) > MAX_PATTERN_LENGTH:
            raise ToolError(f"A pattern can have at most {MAX_PATTERN_LENGTH} characters.")
        self._negated = pattern.startswith("!")
        alternatives = _expanded(pattern.removeprefix("!"))
        if any(each.startswith("/") or ".." in each.split("/") for each in alternatives):
            raise ToolError("A pattern starts from the workspace's root, without '..', like src/**/*.py")
        self._names = [names for each in alternatives for names in _names(each)]
        self._segments: list[list[_Segment]] = [
            [None if name == "**" else re.compile(fnmatch.translate(name)).match for name in names]
            for names in self._names
        ]

    def matches(self, *names: str) -> bool:
        """Whether it takes in a file that goes by these paths, which have no leading `./`."""
        found = any(_matches(segments, name.split("/")) for name in names for segments in self._segments)
        return found != self._negated

    def ripgrep_filter(self) -> list[str]:
        """Arguments that spare ripgrep most of the files that cannot match."""
        endings = {names[-1] for names in self._names}
        if self._negated or not all(re.fullmatch(r"(?!.*\*\*)[\w.*+@ -]+", each) for each in endings):
            return []
        return [*(f"--type-add=wanted:{each}" for each in endings), "--type=wanted"]


def _expanded(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        each = pending.pop()
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            pending += [each[: braces.start()] + part + each[braces.end() :] for part in braces[1].split(",")]
        else:
            done.append(each)
        if len(done) > MAX_ALTERNATIVES:
            raise ToolError(f"A pattern can have at most {MAX_ALTERNATIVES} alternatives.")
    return done


def _names(pattern: str) -> list[list[str]]:
    """The ways to read a pattern. A plain word, for one, may be a file or a folder."""
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    if "/" not in pattern.rstrip("/"):
        names.insert(0, "**")
    inside = [*names, "**", "*"]
    if pattern.endswith("/") or not names or names[-1] == "**":
        return [inside]
    # Brackets are taken literally too, for folders such as `[id]`.
    literal = [[name.replace("[", "[[]") for name in names]] if "[" in pattern else []
    return [names, *literal] if re.search(r"[*?.]", names[-1]) else [names, inside, *literal]


def _matches(segments: list[_Segment], parts: list[str]) -> bool:
    # Only the latest `**` ever needs to take more, so nothing is tried twice.
    at = index = 0
    retry = None
    if (last := segments[-1]) and not last(parts[-1]):
        return False
    while at < len(parts):
        segment = segments[index] if index < len(segments) else _nothing
        if segment is None:
            index += 1
            retry = index, at
        elif segment(parts[at]):
            index, at = index + 1, at + 1
        elif retry:
            index, at = retry = retry[0], retry[1] + 1
        else:
            return False
    return index == len(segments)


def _nothing(name: str) -> bool:
    return False
