"""The replaced extension's history files, as far as an import needs them."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, frozen

from whalepod_protocol.codec import from_plain, loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.history import HISTORY_SCHEMA
from whalepod_protocol.lifecycle import GenerationOutcome, StopReason, ToolStatus
from whalepod_protocol.timeline import TimelineEvent
from whalepod_protocol.usage import Usage
from whalepod_protocol.workspace import Binding, Rebinding

from ...system.disk import field

MAX_FILE_BYTES = 256 * 1024 * 1024


@frozen
class OldCall:
    tool_call_id: str
    tool_name: str
    arguments: str
    status: ToolStatus
    result: str | None = None


@frozen
class OldImage:
    name: str


@frozen
class OldMessage:
    id: str
    role: Literal["user", "assistant", "error", "tool", "context"]
    content: str
    created_at: int | None = None
    generation_id: str | None = None
    generation_status: GenerationOutcome | None = None
    generation_stop_reason: StopReason | None = None
    timeline: list[TimelineEvent] = Factory(list)
    tool_calls: list[OldCall] = Factory(list)
    image_attachments: list[OldImage] = Factory(list)
    context_content: str | None = None
    usage: Usage | None = None


@frozen
class OldSummary:
    content: str
    covered_generation_ids: list[str]


@frozen
class OldConversation:
    id: str
    title: str
    created_at: int
    updated_at: int
    model: str
    workspace_binding: Binding
    messages: list[OldMessage]
    workspace_rebindings: tuple[Rebinding, ...] = ()
    context_summary: OldSummary | None = None


def read_conversation(path: Path, source: Path) -> OldConversation:
    plain = _read(path)
    if (storage := field(plain, "storageSchemaVersion")) is not None:
        if storage != 1:
            raise InvalidInput("it is split into parts in a way that this version does not know")
        plain = _joined(plain, path.parent, source)
    if (version := field(plain, "schemaVersion")) != HISTORY_SCHEMA:
        raise InvalidInput(f"its schemaVersion is {version!r:.20}, and only {HISTORY_SCHEMA} is known")
    return from_plain(plain, OldConversation)


def _joined(manifest: dict[str, Any], folder: Path, source: Path) -> dict[str, Any]:
    names: list[str] = from_plain(manifest.get("chunks"), list[str])
    if any("\0" in name for name in names):
        raise InvalidInput("a part's name is not a path")
    chunks = [(folder / name.replace("\\", "/")).resolve() for name in names]
    if len(set(chunks)) < len(chunks):
        raise InvalidInput("it lists a part twice")
    # The history folder may itself be a link to another disk.
    inside = (folder.resolve(), source.resolve())
    messages: list[Any] = []
    for name, chunk in zip(names, chunks, strict=True):
        if not any(map(chunk.is_relative_to, inside)):
            raise InvalidInput(f"its part {name!r:.200} is outside {source}")
        messages += from_plain(_read(chunk), list[Any])
    header = manifest.get("conversation")
    return (header if isinstance(header, dict) else {}) | {"messages": messages}


def _read(path: Path) -> Any:
    if not path.is_file():
        raise InvalidInput(f"{path.name} is missing, or is not a file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInput(f"{path.name} is over {MAX_FILE_BYTES // 2**20} MiB")
    return loads(path.read_bytes().removeprefix(BOM_UTF8))
