"""Where the user is in the editor."""

import os
from pathlib import Path

from ..host import ActiveEditor
from ..workspace.reading import SECRET
from ..workspace.roots import Roots
from ..workspace.secrets import is_secret
from .packing import Piece, bounded

MAX_SELECTION_BYTES = 32 * 1024
EDITOR_KEY = "editor:"
SELECTION_KEY = "selection:"


def editing(roots: Roots, active: ActiveEditor) -> list[Piece]:
    """The file's name, and its selected text. The model reads the rest if it needs to. It blocks."""
    real = Path(os.path.realpath(active.path))
    name = roots.shown(real)
    if name is None or roots.in_home(real):
        return [Piece("editor", EDITOR_KEY, "The active file", None, "it is outside the workspace")]
    if is_secret(active.path) or is_secret(real):
        return [Piece("editor", EDITOR_KEY, name, None, SECRET)]
    where = f"Line {active.start_line} of {name}"
    pieces = [Piece("editor", EDITOR_KEY, name, where, preface="The user's editor is here.")]
    if active.selection:
        reading = bounded(active.selection, MAX_SELECTION_BYTES)
        label = f"{name}:{active.start_line}-{active.end_line}"
        pieces.append(Piece("selection", SELECTION_KEY, label, *reading, "The user has selected this."))
    return pieces
