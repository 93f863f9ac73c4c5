"""The masker of a turn, which knows the secrets of its environment and of its roots."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import trio

from ..text.redaction import Redactor
from .masker import Masker
from .secret_files import SecretFiles
from .values import Values

_MAX_ROOTS = 64


class WorkspaceMasker(Masker):
    """One turn's. Nothing is read until there is something to mask."""

    def __init__(self, keys: Redactor | None = None, files: Sequence[SecretFiles] = ()) -> None:
        super().__init__(keys, [each.values for each in files])
        self._files = files
        self._has_looked = False

    async def catch_up(self, *, thoroughly: bool = False) -> None:
        if not self._has_looked:
            self._values = [_values_in(tuple(os.environ.items())), *(each.values for each in self._files)]
        for each in self._files:
            if thoroughly or not self._has_looked or not each.seems_current():
                await trio.to_thread.run_sync(each.update, trio.from_thread.check_cancelled)
        self._has_looked = True


class KnownSecrets:
    """One runtime's."""

    def __init__(self, keys: Redactor, home: Path) -> None:
        self._keys = keys
        self._files_of = lru_cache(_MAX_ROOTS)(lambda root: SecretFiles(root, home))

    def masker(self, roots: Iterable[Path]) -> WorkspaceMasker:
        return WorkspaceMasker(self._keys, list(map(self._files_of, roots)))


@lru_cache(1)
def _values_in(variables: tuple[tuple[str, str], ...]) -> Values:
    values = Values()
    values.learn_variables(dict(variables))
    return values
