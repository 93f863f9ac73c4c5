"""The settings in force: those that are saved, under those that this runtime was given."""

from collections.abc import Mapping
from typing import Any

import attrs
import trio

from whalepod_protocol.codec import camel_case, to_plain
from whalepod_protocol.errors import InvalidInput, StorageError
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import Notice

from ..net.endpoint import Endpoint
from ..storage.settings import SettingsFile, read_settings
from ..storage.spelling import no_such_setting

_SAVING_SECONDS = 0.5


class Configuration:
    def __init__(self, file: SettingsFile, saved: Settings) -> None:
        self._file, self._saved = file, saved
        self._misspelt_base_url = file.misspelt_base_url
        self._using_file = trio.Lock()
        self._overrides: dict[str, Any] = {}
        self._problems_given: list[str] = []
        self._unreadable: list[str] = []
        self._told: dict[str, list[str]] = {}

    @property
    def settings(self) -> Settings:
        return attrs.evolve(self._saved, **self._overrides)

    @property
    def mode_is_saved(self) -> bool:
        return "mode" not in self._overrides

    @property
    def endpoint_in_doubt(self) -> str | None:
        """Why no request may be sent: what is meant for a local model must not go to the default endpoint."""
        if self._misspelt_base_url is None or "base_url" in self._overrides:
            return None
        return (
            f"Nothing was sent: {self._file.path} has {self._misspelt_base_url!r:.80}, which cannot be read "
            "as baseUrl. Correct it, or remove it to use DeepSeek's own endpoint."
        )

    @property
    def problems(self) -> list[str]:
        """Each is a setting that does not do what its author thinks."""
        return [*(self._unreadable or self._file.problems), *self._problems_given]

    def notices_for(self, conversation_id: str) -> tuple[Notice, ...]:
        """The problems, once in each conversation."""
        problems, told = self.problems, self._told.get(conversation_id, [])
        if problems:
            self._told[conversation_id] = problems
        return tuple(Notice("settings_problem", each) for each in problems if each not in told)

    def override(self, given: Mapping[str, Any]) -> None:
        if unknown := given.keys() - attrs.fields_dict(Settings).keys():
            raise InvalidInput(no_such_setting(min(unknown), attrs.fields_dict(Settings)))
        as_in_file = {camel_case(name): to_plain(value) for name, value in given.items()}
        checked, problems = read_settings(as_in_file)
        Endpoint.parse(checked.base_url)
        self._problems_given += [each for each in problems if each not in self._problems_given]
        self._overrides |= {name: getattr(checked, name) for name in given}

    async def reload(self) -> None:
        """A file that has been broken since leaves the settings as they were."""
        async with self._using_file:
            try:
                if (saved := await self._file.load()) == Settings() != self._saved:
                    # An editor empties the file, or moves it away, as it saves.
                    await trio.sleep(_SAVING_SECONDS)
                    saved = await self._file.load()
                self._take(saved)
            except (InvalidInput, StorageError) as error:
                self._unreadable = [f"The earlier settings stay in force. {error}"]

    async def save(self, changes: Mapping[str, Any]) -> None:
        if isinstance(url := changes.get("baseUrl"), str):
            Endpoint.parse(url)
        async with self._using_file:
            self._take(await self._file.update(changes))
        self._overrides = {
            name: value for name, value in self._overrides.items() if camel_case(name) not in changes
        }

    def _take(self, saved: Settings) -> None:
        self._saved, self._misspelt_base_url, self._unreadable = saved, self._file.misspelt_base_url, []
