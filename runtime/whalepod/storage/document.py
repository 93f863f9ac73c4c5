"""A small JSON object that people edit by hand and that several processes update."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from whalepod_protocol.codec import dumps, loads
from whalepod_protocol.errors import InvalidInput

from ..system import disk
from ..system.file_lock import FileLock
from ..text.decoding import decode

T = TypeVar("T")

MAX_BYTES = 4 * 1024 * 1024
_WAIT_SECONDS = 10


def read(path: Path) -> dict[str, Any]:
    """A missing or empty file is an empty object."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return {}
    try:
        if len(data) > MAX_BYTES:
            raise InvalidInput(f"it is over {MAX_BYTES // 2**20} MiB")
        if (decoded := decode(data)) is None:
            raise InvalidInput("it is not text")
        plain = loads(decoded.text.rstrip() or "{}")
        if not isinstance(plain, dict):
            raise InvalidInput("expected an object, in { and }")
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}. The file is left as it is.").coded(
            "file_invalid", path=path, detail=error
        ) from None
    return plain


def update(path: Path, change: Callable[[dict[str, Any]], T]) -> T:
    """Let `change` alter the object in place, and save it unless that raises."""
    with FileLock.take(path.with_suffix(".lock"), f"Another process is saving {path}.", _WAIT_SECONDS):
        plain = read(path)
        outcome = change(plain)
        text = json.dumps(loads(dumps(plain)), ensure_ascii=False, indent=2)
        disk.replace(path.resolve(), [text.encode(), b"\n"])  # A link into a dotfiles folder stays a link.
        return outcome
