"""settings.json. It holds only what the user has set, so that a new default reaches everyone else."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import attrs

from whalepod_protocol.codec import camel_case, from_plain
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import MAX_CONCURRENT, Settings

from ..net.addresses import searxng_endpoint
from ..net.endpoint import Endpoint
from ..system.disk import in_thread
from . import document
from .model_settings import check_model
from .spelling import misspelt_base_url, no_such_setting, respell

_FIELDS = {camel_case(field.name): field for field in attrs.fields(Settings)}
_NUMBERS = {
    "maxConcurrent": ("count_up_to", f"a whole number from 1 to {MAX_CONCURRENT}"),
    "outputReserve": ("count", "a whole number above 0"),
    "spendingLimitUsd": ("amount", "a number above 0"),
}


class SettingsFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "settings.json"
        self.problems: list[str] = []
        """The keys that we do not know, as the file was last read."""
        self.misspelt_base_url: str | None = None
        """One of them, if it seems meant to set an endpoint and the file sets none."""

    async def load(self) -> Settings:
        """Raises `InvalidInput` that names the line, or the setting, at fault."""
        return await in_thread("read the settings", lambda: self._parse(document.read(self.path)))

    async def update(self, changes: Mapping[str, Any]) -> Settings:
        """Set these, named as in the file. None puts one back to its default. All are saved, or none."""
        if unknown := changes.keys() - _FIELDS.keys():
            raise InvalidInput(no_such_setting(min(unknown), _FIELDS))
        read_settings(changes)

        def change(values: dict[str, Any]) -> Settings:
            for name, value in changes.items():
                values[name] = value
                if value is None:
                    del values[name]
            return self._parse(values)

        return await in_thread("save the settings", lambda: document.update(self.path, change))

    def _parse(self, values: Mapping[str, Any]) -> Settings:
        try:
            settings, problems = read_settings(values)
        except InvalidInput as error:
            raise InvalidInput(f"{self.path}: {error}").coded(
                "file_invalid", path=self.path, detail=error
            ) from None
        self.problems = [f"{self.path}: {problem}" for problem in problems]
        self.misspelt_base_url = misspelt_base_url(values, settings)
        return settings


def read_settings(values: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """With what became of each key that we do not know."""
    known, problems = respell({name: value for name, value in values.items() if value is not None}, _is_valid)
    return _checked(known), problems


def _is_valid(values: dict[str, Any]) -> bool:
    try:
        _checked(values)
    except InvalidInput:
        return False
    return True


def _checked(given: dict[str, Any]) -> Settings:
    try:
        settings: Settings = from_plain(given, Settings)
    except InvalidInput as error:
        raise _in_plain_words(given) or error from None
    try:
        Endpoint.parse(settings.base_url)
    except InvalidInput as error:
        raise InvalidInput(f"baseUrl: {error}") from None
    searxng_endpoint(settings.searxng_url)
    if not settings.model.strip():
        raise InvalidInput("model: must not be empty")
    for name, model in settings.models.items():
        try:
            check_model(model)
        except InvalidInput as error:
            raise InvalidInput(f"models[{name!r}]: {error}") from None
    return settings


def _in_plain_words(given: dict[str, Any]) -> InvalidInput | None:
    """For a number or a choice that is refused, what would do. The decoder says that in Python's terms."""
    for name, field in _FIELDS.items():
        if name not in given:
            continue
        try:
            from_plain({name: given[name]}, Settings)
        except InvalidInput:
            if name in _NUMBERS:
                code, wanted = _NUMBERS[name]
                return InvalidInput(f"{name} must be {wanted}.").coded(code, most=MAX_CONCURRENT)
            if get_origin(field.type) is Literal:
                return InvalidInput(f"{name} must be one of: {', '.join(get_args(field.type))}.")
    return None
