"""A command's changes as the change view shows them."""

from collections.abc import Collection, Sequence

from whalepod_protocol.codec import encode
from whalepod_protocol.diffs import LineDiff
from whalepod_protocol.workspace import FileChange, kind_of_change

from ..text.decoding import decode
from ..workspace import diffs
from ..workspace.lines import view_of
from ..workspace.roots import Roots
from ..workspace.secrets import is_secret
from .disk import Content
from .journal import Change

MAX_DIFFS = 200
MAX_DIFFED_FILE_BYTES = 2**20
MAX_DIFF_CHARACTERS = 300_000
"""For all of one command's files. Diffs are stored with the conversation."""


def file_changes(
    changes: Sequence[Change], roots: Roots, other_secrets: Collection[bytes | None] = ()
) -> tuple[FileChange, ...]:
    """A secret file's content has no diff, under whatever name. It blocks."""
    sides = (side for each in changes if is_secret(each.path) for side in (each.before, each.after) if side)
    secrets = {*other_secrets, *(side.data for side in sides)}
    shown, room = [], MAX_DIFF_CHARACTERS
    for number, (path, before, after, *_) in enumerate(changes):
        name, lines = roots.shown(path), None
        assert name is not None
        is_withheld = any(each.data in secrets for each in (before, after) if each)
        limit = min(room, diffs.MAX_DIFF_CHARACTERS)
        fits = number < MAX_DIFFS and room > 0
        if fits and not is_withheld and (lines := diff_of(name, before, after, limit)):
            room -= len(encode(lines))
        shown.append(FileChange(name, kind_of_change(before, after), lines, by_command=True))
    return tuple(shown)


def diff_of(name: str, before: Content | None, after: Content | None, limit: int) -> LineDiff | None:
    old, new = _text(before), _text(after)
    if (before and old is None) or (after and new is None):
        return None
    return diffs.line_diff(name, old, new, limit=limit)


def _text(content: Content | None) -> str | None:
    if content is None or content.data is None or len(content.data) > MAX_DIFFED_FILE_BYTES:
        return None
    return view_of(decoded.text) if (decoded := decode(content.data)) else None
