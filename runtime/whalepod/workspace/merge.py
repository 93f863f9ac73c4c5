"""Taking one change out of a file that has been changed again since, where there is no doubt how."""

MAX_MERGE_BYTES = 2**20
_MAX_COMPARED_LINES = 20_000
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
    if _is_utf8(after) != _is_utf8(now) or (_is_utf8(before) != _is_utf8(now) and not now.isascii()):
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
    hunks = _hunks(old_lines, new_lines)
    if hunks is None:
        return None
    pieces, done = [], 0
    for start, stop, replacement in hunks:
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
        pieces += [other[done:place], *replacement]
        done = place + len(inside)
    return b"".join([*pieces, other[done:]])


def _hunks(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, list[bytes]]] | None:
    from difflib import SequenceMatcher

    shortest = min(len(old), len(new))
    # The end marks stay out of every hunk.
    head = next((n for n in range(shortest - 1) if old[n] != new[n]), shortest - 1)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    old, new = old[head:-tail], new[head:-tail]
    if len(old) + len(new) > _MAX_COMPARED_LINES:
        return None
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    hunks = [(head + start, head + stop, new[first:last]) for _, start, stop, first, last in edits]
    return hunks if len(hunks) <= _MAX_HUNKS else None


def _lines(data: bytes) -> list[bytes]:
    return [line + b"\n" for line in data.split(b"\n")[:-1]]


def _only_place(window: bytes, data: bytes) -> int | None:
    """Where `window` starts, less its first byte: the line end that ties it to the start of a line."""
    data = b"\n" + data
    place = data.find(window)
    return place - 1 if place >= 0 and data.find(window, place + 1) < 0 else None


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
