"""Copies, in memory, of the files that Git could not give back. Everything here blocks."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..workspace.secrets import is_secret
from . import disk
from .disk import Content
from .stamps import SIZE, FullStamp
from .tree import Tree

MAX_COPIED_BYTES = 64 * 2**20
MAX_SECRET_BYTES = 2**20


def needs_copy(tree: Tree, path: str, stamp: FullStamp) -> bool:
    """Of the ignored files, only small ones with secrets: often the only copy, and hard to make again."""
    return not tree.ignores(path) or (
        stamp[SIZE] <= MAX_SECRET_BYTES and is_secret(path) and not tree.is_cache(path)
    )


class Copies:
    """Secret files come first, then the smallest. Whoever sees a file change has it dropped."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        """Of all that are wanted."""
        self.contents: dict[str, Content] = {}
        self.size = 0
        """No less than that of the contents."""
        self._secret: set[str] = set()
        self._left_out: set[str] = set()
        self._is_filled = True

    def want(self, tree: Tree, paths: Iterable[str]) -> None:
        """Those of them that are there, and need a copy."""
        for path in paths:
            if (stamp := tree.stamp(path)) and needs_copy(tree, path, stamp):
                self.sizes[path], self._is_filled = stamp[SIZE], False
                if is_secret(path):
                    self._secret.add(path)

    def drop(self, path: str) -> None:
        self._is_filled &= self.sizes.pop(path, None) is None
        self.contents.pop(path, None)
        self._secret.discard(path)

    def fill(self) -> bool:
        """Read what is missing. False if there is no room for a file that did not lack it before."""
        if self._is_filled:
            return True
        lacked, self._left_out, self.size = self._left_out, set(), sum(self.sizes.values())
        if self.size > MAX_COPIED_BYTES:
            self.size = 0
            in_order = sorted(self.sizes, key=lambda path: (path not in self._secret, self.sizes[path], path))
            for path in in_order:
                if self.sizes[path] <= min(MAX_COPIED_BYTES - self.size, disk.MAX_FILE_BYTES):
                    self.size += self.sizes[path]
                else:
                    self._left_out.add(path)
                    self.contents.pop(path, None)
        missing = [path for path in self.sizes if path not in self.contents and path not in self._left_out]
        self._is_filled = True
        for path in missing:
            try:
                if content := disk.read(Path(path)):
                    self.contents[path] = content
            except OSError:  # Another program may have it open only for now.
                self._is_filled &= self.sizes[path] > disk.MAX_FILE_BYTES
        return self._left_out <= lacked

    def keep(self, contents: Mapping[str, Content]) -> None:
        """These were read since their files last changed."""
        for path in filter(self.sizes.__contains__, contents):
            self.contents[path] = contents[path]
            self.size += self.sizes[path]

    def secrets(self) -> set[bytes | None]:
        return {self.contents[path].data for path in self._secret if path in self.contents} - {b""}
