"""An import, and the ledger by which a second one adds nothing and revives nothing."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import trio
from attrs import evolve

from whalepod_actors.ports.store import Store
from whalepod_protocol.errors import Busy, InvalidInput, StorageError, WorkspaceError
from whalepod_protocol.history import Conversation

from ...system import disk
from ...system.disk import in_thread
from ...workspace.binding import bind, folders_of
from .. import document
from ..conversations import is_blank
from ..layout import is_id

_LEDGER = "imported.json"
"""Maps the name of each source file that has been seen to "imported" or "failed"."""
_SETTINGS = "../settings.json"


async def importable(source: Path, home: Path) -> int:
    """How many conversations no import has tried yet."""

    def count() -> int:
        names = _names(source)
        return len(names - document.read(home / _LEDGER).keys()) if names else 0

    return await in_thread("look for conversations to import", count)


async def import_history(source: Path, home: Path, store: Store) -> tuple[int, list[str]]:
    """Returns how many conversations were added, and what the user should be told. Reload the settings."""
    from .settings import import_settings

    names, ledger = await in_thread(
        "start the import", lambda: (_names(source), document.read(home / _LEDGER))
    )
    count, problems = 0, list[str]()
    outcomes: dict[str, Any] = {}
    try:
        for name in sorted(name for name in names if ledger.get(name) != "imported"):
            path = source / "history" / name
            try:
                count += await _add(await in_thread("read it", partial(_convert, path, source)), store)
                outcomes[name] = "imported"
            except (InvalidInput, StorageError, Busy) as error:
                problems.append(f"{path} was not imported: {error}")
                outcomes[name] = "failed"
        if _SETTINGS not in ledger and await trio.Path(source, "settings.json").exists():
            try:
                problems += await in_thread("import the settings", lambda: import_settings(source, home))
                outcomes[_SETTINGS] = "imported"
            except (InvalidInput, StorageError) as error:
                problems.append(f"The settings were not imported: {error}")
    finally:
        with trio.CancelScope(shield=True):
            if outcomes:
                record = partial(document.update, home / _LEDGER, lambda ledger: ledger.update(outcomes))
                await in_thread("record the import", record)
    return count, problems


def _names(source: Path) -> set[str]:
    names = (entry.name for entry in disk.entries(source / "history"))
    return {name for name in names if name.endswith(".json") and not name.startswith(".")}


def _convert(path: Path, source: Path) -> Conversation:
    # `importable` is asked at every start, and has no need of these.
    from .source import read_conversation
    from .turns import convert

    old = read_conversation(path, source)
    # That extension spells and hashes the same folders differently. Those that are gone keep its names.
    if all(folder.scheme == "file" for folder in old.workspace_binding.folders):
        with suppress(WorkspaceError, ValueError):
            old = evolve(old, workspace_binding=bind(folders_of(old.workspace_binding)))
    return convert(old, old.id if is_id(old.id) else str(uuid5(NAMESPACE_URL, old.id)))


async def _add(conversation: Conversation, store: Store) -> bool:
    if is_blank(conversation):
        return False
    store.create(evolve(conversation, messages=[]))
    async with store.claim(conversation.id) as claim:
        if claim.journal or not is_blank(claim.conversation):
            return False
        await claim.settle(conversation, 0)
        return True
