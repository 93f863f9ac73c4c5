"""A command's changes as the change view shows them."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal

from whalepod_protocol.workspace import FileChange

from ..text.decoding import decode
from ..workspace.roots import Roots
from .disk import Content
from .journal import Change

MAX_DIFFS = 200
MAX_DIFFED_FILE_BYTES = 2**20
MAX_DIFF_CHARACTERS = 300_000
"""For all of one command's files. Diffs are stored with the conversation."""

_Kind = Literal["created", "modified", "deleted"]


def file_changes(
    changes: Sequence[Change], secrets: Collection[bytes | None], roots: Roots, redact: Callable[[str], str]
) -> tuple[FileChange, ...]:
    """A file that holds one of the `secrets` has no diff. It blocks."""
    shown, room = [], MAX_DIFF_CHARACTERS
    for number, (path, before, after, *_) in enumerate(changes):
        name, diff = roots.shown(path), ""
        assert name is not None
        if (
            number < MAX_DIFFS
            and room > 0
            and not any(each.data in secrets for each in (before, after) if each)
        ):
            diff = redact(_diff(name, before, after, room))
            room -= len(diff)
        kind: _Kind = "modified" if before and after else "deleted" if before else "created"
        shown.append(FileChange(name, kind, diff, by_command=True))
    return tuple(shown)


def _diff(name: str, before: Content | None, after: Content | None, room: int) -> str:
    # The file tools import this package.
    from ..workspace import diffs, lines

    texts: list[str | None] = []
    for content in (before, after):
        if content is None:
            texts.append(None)
        elif (
            content.data is not None
            and len(content.data) <= MAX_DIFFED_FILE_BYTES
            and (text := decode(content.data))
        ):
            texts.append(lines.view_of(text.text))
        else:
            return ""
    return diffs.unified_diff(name, texts[0], texts[1], limit=min(room, diffs.MAX_DIFF_CHARACTERS))
