"""What the model and the user are told about a checkout."""

import filecmp
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from whalepod_protocol.checkouts import Obstacle
from whalepod_protocol.text import first_of

from .layout import Layout, Record
from .untracked import LeftOut

OBSTACLES: dict[Obstacle, str] = {
    "in_the_way": "An ignored or secret file is in the way.",
    "unsaved": "They have unsaved changes in the editor.",
    "markers": "They still have conflict markers.",
    "changed_since": "They have changed since.",
}

_NAMED = 10
_CACHES = re.compile(r"__pycache__|\.\w+_cache|\.hypothesis|\.cache")
_DEPENDENCY_FOLDERS = {"node_modules", ".venv", "venv", "vendor", "Pods"}
_MANIFESTS = re.compile(
    r"package(-lock)?\.json|pnpm-lock\.yaml|.*\.lockb?|pyproject\.toml|setup\.(py|cfg)|Pipfile|Gemfile"
    r"|(requirements|constraints).*\.txt|Cargo\.toml|go\.(mod|sum)|composer\.json|environment\.ya?ml"
)


def for_model() -> str:
    """Part of the system prompt, so nothing in it may change between turns."""
    return (
        "You work in a checkout of your own, and the user merges your changes. Do not commit unless asked. "
        "Ignored folders, such as installed dependencies, were not copied into it."
    )


def changed_outside_trees(layout: Layout, record: Record, left_out: LeftOut) -> list[str]:
    """The checkout's ignored folders and files that differ from the workspace's. It blocks."""
    folders = [name for name in left_out.folders if any((layout.tree / name).iterdir())]
    single = [name for name in left_out.files if not _is_same(layout.tree / name, Path(record.top, name))]
    names = [*(f"{name}/" for name in folders), *single]
    return [name for name in names if not _CACHES.fullmatch(PurePosixPath(name).name)]


def needs_install(merged: Sequence[str], left_behind: list[str]) -> bool:
    return any(_MANIFESTS.fullmatch(PurePosixPath(name).name) for name in merged) or any(
        PurePosixPath(name).name in _DEPENDENCY_FOLDERS for name in left_behind
    )


def after_merge(merged: Sequence[str], left_behind: list[str]) -> str:
    notes = []
    if left_behind:
        notes.append(f"These changed too, but ignored files never merge: {first_of(left_behind, _NAMED)}.")
    if needs_install(merged, left_behind):
        notes.append("Dependencies may have changed: install them in the workspace.")
    return " ".join(notes)


def _is_same(copy: Path, original: Path) -> bool:
    return copy.is_file() and original.is_file() and filecmp.cmp(copy, original)
