"""A binding names a conversation's folders in a form that can be stored."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from whalepod_protocol.errors import WorkspaceError
from whalepod_protocol.workspace import Binding, Capabilities, Folder

from ..system.platform import WINDOWS

MAX_FOLDERS = 128


def bind(folders: Sequence[Path]) -> Binding:
    """The same folders give the same `uri`, `revision` and aliases, in any order and by any route."""
    paths = list(dict.fromkeys(map(_real_folder, folders)))
    if len(paths) > MAX_FOLDERS:
        raise WorkspaceError(f"A workspace can have at most {MAX_FOLDERS} folders.").coded(
            "many_folders", most=MAX_FOLDERS
        )
    aliases = _aliases(sorted(paths))
    bound = tuple(Folder(path.as_uri(), _name(path), aliases[path]) for path in paths)
    revision = hashlib.sha256("\n".join(sorted(each.uri for each in bound)).encode()).hexdigest()[:24]
    if not bound:
        nothing = Capabilities(files=False, search=False, git=False, terminal=False)
        return Binding("yrs-workspace:empty", "No folder", revision, (), nothing)
    uri = bound[0].uri if len(bound) == 1 else f"yrs-workspace:untitled:{revision}"
    return Binding(uri, ", ".join(each.name for each in bound), revision, bound)


def folders_of(binding: Binding) -> list[Path]:
    """Where the folders were when they were bound. It does not look at the disk."""
    return [_path_of(folder) for folder in binding.folders]


def _path_of(folder: Folder) -> Path:
    uri = urlsplit(folder.uri)
    path = os.fsdecode(unquote_to_bytes(uri.path))
    if uri.netloc:
        return Path(f"//{uri.netloc}{path}")
    return Path(path.removeprefix("/") if WINDOWS else path)


def _real_folder(folder: Path) -> Path:
    if not os.path.isdir(folder):
        problem = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise WorkspaceError(f"The workspace {folder} {problem}.").coded("folder_missing", path=folder)
    return Path(os.path.realpath(folder))


def _name(path: Path) -> str:
    return os.fsencode(path.name or path).decode(errors="replace")


def _aliases(paths: Sequence[Path]) -> dict[Path, str]:
    aliases: dict[Path, str] = {}
    for path in paths:
        alias = stem = re.sub(r"[^\w.-]+", "-", _name(path)).strip(".-") or "root"
        number = 1
        while alias in aliases.values():
            number += 1
            alias = f"{stem}-{number}"
        aliases[path] = alias
    return aliases
