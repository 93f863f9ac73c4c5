"""Where a conversation's files are, and which ids may name them."""

import re
import time
from pathlib import Path

from whalepod_protocol.errors import InvalidInput, NotFound

from ..system import disk
from ..system.file_lock import FileLock
from ..system.lock_folder import LockFolder

HANDOVER_SECONDS = 2
"""How long to wait for a writer that has answered, and is about to let go."""

# The names left out are devices on Windows, whatever their extension.
_ID = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)\Z)[a-z0-9][a-z0-9_-]{0,127}", re.ASCII | re.IGNORECASE)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def check_new_id(text: str) -> None:
    if not is_id(text):
        raise InvalidInput(
            f"A conversation's id has up to 128 letters, digits, - and _, unlike {text!r:.80}."
        )


def no_such(conversation_id: str) -> NotFound:
    return NotFound(f"There is no conversation {conversation_id!r:.140}.").coded("no_chat")


def not_in_trash(conversation_id: str) -> NotFound:
    return NotFound(f"There is no conversation {conversation_id!r:.140} in the trash.").coded("not_in_trash")


def claimed_elsewhere(conversation_id: str) -> str:
    return f"The conversation {conversation_id} is in use in another window or process."


class Layout:
    def __init__(self, home: Path) -> None:
        self.histories = home / "history"
        self.checkpoints = home / "checkpoints"
        self.locks = LockFolder(home / "claims")
        self.trash = home / "trash"
        self.damaged = home / "damaged"
        self.catalog = home / "cache" / "history.json"

    def history(self, conversation_id: str) -> Path:
        return _file(self.histories, conversation_id, ".json")

    def checkpoint(self, conversation_id: str) -> Path:
        return _file(self.checkpoints, conversation_id, ".jsonl")

    def trashed(self, conversation_id: str, rewound_from: str = "") -> Path:
        return _file(self.trash, conversation_id, f".{rewound_from}.json" if rewound_from else ".json")

    def lock(self, conversation_id: str, wait_seconds: float = 0) -> FileLock:
        path = _file(self.locks.folder, conversation_id, ".lock")
        return self.locks.take(path, claimed_elsewhere(conversation_id), wait_seconds)

    def set_aside(self, path: Path) -> None:
        """Keep a copy of a damaged file, before it is repaired or removed."""
        with path.open("rb") as file:
            status = path.stat()
            # Named for this version of the file, so that a repair that is tried again adds no copy.
            when = time.strftime("%Y%m%d-%H%M%S", time.gmtime(status.st_mtime))
            name = f"{path.stem}.{when}-{status.st_mtime_ns % 10**9:09}-{status.st_size}{path.suffix}"
            disk.replace(self.damaged / name, disk.chunks_of(file, status.st_size))


def ids_in(folder: Path, suffix: str) -> list[str]:
    names = (entry.name.removesuffix(suffix) for entry in disk.entries(folder) if entry.name.endswith(suffix))
    return sorted(filter(is_id, names))


def _file(folder: Path, conversation_id: str, suffix: str) -> Path:
    if not is_id(conversation_id):
        raise no_such(conversation_id)
    return folder / (conversation_id + suffix)
