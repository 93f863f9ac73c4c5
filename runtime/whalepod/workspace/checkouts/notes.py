"""What the model and the user are told about a checkout."""

import filecmp
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from whalepod_protocol.checkouts import Obstacle
from whalepod_protocol.text import first_of

from ...system import disk
from ..roots import printable
from .layout import CheckoutLayout, Record
from .untracked import LeftOut

OBSTACLES: dict[Obstacle, str] = {
    "in_the_way": "An ignored or secret file is in the way.",
    "unsaved": "They have unsaved changes in the editor.",
    "markers": "They still have conflict markers.",
    "changed_since": "They have changed since.",
}

_NAMED = 10
_NAMED_TO_MODEL = 30
_CACHES = re.compile(r"__pycache__|\.\w+_cache|\.hypothesis|\.cache|\.vite(-temp)?")
_DEPENDENCY_FOLDERS = {"node_modules", ".venv", "venv", "env", ".pixi", "vendor", "Pods"}
_MANIFESTS = re.compile(
    r"package(-lock)?\.json|pnpm-lock\.yaml|.*\.lockb?|pyproject\.toml|setup\.(py|cfg)|Pipfile|Gemfile"
    r"|(requirements|constraints).*\.txt|Cargo\.toml|go\.(mod|sum)|composer\.json|environment\.ya?ml"
)


class Facts(NamedTuple):
    real_path: str
    stands_in: bool
    lent: Sequence[str]
    copied: Sequence[str]
    missing: Sequence[str]
    set_up: str
    """The user's command."""
    has_run: bool
    failure: str | None


def for_model() -> str:
    """Part of the system prompt, so nothing in it may change between turns."""
    return "You work in a checkout of your own, and the user merges your changes. Do not commit unless asked."


def about_checkout(facts: Facts) -> tuple[str, str]:
    """Our own words to the model, and the data that they are about."""
    words = [
        "Commands find your checkout at the workspace's path. Give its real path to any program that they do "
        "not start, such as Docker, a server or an MCP tool. Lent folders are the workspace's, ready to use; "
        "what you write in them stays here and never merges."
        if facts.stands_in
        else "Your checkout is at its real path. Use no environment from outside it, and install into none: "
        "an editable install there would test the workspace's code in place of yours."
    ]
    if facts.set_up and (facts.failure or not facts.has_run):
        words.append("Before you run tests, the user's set-up command must succeed.")
    elif facts.missing:
        words.append("Build here what you need of the ignored files that are missing.")
    names = {"Lent": facts.lent, "Copied": facts.copied, "Missing": facts.missing}
    lines = [f"Real path: {facts.real_path}"]
    lines += [f"{title}: {first_of(list(each), _NAMED_TO_MODEL)}" for title, each in names.items() if each]
    if facts.set_up:
        outcome = (
            f"failed. {facts.failure}" if facts.failure else "has run" if facts.has_run else "has not run"
        )
        lines.append(f"Set-up command: {facts.set_up}\nIt {outcome}")
    return " ".join(words), printable("\n".join(lines))


def is_cache(name: str) -> bool:
    """Its program makes it again when needed, and the workspace's would describe other code."""
    return bool(_CACHES.fullmatch(PurePosixPath(name).name))


def changed_outside_trees(layout: CheckoutLayout, record: Record, left_out: LeftOut) -> list[str]:
    """The checkout's ignored folders and files that differ from the workspace's. It blocks."""
    since = layout.furnished.stat().st_mtime_ns if layout.furnished.exists() else 0

    def has_changed(name: str) -> bool:
        folders = [name]
        for folder in folders:
            for entry in disk.entries(layout.tree / folder):
                if is_cache(entry.name) or (folder == name and entry.name == ".gitignore"):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}/{entry.name}")
                    continue
                with suppress(FileNotFoundError):
                    # What was copied or set up before its first turn is not the conversation's work.
                    is_new = entry.stat(follow_symlinks=False).st_ctime_ns > since
                    if is_new and not _is_same(Path(entry.path), Path(record.top, folder, entry.name)):
                        return True
        return False

    folders = [name for name in left_out.folders if not is_cache(name) and has_changed(name)]
    single = [name for name in left_out.files if not _is_same(layout.tree / name, Path(record.top, name))]
    return [*(f"{name}/" for name in folders), *(name for name in single if not is_cache(name))]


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
