"""Finding a program's full path. By a bare name, the system might take one from the current folder."""

import os
import shutil
from collections.abc import Iterable

from .platform import WINDOWS


def find_program(name: str, folders: Iterable[str] | None = None) -> str | None:
    """`name` is an absolute path, or is looked for in the absolute ones of `folders`, by default `PATH`'s."""
    if os.path.dirname(name):
        paths = [name]
    else:
        paths = [os.path.join(each, name) for each in (os.get_exec_path() if folders is None else folders)]
    candidates = (path + ending for path in filter(os.path.isabs, paths) for ending in _endings(name))
    return next(filter(None, map(shutil.which, candidates)), None)


def _endings(name: str) -> list[str]:
    if not WINDOWS:
        return [""]
    # Beside `npx.cmd` lies `npx`, a script that Windows cannot start.
    endings = (".com", ".exe", ".bat", ".cmd")
    return [""] if name.lower().endswith(endings) else [*endings]
