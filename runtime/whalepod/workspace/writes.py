"""A bounded memory of which conversation changed which file, shared by one runtime's turns."""

import json
import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from whalepod_actors.ports.workspace import TurnFacts
from whalepod_protocol.diffs import LineDiff
from whalepod_protocol.text import first_of

from .diffs import Block
from .roots import Roots

MAX_WRITES = 10_000
MAX_CONVERSATIONS = 10_000
MAX_PATHS_OF_A_COMMAND = 1000
MAX_NAMED_FILES = 20
"""Of each conversation."""
MAX_NAMED_CONVERSATIONS = 16


class Write(NamedTuple):
    """Of a command's, only the path is known: its changes cannot be told from the user's typing."""

    path: str
    """A `Path` would be half of what is remembered."""
    before: str | None = None
    """The SHA-256, as is `after`."""
    after: str | None = None
    blocks: tuple[Block, ...] | None = None
    """Where the lines changed, if it turned one text into another."""


class _NotedWrite(NamedTuple):
    number: int
    conversation_id: str
    writer: tuple[str, str]
    """The generation, and the subagent if it was one."""
    author: str
    """As other conversations are told it."""
    write: Write


class Writes:
    """Used from worker threads. Forgetting is safe: it costs a stale error, or a name in a hint."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: deque[_NotedWrite] = deque(maxlen=MAX_WRITES)
        self._numbers = count()
        self._looked: OrderedDict[str, int] = OrderedDict()
        """By conversation: the number before which no write is news to it."""

    @contextmanager
    def making(self, turn: TurnFacts, writes: Iterable[Write]) -> Iterator[None]:
        """They are noted first, so that whoever finds the new content also finds who wrote it."""
        entries = self._add(turn, writes)
        try:
            yield
        except Exception:
            with self._lock, suppress(ValueError):
                for entry in entries:
                    self._entries.remove(entry)
            raise

    def note_command(self, turn: TurnFacts, paths: Iterable[Path]) -> None:
        self._add(turn, (Write(str(path)) for path in paths))

    def by_others(self, turn: TurnFacts, path: Path, then: str, now: str) -> list[tuple[Block, ...]] | None:
        """Each edit by which other turns led from one content to another. None if anyone else had a part."""
        edits: list[tuple[Block, ...]] = []
        for entry in self._newest_first():
            before, after, blocks = entry.write[1:]
            if after != now or entry.write.path != str(path):
                continue
            if before is None or blocks is None or entry.writer == (turn.generation_id, turn.subagent_id):
                return None
            edits.append(blocks)
            if (now := before) == then:
                return edits[::-1]
        return None

    def mark(self) -> int:
        """The present moment."""
        with self._lock:
            return next(self._numbers)

    def join(self, turn: TurnFacts) -> None:
        """What was written before a conversation's first turn is no news to it."""
        self.looked(turn, self._looked.get(turn.conversation_id, self.mark()))

    def looked(self, turn: TurnFacts, mark: int) -> None:
        with self._lock:
            self._looked[turn.conversation_id] = max(mark, self._looked.pop(turn.conversation_id, mark))
            if len(self._looked) > MAX_CONVERSATIONS:
                self._looked.popitem(last=False)

    def take_news(self, turn: TurnFacts, roots: Roots) -> str:
        """What other conversations have changed here since this one looked, less what it has read since."""
        now = self.mark()
        since = self._looked.get(turn.conversation_id, now)
        files: dict[tuple[str, str], set[str]] = {}
        read: set[str] = set()
        for entry in takewhile(lambda entry: entry.number > since, self._newest_first()):
            if (shown := roots.shown(Path(entry.write.path))) is None:
                continue
            if entry.write.after and entry.write.after == turn.seen(shown):
                read.add(shown)
            if entry.conversation_id != turn.conversation_id and shown not in read:
                files.setdefault((entry.conversation_id, entry.author), set()).add(shown)
        self.looked(turn, now)
        if not files:
            return ""
        lines = [
            f"- {author}: {first_of(sorted(paths), MAX_NAMED_FILES)}" for (_, author), paths in files.items()
        ]
        if (more := len(lines) - MAX_NAMED_CONVERSATIONS) > 0:
            lines[MAX_NAMED_CONVERSATIONS:] = [f"- and {more} more"]
        heading = "Other conversations have changed files since you last looked, which may be the cause:"
        return "\n".join([heading, *lines])

    def _add(self, turn: TurnFacts, writes: Iterable[Write]) -> list[_NotedWrite]:
        title = json.dumps(turn.title or "Untitled", ensure_ascii=False)
        author = "a private chat" if turn.private else title
        writes = list(writes)
        with self._lock:
            ids = turn.conversation_id, (turn.generation_id, turn.subagent_id)
            entries = [_NotedWrite(next(self._numbers), *ids, author, write) for write in writes]
            self._entries += entries
        return entries

    def _newest_first(self) -> list[_NotedWrite]:
        with self._lock:
            return list(reversed(self._entries))


def blocks_of(diff: LineDiff | None) -> tuple[Block, ...] | None:
    """None unless it tells all of a change to a file that was there, and still is."""
    if diff is None or diff.cut or not (diff.old_path and diff.new_path):
        return None
    blocks = []
    for hunk in diff.hunks:
        old, new = hunk.old_start - 1, hunk.new_start - 1
        for run in hunk.runs:
            size = len(run.lines)
            end, new_end = old + size * (run.kind != "added"), new + size * (run.kind != "removed")
            if run.kind != "same":
                blocks.append(Block(old, end, new, new_end))
            old, new = end, new_end
    return tuple(blocks)
