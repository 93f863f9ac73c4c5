"""Replacing a text all through a large file, a section at a time, since no excerpt would be small."""

import io
from collections.abc import Iterator
from itertools import pairwise

from ...text.decoding import text_in
from ...workspace.lines import view_of
from .edits import edit, refuse_too_many
from .excerpt import may_be_split
from .plans import FileStep
from .snapshot import Snapshot, bounded

FEW_MATCHES = 100
_SECTION_BYTES = 2**17


def replaced_everywhere(file: Snapshot, search: str, replacement: str) -> tuple[FileStep, int] | None:
    """The step and its number of matches, or None if an excerpt will do."""
    if not (search and file.form and may_be_split(file, search + replacement)):
        return None
    sought, (_, encoding, bom) = search.replace("\r\n", "\n"), file.form
    cuts = list(_cuts_between_matches(file, sought))
    count = sum(view_of(file.text_between(*section)).count(sought) for section in pairwise(cuts))
    if count <= FEW_MATCHES:
        return None
    refuse_too_many(count, sought, replacement)
    file.refuse_unsure_bytes(search, replacement)
    written = io.BytesIO()
    new_cuts = [written.write(bom)]
    for start, end in pairwise(cuts):
        data, old = file.existing()[start:end], file.text_between(start, end)
        if sought in view_of(old):
            data = file.encoded(data, old, edit(old, search, replacement, everywhere=True).text)
        new_cuts.append(new_cuts[-1] + written.write(data))
    after = bounded(written.getvalue())

    def sections() -> Iterator[tuple[str, str]]:
        for was, (start, end) in zip(pairwise(cuts), pairwise(new_cuts), strict=True):
            yield view_of(file.text_between(*was)), view_of(text_in(after[start:end], encoding))

    return FileStep(file, after, sections=sections), count


def _cuts_between_matches(file: Snapshot, search: str) -> Iterator[int]:
    yield (last := file.cuts[0])
    size = len(search)
    # The last piece may have no line end to go by, so it never stands alone.
    for cut, (above, below) in zip(file.cuts[1:-2], pairwise(file.views()), strict=False):
        is_clear = min(len(above), len(below)) >= size and search not in above[-size:] + below[: size - 1]
        if is_clear and cut - last >= _SECTION_BYTES:
            yield (last := cut)
    yield file.cuts[-1]
