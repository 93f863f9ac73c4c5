"""Settings as people write them, put into the names that we know.

No key is passed over in silence. A guess at what one means is acted on only if it allows less, and a key
that we do not know never keeps the file from opening.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from whalepod_protocol.codec import camel_case
from whalepod_protocol.settings import DEFAULT_BASE_URL, McpServer, Settings
from whalepod_protocol.usage import ModelInfo, Prices

from .hook_settings import known_hooks

MAX_PROBLEMS = 20

_CLOSE_ENOUGH = 0.75
_GRANTS = {"mode", "readOnly", "readOnlyTools", "sandbox", "hooks"}
"""These can widen what runs unasked, so they must be spelt exactly."""
_NARROWS: Mapping[str, Callable[[Any], bool]] = {
    "autoContext": lambda value: value is False,
    "searchEngine": lambda value: value == "off",
    "mode": lambda value: value == "plan",
    "spendingLimitUsd": lambda value: True,
    "disabled": lambda value: value is True,
    "enabled": lambda value: value is False,
    "enabledTools": lambda value: True,
    "disabledTools": lambda value: True,
}
_OF_OTHER_CLIENTS = {
    "enabled": "enabled",
    "environment": "env",
    "httpUrl": "url",
    "serverUrl": "url",
    "http_headers": "headers",
    "includeTools": "enabledTools",
    "enabled_tools": "enabledTools",
    "excludeTools": "disabledTools",
    "disabled_tools": "disabledTools",
}
_TOOL_FILTERS = "enabledTools", "disabledTools"
"""One that makes no sense turns its server off, where another bad value would just be ignored."""
_LABELS = {"type", "transport", "name", "description"}
"""Other clients' entries have these. `command` or `url` already says how a server is reached."""
_ENDPOINT_NAMES = "baseUrl", "apiBase", "apiBaseUrl", "apiUrl", "endpoint", "url"
"""Ours, and those of other clients."""


def names_of(shape: type) -> list[str]:
    return [camel_case(field.name) for field in attrs.fields(shape)]


def no_such_setting(key: str, names: Iterable[str]) -> str:
    return f"There is no setting {key!r:.80}. The nearest is {_nearest(key, names)[1]}."


def respell(
    values: Mapping[str, Any], is_valid: Callable[[dict[str, Any]], bool]
) -> tuple[dict[str, Any], list[str]]:
    """The settings under our names, and what their author should be told. It names no value."""
    reader = _SettingsReader(is_valid)
    known = reader.settings(values)
    problems = reader.problems[:MAX_PROBLEMS]
    if more := len(reader.problems) - len(problems):
        problems.append(f"There are {more} more problems like these.")
    return known, problems


def misspelt_base_url(values: Mapping[str, Any], read: Settings) -> str | None:
    """The ignored key that seems meant as `baseUrl`. One that starts with `_` or `//` is commented out."""
    if values.get("baseUrl") or read.base_url != DEFAULT_BASE_URL:
        return None
    known = names_of(Settings)
    for key, value in values.items():
        is_ignored = key not in known and key.lstrip()[:1].isalpha()
        would_matter = value and value != read.base_url
        if is_ignored and would_matter and _nearest(key, _ENDPOINT_NAMES)[0] >= _CLOSE_ENOUGH:
            return key
    return None


# From an object's fields to the settings that hold just that object, so that one value can be checked.
_Enclose = Callable[[dict[str, Any]], dict[str, Any]]


class _SettingsReader:
    def __init__(self, is_valid: Callable[[dict[str, Any]], bool]) -> None:
        self._is_valid = is_valid
        self.problems: list[str] = []

    def settings(self, values: Mapping[str, Any]) -> dict[str, Any]:
        known = self._fields(values, Settings, "", lambda fields: fields)
        for group, read in ("models", self._model), ("mcpServers", self._server):
            if isinstance(entries := known.get(group), dict):
                known[group] = {
                    name: read(entry, f" in {group}[{name!r:.80}]") if isinstance(entry, dict) else entry
                    for name, entry in entries.items()
                }
        if isinstance(hooks := known.get("hooks"), dict):
            known["hooks"] = known_hooks(hooks, self.problems)
        return known

    def _model(self, entry: dict[str, Any], where: str) -> dict[str, Any]:
        known = self._fields(entry, ModelInfo, where, lambda fields: {"models": {"": fields}})
        if known.get("headers") and not known.get("headersFor"):
            self.problems.append(
                f"The headers{where} are not sent. Name their server's address in headersFor."
            )
        if isinstance(prices := known.get("prices"), dict):
            free = dict.fromkeys(names_of(Prices), 0)
            known["prices"] = self._fields(
                prices, Prices, f"{where}.prices", lambda fields: {"models": {"": {"prices": free | fields}}}
            )
        return known

    def _server(self, entry: dict[str, Any], where: str) -> dict[str, Any]:
        entry = {key: value for key, value in entry.items() if key not in _LABELS}
        known = self._fields(
            entry, McpServer, where, lambda fields: {"mcpServers": {"": fields}}, _OF_OTHER_CLIENTS
        )
        if _switch(known.pop("enabled", True)) is not True:
            known["disabled"] = True
        for name in _TOOL_FILTERS:
            tools = known.pop(name, None)
            if isinstance(tools, list) and all(isinstance(each, str) for each in tools):
                known[name] = tools
            elif tools is not None:
                known["disabled"] = True
                self.problems.append(f"{name}{where} is not a list of names, so that server is turned off.")
        match known.get("command"), known.get("args", []):
            case [program, *arguments], list(more):
                known |= {"command": program, "args": [*arguments, *more]}
        return known

    def _fields(
        self,
        given: Mapping[str, Any],
        shape: type,
        where: str,
        enclose: _Enclose,
        synonyms: Mapping[str, str] = {},
    ) -> dict[str, Any]:
        meanings = {name: name for name in names_of(shape)} | dict(synonyms)
        known = {key: value for key, value in given.items() if meanings.get(key) == key}
        for key, value in given.items():
            if meanings.get(key) == key:
                continue
            likeness, nearest = _nearest(str(key), meanings)
            name = meanings[nearest]
            if name in ("autoContext", "disabled", "enabled"):
                value = _switch(value)
            same_word = likeness == 1 and key[0].isalpha() and name not in _GRANTS
            narrows = likeness >= _CLOSE_ENOUGH and name in _NARROWS and _NARROWS[name](value)
            is_free = (same_word or narrows) and name not in known
            if is_free and (name in _TOOL_FILTERS or self._is_valid(enclose({name: value}))):
                known[name] = value
                if key not in synonyms:
                    self.problems.append(f"{key!r:.80}{where} is not a setting. It is read as {name}.")
            else:
                self.problems.append(f"{key!r:.80}{where} is ignored. The nearest setting is {name}.")
        return known


def _switch(value: Any) -> Any:
    from configparser import ConfigParser

    return ConfigParser.BOOLEAN_STATES.get(str(value).lower(), value)


def _nearest(key: str, names: Iterable[str]) -> tuple[float, str]:
    """A likeness of 1 means that only case and punctuation differ."""
    from difflib import SequenceMatcher

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text[:80].lower()))

    return max((SequenceMatcher(None, letters(key), letters(name)).ratio(), name) for name in names)
