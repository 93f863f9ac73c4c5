"""One turn's undo data: a stream of JSON lines, some followed by a file's bytes. It only grows."""

import io
import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from ..text.redaction import SEAL, Redactor
from .disk import Content

MAX_TURN_BYTES = 128 * 2**20
RUNNING = "running"
"""The subject of the note that stands for as long as a command runs."""
_UNKNOWN_KEY = "it held an API key, which is never stored, and Whalepod no longer has that key"

Author = Literal["tool", "command", "undo", "redo"]


class Kept(NamedTuple):
    """A `Content` by its digest. The journal has its bytes, unless they did not fit."""

    digest: str
    mode: int | None


class Change(NamedTuple):
    """A step that is yet to be written down."""

    path: Path
    before: Content | None
    after: Content | None
    made: int = 0
    """How many of the nearest folders came into being with the file."""
    obstacle: str = ""
    """Why this cannot be undone."""


class Step(NamedTuple):
    author: Author
    before: Kept | None
    after: Kept | None
    made: int
    obstacle: str
    command: int
    """How many of the turn's commands had ended before it."""


class Uncovered(NamedTuple):
    """A change to a file that undo does not cover, and can only name. A size of None is no file."""

    path: Path
    size_before: int | None
    size_after: int | None


class Journal:
    """Every method blocks. Writers take turns, under the workspace's write lock."""

    def __init__(self, file: Path | None, redactor: Redactor) -> None:
        """Without a `file` it lives in memory."""
        self.file = file
        self._redactor = redactor
        self._memory = io.BytesIO()
        # A preview takes no write lock, and in memory there is one position for all.
        self._in_use = threading.Lock()
        self._syncs_later = False
        self._forget()

    def _forget(self) -> None:
        self.size = 0
        self.steps: dict[Path, list[Step]] = {}
        self.notes: dict[str, str] = {}
        """What cannot be undone, by subject."""
        self.moved: set[Path] = set()
        """Folders whose HEAD moved during a command."""
        self.uncovered: dict[Path, tuple[Uncovered, int]] = {}
        """Over the whole turn, each with the last command that changed it."""
        self.unlisted_losses: list[tuple[int, bool]] = []
        """The commands that removed files whose names are not known, and whether that is certain."""
        self.commands = 0
        """How many have ended."""
        self.split: dict[Path, bool] = {}
        """Files that are undone by hunk, each with whether this turn's whole change to it was withdrawn."""
        self.was_undone = False
        """In any part, and perhaps redone since."""
        self.conversations: set[str] = set()
        """All that have this turn, once it has been forked."""
        self._blobs: dict[str, tuple[int, int]] = {}

    def load(self) -> None:
        with suppress(FileNotFoundError), self._opened("rb") as stream:
            self._catch_up(stream)

    def content(self, kept: Kept | None, at_hand: Content | None = None) -> Content | None:
        """If the bytes are those of a content `at_hand`, they are not held twice."""
        if kept is None:
            return None
        if kept.digest not in self._blobs:
            return Content(None, kept.mode, kept.digest)
        if at_hand and at_hand.data is not None and at_hand.digest == kept.digest:
            return Content(at_hand.data, kept.mode)
        offset, size = self._blobs[kept.digest]
        with self._opened("rb") as stream:
            stream.seek(offset)
            data = stream.read(size)
        for original in (self._redactor.unseal(data), data):
            if sha256(original).hexdigest() == kept.digest:
                return Content(original, kept.mode)
        raise OSError(0, _UNKNOWN_KEY if SEAL in data else "its undo data is damaged")

    def size_of(self, kept: Kept | None) -> int:
        """As it is stored, or 0 if it is not."""
        return self._blobs[kept.digest][1] if kept and kept.digest in self._blobs else 0

    def own_steps(self, path: Path) -> list[Step]:
        return [step for step in self.steps[path] if step.author in ("tool", "command")]

    def lacks(self, digest: str) -> bool:
        return digest not in self._blobs

    def add(self, author: Author, changes: Iterable[Change]) -> bool:
        """Write them down. False if some were too much for the turn, and their bytes were left out."""
        fitted = True
        with self._appending() as stream:
            for path, before, after, made, obstacle in changes:
                kept: list[Kept | None] = []
                for content in (before, after):
                    kept.append(each := content and Kept(content.digest, content.mode))
                    if not (content and each) or content.data is None or each.digest in self._blobs:
                        continue
                    if author in ("undo", "redo") or stream.tell() + len(content.data) <= MAX_TURN_BYTES:
                        self._keep(stream, each.digest, content.data)
                    else:
                        fitted = False
                _write(stream, "step", str(path), author, *kept, made, obstacle)
            if not fitted:
                limit = f"{MAX_TURN_BYTES // 2**20} MiB"
                _write(stream, "note", "full", f"The turn changed more than {limit}, and not all was copied.")
        return fitted

    def add_uncovered(self, changes: Iterable[Uncovered]) -> None:
        self._append(*(("uncovered", str(path), *sizes) for path, *sizes in changes))

    def add_unlisted_loss(self, *, certain: bool) -> None:
        self._append(("unlisted loss", certain))

    def note(self, subject: str, text: str) -> None:
        """An empty `text` takes the note back."""
        self._append(("note", subject, text))

    def head_moved(self, folder: Path) -> None:
        self._append(("moved", str(folder)))

    def note_split(self, split: Mapping[Path, bool]) -> None:
        self._append(*(("split", str(path), withdrawn) for path, withdrawn in split.items()))

    def note_shared(self, conversation_ids: Iterable[str]) -> None:
        self._append(("shared", list(conversation_ids)))

    @contextmanager
    def synced_once(self) -> Iterator[None]:
        """What is added in the block is synced at its end."""
        size, self._syncs_later = self.size, True
        try:
            yield
        finally:
            self._syncs_later = False
        if self.size != size:
            self._append()

    def _append(self, *records: tuple[object, ...]) -> None:
        with self._appending() as stream:
            for record in records:
                _write(stream, *record)

    def _keep(self, stream: IO[bytes], digest: str, data: bytes) -> None:
        sealed = self._redactor.seal(data)
        _write(stream, "blob", digest, len(sealed))
        self._blobs[digest] = (stream.tell(), len(sealed))
        stream.write(sealed)

    @contextmanager
    def _opened(self, mode: str) -> Iterator[IO[bytes]]:
        with (
            self._in_use,
            open(self.file, mode, opener=_for_owner) if self.file else nullcontext(self._memory) as stream,
        ):
            yield stream

    @contextmanager
    def _appending(self) -> Iterator[IO[bytes]]:
        try:
            with self._opened("a+b") as stream:
                self._catch_up(stream)
                stream.truncate(self.size)
                stream.seek(self.size)
                yield stream
                self._catch_up(stream)
                if self.file and not self._syncs_later:
                    os.fsync(stream.fileno())
        except OSError:
            self._forget()
            raise

    def _catch_up(self, stream: IO[bytes]) -> None:
        """Read the records that are new, up to any that a crash tore."""
        end = stream.seek(0, os.SEEK_END)
        if end < self.size:
            self._forget()
        stream.seek(self.size)
        with suppress(ValueError, TypeError):
            while (line := stream.readline()).endswith(b"\n"):
                match json.loads(line):
                    case ["blob", digest, size]:
                        if not 0 <= size <= end - stream.tell():
                            return
                        self._blobs[digest] = (stream.tell(), size)
                        stream.seek(size, os.SEEK_CUR)
                    case ["step", path, author, before, after, made, obstacle]:
                        before, after = (each and Kept(*each) for each in (before, after))
                        step = Step(author, before, after, made, obstacle, self.commands)
                        self.steps.setdefault(Path(path), []).append(step)
                        self.was_undone |= author == "undo"
                    case ["uncovered", path, before, after] if Path(path) not in self.steps:
                        if earlier := self.uncovered.get(path := Path(path)):
                            before = earlier[0].size_before
                        self.uncovered[path] = Uncovered(path, before, after), self.commands
                    case ["unlisted loss", certain]:
                        self.unlisted_losses.append((self.commands, certain))
                    case ["note", subject, text]:
                        self.notes[subject] = text
                        self.commands += subject == RUNNING and not text
                    case ["moved", folder]:
                        self.moved.add(Path(folder))
                    case ["split", path, withdrawn]:
                        self.split[Path(path)], self.was_undone = withdrawn, True
                    case ["shared", conversation_ids]:
                        self.conversations.update(conversation_ids)
                self.size = stream.tell()


def _write(stream: IO[bytes], *fields: Any) -> None:
    stream.write(json.dumps(fields).encode() + b"\n")


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
