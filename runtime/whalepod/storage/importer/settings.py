"""The replaced extension's settings, under our names."""

from pathlib import Path
from typing import Any, get_args

from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import Mode, Settings

from .. import document
from ..import_notes import ImportNote
from ..settings import SettingsFile, read_settings

_RETIRED_MODELS = {
    "deepseek-chat",
    "deepseek-coder",
    "deepseek-reasoner",
    "deepseek-v4-flash",
    "deepseek-v4-flash-vision-exp",
}
_EFFORTS = {"off": "none", "minimal": "low", "medium": "high", "xhigh": "high", "ultra": "max"}
_RENAMED = {
    "baseUrl": "baseUrl",
    "model": "model",
    "reasoningEffort": "effort",
    "permissionMode": "mode",
    "maxConcurrentGenerations": "maxConcurrent",
    "autoContext": "autoContext",
    "searxngUrl": "searxngUrl",
    "interfaceLanguage": "language",
}


def current_model(model: str) -> str:
    return Settings().model if model in _RETIRED_MODELS else model


def import_settings(source: Path, home: Path) -> list[str]:
    """Fill in what the user has not set here. Returns what they should be told."""
    old = document.read(source / "settings.json")
    notes: list[str] = []

    def fill(ours: dict[str, Any]) -> None:
        for name, value in _mapped(old).items():
            try:
                if name in ours or read_settings({name: value})[0] == Settings():
                    continue
            except InvalidInput as error:
                notes.append(f"A setting was not imported. {error}")
                continue
            ours[name] = value
            if name == "mode" and value != "plan":
                text = f"The mode is now {value}, as it was in the old extension: it acts without asking."
                notes.append(ImportNote.of("mode", value, text))
            if name == "baseUrl":
                text = f"Requests now go to {value}, as they did in the old extension."
                notes.append(ImportNote.of("baseUrl", value, text))

    document.update(SettingsFile(home).path, fill)
    if old.get("historyEnabled") is False:
        text = "The old extension kept no history. Whalepod keeps every chat that is not private."
        notes.append(ImportNote.of("history", "", text))
    return notes


def _mapped(old: dict[str, Any]) -> dict[str, Any]:
    new = {ours: old[theirs] for theirs, ours in _RENAMED.items() if theirs in old}
    if isinstance(model := new.get("model"), str):
        new["model"] = current_model(model)
    if isinstance(effort := new.get("effort"), str):
        new["effort"] = _EFFORTS.get(effort, effort)
    if isinstance(language := new.get("language"), str):
        new["language"] = language.partition("-")[0]
    if new.get("mode") not in get_args(Mode):
        new["mode"] = "default"
    if old.get("thinkingMode") is False:
        new["effort"] = "none"
    if old.get("webSearchEnabled") is False:
        new["searchEngine"] = "off"
    return new
