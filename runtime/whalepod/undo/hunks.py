"""A change to a text file, as hunks that can each be in the file or out of it."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

from whalepod_protocol.diffs import DiffHunk, LineDiff
from whalepod_protocol.review import ChangeState

from ..workspace.diffs import Block, changed_blocks
from ..workspace.merge import is_utf8, take_back


class UndoHunk(NamedTuple):
    id: str
    """The same for as long as the hunk's lines are, whatever happens elsewhere in the file."""
    lines: Block
    """From its first changed line to its last."""


class Hunks:
    """It works on bytes, so that encodings and line ends come back as they were."""

    def __init__(self, name: str, before: bytes, after: bytes, diff: LineDiff) -> None:
        self._old, self._new = _lines(before), _lines(after)
        self.each = [self._hunk(name, hunk) for hunk in diff.hunks]

    @classmethod
    def of(cls, name: str, before: bytes, after: bytes, diff: LineDiff) -> "Hunks | None":
        """None unless the hunks are the whole change, which they are not if line ends changed too."""
        if b"\0" in before + after or is_utf8(before) != is_utf8(after):
            return None
        hunks = cls(name, before, after, diff)
        whole = len(hunks._new) == diff.new_length and hunks._without({h.id for h in hunks.each}) == before
        return hunks if whole else None

    def states(self, now: bytes) -> dict[str, ChangeState]:
        """By id, which of them `now` has."""
        if exact := self._exact_states(now):
            return exact
        lines = _lines(now)
        since_new, since_old = ([*changed_blocks(side, lines)] for side in (self._new, self._old))

        def state(start: int, end: int, new_start: int, new_end: int) -> ChangeState:
            if not _touch(since_new, new_start, new_end):
                return "applied"
            return "superseded" if _touch(since_old, start, end) else "reverted"

        return {hunk.id: state(*hunk.lines) for hunk in self.each}

    def switched(self, now: bytes, ids: Collection[str], to: ChangeState) -> bytes | None:
        """`now` with those hunks applied or reverted, or None if that could harm a later change."""
        states = self.states(now)
        if any(states[each] == "superseded" for each in ids):
            return None
        out = {each for each, state in states.items() if state == "reverted"}
        present = self._without(out)
        wanted = self._without(out | {*ids} if to == "reverted" else out - {*ids})
        return now if wanted == present else wanted if now == present else take_back(wanted, present, now)

    def _hunk(self, name: str, hunk: DiffHunk) -> UndoHunk:
        above, below = (len(run.lines) * (run.kind == "same") for run in (hunk.runs[0], hunk.runs[-1]))
        old, new = (sum(len(run.lines) for run in hunk.runs if run.kind != k) for k in ("added", "removed"))
        start, new_start = hunk.old_start - 1, hunk.new_start - 1
        lines = Block(start + above, start + old - below, new_start + above, new_start + new - below)
        digest = sha256(repr((name, lines.start, self._sides(lines))).encode()).hexdigest()
        return UndoHunk(digest[:12], lines)

    def _sides(self, lines: Block) -> tuple[bytes, bytes]:
        return (
            b"".join(self._old[lines.start : lines.end]),
            b"".join(self._new[lines.new_start : lines.new_end]),
        )

    def _between(self) -> Iterator[bytes]:
        """The unchanged text before each hunk, and after the last."""
        done = 0
        for hunk in self.each:
            yield b"".join(self._new[done : hunk.lines.new_start])
            done = hunk.lines.new_end
        yield b"".join(self._new[done:])

    def _without(self, ids: Collection[str]) -> bytes:
        first, *rest = self._between()
        return first + b"".join(
            self._sides(hunk.lines)[hunk.id not in ids] + below
            for hunk, below in zip(self.each, rest, strict=True)
        )

    def _exact_states(self, now: bytes) -> dict[str, ChangeState] | None:
        """If nothing else has changed. Among lines that repeat, a diff might blame the wrong ones."""
        first, *rest = self._between()
        # By the place reached in `now`: a bit for each hunk on the way there, set if it is applied.
        ways = {len(first): 0} if now.startswith(first) else {}
        for number, (hunk, below) in enumerate(zip(self.each, rest, strict=True)):
            forms = [side + below for side in self._sides(hunk.lines)]
            ways = {
                at + len(text): applied | is_new << number
                for at, applied in ways.items()
                for is_new, text in enumerate(forms)
                if now.startswith(text, at)
            }
        if (bits := ways.get(len(now))) is None:
            return None
        return {hunk.id: "applied" if bits >> n & 1 else "reverted" for n, hunk in enumerate(self.each)}


def _lines(data: bytes) -> list[bytes]:
    return BytesIO(data).readlines()  # `splitlines` would split at a lone CR too.


def _touch(blocks: Sequence[Block], start: int, end: int) -> bool:
    at = bisect_left(blocks, start, key=lambda block: block.end)
    return at < len(blocks) and blocks[at].start <= end
