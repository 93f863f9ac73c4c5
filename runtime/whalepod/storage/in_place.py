"""Adding to a history file where it lies, so that a save costs what is new and not what is there.

1. What will be overwritten goes to the checkpoint, synced: a `Rollback`.
2. The new lines and the new head are written, all but the file's last byte, and synced.
3. That byte is written and synced. Only now does the head add up.

So a file that adds up is whole, and one that does not is read, or put back, as its `Rollback` says. The
checkpoint then has the rest. No line that a head has counted is written again, so readers need no lock.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from zlib import crc32

from attrs import frozen

from whalepod_protocol.codec import from_plain, loads
from whalepod_protocol.errors import InvalidInput

from ..system.disk import field, write_at
from .history_lines import CLOSING, OPENING, checked_text, head_of

_SAMPLE_BYTES = 4096


@frozen
class Rollback:
    """A history file as it was before a save."""

    header: str
    start: int
    end: int
    """Of its lines."""
    sample: int
    """The checksum of their last bytes, so that it is applied to no other file."""

    @property
    def head(self) -> bytes:
        return head_of(self.header.encode(), self.start)


def append(path: Path, header: bytes, added: bytes, keep: Callable[[Rollback], None]) -> bool:
    """Give the file this header, and add to its lines. After an `OSError` it is as it was.

    Says no, and writes nothing, where the file has to be replaced instead.
    """
    with path.open("rb") as reader:
        status, head = os.fstat(reader.fileno()), reader.readline()
    old = checked_text(head)
    # Another link to it may be a backup.
    if old is None or len(header) + len(OPENING) > len(head) or status.st_nlink > 1:
        return False
    try:
        file = path.open("r+b", buffering=0)
    except PermissionError:  # It is read-only, or another program has it open on Windows.
        return False
    with file:
        start, end = len(head), status.st_size - len(CLOSING)
        keep(rollback := Rollback(old.decode(), start, end, _sample(file, start, end)))
        try:
            write_at(file, end, added + CLOSING[:-1])
            write_at(file, 0, header.ljust(len(old)))
            os.fsync(file.fileno())
            write_at(file, end + len(added) + len(CLOSING) - 1, CLOSING[-1:])
            os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):  # Then it is left to the next save, or the next claimant.
                roll_back(path, rollback)
                # With its old stamp, the next try need not replace it.
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            raise
    with suppress(OSError):
        os.utime(path.parent)  # Other processes watch the folder's time.
    return True


def roll_back(path: Path, rollback: Rollback) -> None:
    """For the holder of the lock. It needs no room on the disk, and can be done again if it is cut short."""
    with path.open("r+b", buffering=0) as file:
        file.truncate(rollback.end + len(CLOSING))
        write_at(file, 0, rollback.head)
        write_at(file, rollback.end, CLOSING)
        os.fsync(file.fileno())


def rollback_for(file: BinaryIO, checkpoint: Path) -> Rollback | None:
    """The last in the checkpoint, if it is this file's."""
    last = None
    with suppress(FileNotFoundError), checkpoint.open("rb") as lines:
        for line in lines:
            if line.startswith(b'{"rollback":') and line.endswith(b"\n"):
                with suppress(InvalidInput):
                    last = from_plain(field(loads(line), "rollback"), Rollback)
    fits = last and 0 < last.start < last.end and last.sample == _sample(file, last.start, last.end)
    return last if fits else None


def _sample(file: BinaryIO, start: int, end: int) -> int:
    return crc32(file.read(end - file.seek(max(start, end - _SAMPLE_BYTES))))
