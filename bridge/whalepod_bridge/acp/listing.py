"""`session/list`: the history, a page at a time."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import trio

from whalepod import InvalidInput, Runtime, WhalepodError
from whalepod.ports import folders_of
from whalepod_protocol.history import Summary
from whalepod_protocol.workspace import Binding, Folder

from .rpc import Json
from .shapes import ListSessions

PAGE = 100


async def list_sessions(runtime: Runtime, request: ListSessions) -> Json:
    cursor = request.cursor or "0"
    if not (cursor.isdecimal() and len(cursor) < 10):
        raise InvalidInput("That is not a cursor from `session/list`.")
    wanted = request.cwd and Path(await trio.to_thread.run_sync(os.path.realpath, request.cwd))
    summaries = (await runtime.history()).summaries
    found: list[Json] = []
    for index in range(int(cursor), len(summaries)):
        if len(found) == PAGE:
            return {"sessions": found, "nextCursor": str(index)}
        folders = await _folders_of(runtime, summary := summaries[index])
        if folders and (not wanted or folders[0] == wanted):
            found.append(
                {
                    "sessionId": summary.id,
                    "cwd": str(folders[0]),
                    "additionalDirectories": list(map(str, folders[1:])),
                    "title": summary.title,
                    "updatedAt": datetime.fromtimestamp(summary.updated_at / 1000, UTC).isoformat(),
                }
            )
    return {"sessions": found}


async def _folders_of(runtime: Runtime, summary: Summary) -> list[Path]:
    """A summary names a single folder itself. For several, the conversation has to be read."""
    if (uri := summary.workspace_uri).startswith("file:"):
        return folders_of(Binding(uri, "", "", (Folder(uri, "", ""),)))
    with suppress(WhalepodError):
        return folders_of((await runtime.chat(summary.id).view(before=0)).conversation.workspace_binding)
    return []
