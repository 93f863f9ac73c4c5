"""Bounded reads of text files, with the reason where that fails. Everything here blocks."""

import os
from pathlib import Path
from typing import NamedTuple

from whalepod_actors.ports.tools import ToolError

from ..text.decoding import decode
from .roots import Roots, is_git_folder
from .secrets import is_secret

SECRET = "it may hold secrets, so it is read only with the user's approval"


class Reading(NamedTuple):
    text: str | None
    """None if it cannot be used."""
    shortfall: str = ""
    """Why there is no text, or why it is not whole."""


def read_text(path: Path, limit: int, encoding: str | None = None) -> Reading:
    try:
        # Opening a pipe would wait for ever.
        if not path.is_file():
            return Reading(None, "it is not a regular file" if path.exists() else "it does not exist")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        return Reading(None, f"it cannot be read ({error.strerror})")
    partial = len(data) > limit
    decoded = decode(data[:limit], encoding, partial=partial)
    if decoded is None:
        return Reading(None, "it is binary")
    return Reading(decoded.text, too_long(limit) if partial else "")


def read_unasked(roots: Roots, path: Path, limit: int) -> Reading | None:
    """A file that the workspace itself puts forward, so it must not lead anywhere private. None if absent."""
    if not os.path.lexists(path):
        return None
    try:
        real = roots.resolve(roots.shown(path) or str(path)).path
    except ToolError:
        return Reading(None, "it is a link that leads outside the workspace")
    if is_secret(real) or any(map(is_git_folder, real.parts)):
        return Reading(None, SECRET)
    return read_text(real, limit)


def too_long(limit: int) -> str:
    return f"it is longer than {limit // 1024} KiB"
