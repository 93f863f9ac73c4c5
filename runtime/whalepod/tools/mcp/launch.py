"""From a server's entry in the settings to what is really run, or reached."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import McpServer

from ...net.endpoint import is_loopback
from ...system.environment import VARIABLE, child_environment, variable_name
from ...system.programs import find_program
from ...text.redaction import Redactor


class Program(NamedTuple):
    argv: list[str]
    environment: dict[str, str]


class Remote(NamedTuple):
    url: str
    headers: dict[str, str]
    loopback: bool


class ServerLaunch:
    """Raises `InvalidInput` for an entry that cannot work. It looks at the disk."""

    def __init__(self, entry: McpServer, redact: Callable[[str], str]) -> None:
        if bool(entry.command) == bool(entry.url):
            raise InvalidInput("its entry needs either `command` or `url`")
        self._redact = redact
        self._environment = child_environment(redact)
        self._secrets = Redactor()
        self.target = self._program(entry) if entry.command else self._address(entry)

    def scrub(self, text: str) -> str:
        """A failing server tends to print its configuration, and that text is stored and shown."""
        return self._redact(self._secrets(text))

    def _program(self, entry: McpServer) -> Program:
        own = {variable_name(name): value for name, value in self._fill_all(entry.env).items()}
        environment = child_environment(self._redact, self._environment | own)
        program = find_program(os.path.expanduser(self._fill(entry.command)), os.get_exec_path(environment))
        if program is None:
            raise InvalidInput(f"{entry.command!r} is neither on the PATH nor the absolute path of a program")
        return Program([program, *map(self._fill, entry.args)], environment)

    def _address(self, entry: McpServer) -> Remote:
        url, headers = self._fill(entry.url).strip(), self._fill_all(entry.headers)
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:
            raise InvalidInput("its `url` is not a web address") from None
        loopback = is_loopback(parts.hostname)
        if parts.scheme == "http" and not loopback:
            raise InvalidInput(f"its `url` must use https://, since {parts.hostname} is not this machine")
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise InvalidInput(f"its header {name} holds a line break, or is not ASCII")
        self._secrets.learn(parts.query)
        self._secrets.learn(parts.password or "")
        return Remote(url, {name: value.strip() for name, value in headers.items()}, loopback)

    def _fill_all(self, values: Mapping[str, str]) -> dict[str, str]:
        filled = {name: self._fill(value) for name, value in values.items()}
        for value in filled.values():
            self._secrets.learn(value)
        return filled

    def _fill(self, text: str) -> str:
        def value_of(match: re.Match[str]) -> str:
            name, default = match.groups()
            value = self._environment.get(variable_name(name))
            if value is not None and (value or default is None):
                self._secrets.learn(value)
                return value
            if default is not None:
                return default
            if name in os.environ:
                raise InvalidInput(f"${{{name}}} holds Whalepod's own key or token, which no server gets")
            raise InvalidInput(f"${{{name}}} is not set in Whalepod's environment")

        return VARIABLE.sub(value_of, text)
