"""The files that instructions take in by naming them, as in `@docs/style.md`."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from ..text.delimit import quote
from ..workspace.reading import Reading
from .packing import Piece

KEY = "import:"
MAX_DEPTH = 5
MAX_FILES = 20
MAX_NAMES = 200
"""How many are looked for in one file."""

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_CODE_SPAN = re.compile(r"`+[^`]*`+")
_NAME = re.compile(r"(?<!\S)@((?:\\ |[^\s\0]){1,1000})")
_PATH = re.compile(r"[./~]|[a-z]:/|.*\.(?:md|mdc|txt|rst)$", re.IGNORECASE)
"""What cannot be a person, a package or a decorator, so that to leave it out is worth a word."""


def imported(
    first: Piece, path: Path, read: Callable[[Path], Reading | None], name_of: Callable[[Path], str]
) -> list[Piece]:
    """Each file once, the nearest first. `read` decides what may be read, and gives None if it is absent."""
    pieces: list[Piece] = []
    known, naming = {path}, [(first, path, 1)]
    for piece, source, depth in naming:
        for name in islice(_names_in(piece.text or ""), MAX_NAMES):
            target = Path(os.path.normpath(source.parent / _at_home(name)))
            if target in known:
                continue
            reading = read(target) or Reading(None, "it does not exist")
            if reading.text is None and not _PATH.match(name) and not os.path.isfile(target):
                continue
            known.add(target)
            if len(pieces) == MAX_FILES:
                reason = f"one file takes in at most {MAX_FILES} others, so neither are any after it"
                return [*pieces, Piece("instructions", KEY + name_of(target), name_of(target), None, reason)]
            if depth > MAX_DEPTH:
                reading = Reading(None, f"files take each other in at most {MAX_DEPTH} deep")
            preface = f"This is part of the instructions in {quote(piece.label)}."
            pieces.append(Piece("instructions", KEY + name_of(target), name_of(target), *reading, preface))
            naming.append((pieces[-1], target, depth + 1))
    return pieces


def _at_home(name: str) -> str:
    return os.path.expanduser(name) if name.startswith("~/") else name


def _names_in(text: str) -> Iterator[str]:
    """Outside code, where an at sign means something else."""
    fence = ""
    for line in text.splitlines():
        if found := _FENCE.match(line):
            if not fence and found[1] not in line[found.end() :]:
                fence = found[1]
            elif fence and found[1].startswith(fence) and not line[found.end() :].strip():
                fence = ""
        elif not fence and "@" in line:
            for name in _NAME.findall(_CODE_SPAN.sub("", line)):
                if name := name.rstrip(".,;:!?)。，").partition("#")[0]:
                    yield name.replace("\\ ", " ").replace("\\", "/")
