"""How a change differs from what was there, line by line, and the same as the text of a unified diff."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from attrs import evolve

from .classes import frozen

LineKind = Literal["same", "removed", "added"]

CUT_NOTE = "The diff is cut short here"
_MARKS: dict[LineKind, str] = {"same": " ", "removed": "-", "added": "+"}
_NO_FILE = "/dev/null"


@frozen
class LineRun:
    """Lines that follow each other, with their ends. In a very long line, `…` stands for what is left out."""

    kind: LineKind
    text: str

    @property
    def lines(self) -> list[str]:
        return re.findall(r"[^\n]*\n|[^\n]+", self.text)


@frozen
class DiffHunk:
    """Changed lines and their neighbours. The starts are the first line's number in each file, from 1."""

    old_start: int
    new_start: int
    runs: tuple[LineRun, ...]

    @property
    def before(self) -> str:
        return "".join(run.text for run in self.runs if run.kind != "added")

    @property
    def after(self) -> str:
        return "".join(run.text for run in self.runs if run.kind != "removed")


@frozen
class LineDiff:
    """`added` and `removed` count the whole change, also when it is `cut` before its last hunks."""

    hunks: tuple[DiffHunk, ...]
    added: int
    removed: int
    old_path: str = ""
    """Empty if there was no file; likewise `new_path`."""
    new_path: str = ""
    cut: bool = False
    new_length: int | None = None
    """The file's lines afterwards. None if this was read from text, whose counts end where it is cut."""

    @property
    def texts(self) -> list[str]:
        return [run.text for hunk in self.hunks for run in hunk.runs]

    def with_texts(self, texts: Iterable[str]) -> "LineDiff":
        """With these in the places of `texts`, as when secrets are masked."""
        each = iter(texts)
        runs = (tuple(LineRun(run.kind, next(each)) for run in hunk.runs) for hunk in self.hunks)
        return evolve(self, hunks=tuple(evolve(hunk, runs=next(runs)) for hunk in self.hunks))

    def rows(self) -> Iterator[tuple[LineKind | Literal["header", "note"], str]]:
        """The lines of a unified diff after the files' names, without their ends."""
        for hunk in self.hunks:
            lines = [(run.kind, line) for run in hunk.runs for line in run.lines]
            old, new = (sum(kind != other for kind, _ in lines) for other in ("added", "removed"))
            # An empty range is named by the line before it.
            yield "header", f"@@ -{hunk.old_start - (not old)},{old} +{hunk.new_start - (not new)},{new} @@"
            for kind, line in lines:
                yield kind, _MARKS[kind] + line.removesuffix("\n")
                if not line.endswith("\n"):
                    yield "note", "\\ No newline at end of file"
        if self.cut:
            yield "note", f"\\ {CUT_NOTE}"


class WithDiff:
    __slots__ = ()
    lines: LineDiff | None

    @property
    def diff(self) -> str:
        """`lines` as a unified diff, or empty."""
        return unified(self.lines)


class DiffLine(NamedTuple):
    hunk: tuple[int, int]
    """The two starts of its hunk."""
    kind: LineKind
    text: str


def hunks_of(lines: Iterable[DiffLine]) -> tuple[DiffHunk, ...]:
    def runs(hunk: Iterable[DiffLine]) -> Iterator[LineRun]:
        for kind, run in groupby(hunk, lambda line: line.kind):
            yield LineRun(kind, "".join(line.text for line in run))

    return tuple(
        DiffHunk(old, new, tuple(runs(hunk))) for (old, new), hunk in groupby(lines, lambda line: line.hunk)
    )


def unified(diff: LineDiff | None) -> str:
    if diff is None:
        return ""
    old, new = (
        side + path[1:] if path else _NO_FILE for side, path in (("a", diff.old_path), ("b", diff.new_path))
    )
    return f"--- {old}\n+++ {new}\n" + "".join(f"{row}\n" for _, row in diff.rows())


def read_unified(text: str) -> LineDiff | None:
    """The reverse of `unified`, for a history or checkpoint that holds only the text."""
    if not (names := re.match(r"--- (.*?)\n\+\+\+ (.*?)\n(?=@@ )", text, re.DOTALL)):
        return None
    kinds = {mark: kind for kind, mark in _MARKS.items()}
    lines = [
        DiffLine((int(old) + (olds == "0"), int(new) + (news == "0")), kinds[mark], line + "\n" * (not bare))
        for old, olds, new, news, body in re.findall(
            r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@\n((?:[^@].*\n)*)", text
        )
        for mark, line, bare in re.findall(r"(?m)^([-+ ])(.*)\n(\\ No newline)?", body)
    ]
    added, removed = (sum(line.kind == kind for line in lines) for kind in ("added", "removed"))
    old_path, new_path = ("" if name == _NO_FILE else f".{name[1:]}" for name in names.groups())
    return LineDiff(hunks_of(lines), added, removed, old_path, new_path, text.endswith(f"\n\\ {CUT_NOTE}\n"))
