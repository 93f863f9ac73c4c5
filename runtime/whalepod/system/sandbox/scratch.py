"""A folder for what will be thrown away. A lock beside it tells that its owner is alive."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from ..disk import make_folder
from ..file_lock import FileLock, is_abandoned
from ..spawn import capture_blocking
from .paths import system_program

_NAME_BYTES = 6


class Scratch:
    def __init__(self, home: str) -> None:
        folder = Path(os.path.realpath(home), "sandbox", os.urandom(_NAME_BYTES).hex())
        make_folder(folder.parent)
        with ExitStack() as made:
            made.enter_context(FileLock.create(folder.with_suffix(".held")))
            folder.mkdir(0o700)
            made.callback(remove_folder, str(folder))
            self.path, self.remove = str(folder), made.pop_all().close

    def folder(self, name: str) -> str:
        os.makedirs(path := f"{self.path}/{name}", exist_ok=True)
        return path

    def discard(self, name: str) -> None:
        if os.path.lexists(path := f"{self.path}/{name}"):
            remove_folder(path)


def sweep(home: str) -> None:
    """Remove the folders of processes that were killed, and those that their owners could not remove."""
    folder = Path(home, "sandbox")
    for lock in filter(is_abandoned, folder.glob("*.held")):
        lock.unlink(missing_ok=True)
    for each in folder.glob("[0-9a-f]" * 2 * _NAME_BYTES):
        if not each.with_suffix(".held").exists():
            remove_folder(str(each))


def remove_folder(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A command may leave folders that are closed to their owner, or nested beyond any path's length.
        for name, *options in (("chmod", "-R", "u+rwx"), ("rm", "-rf")):
            capture_blocking([system_program(name) or name, *options, folder], {}, None)
