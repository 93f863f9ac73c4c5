"""A session's mode, model, effort and place of work, as the editor's pickers."""

from collections.abc import Mapping
from typing import get_args

from whalepod import Choices, InvalidInput, Settings
from whalepod.ports import folders_of
from whalepod_protocol.codec import from_plain
from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Effort, Mode

from .rpc import Json

_MODES: Mapping[Mode, tuple[str, str]] = {
    "plan": ("Plan", "Reads, and changes nothing"),
    "default": ("Ask", "Asks before each change"),
    "auto-approve": ("Auto-approve", "Makes the changes that a reviewer finds routine"),
    "full-access": ("Full access", "Asks only about critical changes and secret files"),
}
_PLACES: list[Json] = [
    {"value": "shared", "name": "Workspace", "description": "Changes your files directly"},
    {"value": "isolated", "name": "Isolated", "description": "Works in a checkout of its own, until /merge"},
]


def modes(settings: Settings) -> Json:
    return {"currentModeId": settings.mode, "availableModes": _described_modes("id")}


def pickers(settings: Settings) -> list[Json]:
    models = [{"value": name, "name": name} for name in dict.fromkeys([*settings.catalog, settings.model])]
    efforts = [{"value": effort, "name": effort.capitalize()} for effort in get_args(Effort)]
    return [
        _picker("mode", "mode", settings.mode, _described_modes("value")),
        _picker("model", "model", settings.model, models),
        _picker("effort", "thought_level", settings.effort, efforts),
    ]


def isolation(conversation: Conversation) -> list[Json]:
    """Offered in a Git repository. It can be changed only before the first prompt."""
    folders = folders_of(conversation.workspace_binding)
    if not any((each / ".git").exists() for folder in folders for each in (folder, *folder.parents)):
        return []
    return [_picker("checkout", "_checkout", "isolated" if conversation.checkout else "shared", _PLACES)]


def is_isolated(value: str) -> bool:
    if value not in ("shared", "isolated"):
        raise InvalidInput("The checkout must be one of: shared, isolated.")
    return value == "isolated"


def choice(settings: Settings, picker_id: str, value: str) -> Choices:
    offered = {picker["id"]: [each["value"] for each in picker["options"]] for picker in pickers(settings)}
    if picker_id not in offered:
        raise InvalidInput(
            f"There is no option {picker_id!r:.80}. There are: {', '.join(offered)}, checkout."
        )
    if value not in offered[picker_id]:
        raise InvalidInput(f"The {picker_id} must be one of: {', '.join(offered[picker_id])}.")
    return from_plain({picker_id: value}, Choices)


def _described_modes(key: str) -> list[Json]:
    return [{key: mode, "name": name, "description": text} for mode, (name, text) in _MODES.items()]


def _picker(picker_id: str, category: str, value: str, options: list[Json]) -> Json:
    return {
        "type": "select",
        "id": picker_id,
        "name": picker_id.capitalize(),
        "category": category,
        "currentValue": value,
        "options": options,
    }
