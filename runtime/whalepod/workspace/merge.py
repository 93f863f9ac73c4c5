"""Taking one change out of a file that has been changed again since, where there is no doubt how."""

from itertools import islice

from .diffs import changed_blocks

MAX_MERGE_BYTES = 2**20
_MAX_HUNKS = 200
_MAX_CONTEXT_LINES = 32

# Merged files hold no NUL, so these stand for their two ends and can match nothing else.
_START, _END = b"\0<\n", b"\n\0>\n"


def take_back(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """`now` without the change from `before` to `after`, or None unless that is certain."""
    versions = (before, after, now)
    if any(len(each) > MAX_MERGE_BYTES or b"\0" in each for each in versions):
        return None
    # Lines from before a change of encoding must not be put back after it.
    if is_utf8(after) != is_utf8(now) or (is_utf8(before) != is_utf8(now) and not now.isascii()):
        return None
    before, after, now = (_START + each + _END for each in versions)
    merged = _carry(after, before, now)
    if merged is None or _carry(before, after, merged) != now:
        return None
    return merged[len(_START) : -len(_END)]


def _carry(old: bytes, new: bytes, other: bytes) -> bytes | None:
    """Make the change from `old` to `new` in `other`.

    Each hunk is known by its lines and at least one neighbour on each side, which together must occur
    exactly once in both `old` and `other`. A change that touches the hunk, or a twin, stops the merge.
    """
    old_lines, new_lines = _lines(old), _lines(new)
    hunks = list(islice(changed_blocks(old_lines, new_lines), _MAX_HUNKS + 1))
    if len(hunks) > _MAX_HUNKS:
        return None
    pieces, done = [], 0
    for start, stop, new_start, new_stop in hunks:
        inside = b"".join(old_lines[start:stop])
        for context in range(1, _MAX_CONTEXT_LINES + 1):
            above = b"\n" + b"".join(old_lines[max(start - context, 0) : start])
            window = above + inside + b"".join(old_lines[stop : stop + context])
            if _only_place(window, old) is not None:
                break
        else:
            return None
        place = _only_place(window, other)
        if place is None or (place := place + len(above)) < done:
            return None
        pieces += [other[done:place], *new_lines[new_start:new_stop]]
        done = place + len(inside)
    return b"".join([*pieces, other[done:]])


def _lines(data: bytes) -> list[bytes]:
    return [line + b"\n" for line in data.split(b"\n")[:-1]]


def _only_place(window: bytes, data: bytes) -> int | None:
    """Where `window` starts, less its first byte: the line end that ties it to the start of a line."""
    data = b"\n" + data
    place = data.find(window)
    return place - 1 if place >= 0 and data.find(window, place + 1) < 0 else None


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
