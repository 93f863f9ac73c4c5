"""What becomes of a history file that is not whole.

A save that was cut short is rolled back. A damaged file is set aside, and what is left takes its place.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from whalepod_protocol.errors import Busy

from ..system.disk import Damaged, Stamp
from . import history_file, in_place
from .history_file import HistoryReader, StoredHistory, reading
from .layout import Layout

T = TypeVar("T")


def load(layout: Layout, conversation_id: str) -> StoredHistory:
    """For the holder of the lock. Raises `FileNotFoundError`, also if nothing could be saved."""
    path = layout.history(conversation_id)
    try:
        with reading(path, layout.checkpoint(conversation_id)) as reader:
            if reader.rollback is None:
                return reader.whole()
        in_place.roll_back(path, reader.rollback)
        with reading(path) as reader:
            return reader.whole()
    except Damaged:
        salvaged = history_file.salvage(path)
    layout.set_aside(path)
    if salvaged is None:
        path.unlink()
        raise FileNotFoundError(path)
    return history_file.write(path, salvaged.conversation, salvaged.revision)


def lay_out(layout: Layout, history: StoredHistory, stamp: Stamp) -> None:
    """Rewrite a large file that someone has reformatted, so that later pages are quick. It may not happen."""
    path = layout.history(history.conversation.id)
    with suppress(Busy, OSError), layout.lock(history.conversation.id):
        if Stamp.of(path.stat()) == stamp:
            history_file.write(path, history.conversation, history.revision)


def read(layout: Layout, conversation_id: str, look: Callable[[HistoryReader], T]) -> T:
    """For anyone else. It takes the lock only if there is something to repair."""
    path, checkpoint = layout.history(conversation_id), layout.checkpoint(conversation_id)
    try:
        with reading(path, checkpoint) as reader:
            return look(reader)
    except Damaged as damage:
        try:
            lock = layout.lock(conversation_id)
        except Busy:
            raise damage from None
    with lock:
        load(layout, conversation_id)
    with reading(path, checkpoint) as reader:
        return look(reader)
