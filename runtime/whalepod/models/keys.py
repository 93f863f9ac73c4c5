"""API keys, by origin.

The first of these wins: a key set while this runtime is open, the host's, the editor's, the environment's,
the keyring's. So a key that was just typed always takes effect, and the slow keyring is asked last.
"""

import contextlib
import os
import re
from typing import Literal, NamedTuple

import trio

from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import DEFAULT_BASE_URL
from whalepod_protocol.status import KeyStatus

from ..host import Host, Secrets
from ..net.endpoint import Endpoint
from ..system.host_calls import in_own_thread
from ..text.redaction import Redactor

_KEYRING_SERVICE = "whalepod"
_KEYRING_SECONDS = 60  # It may be asking the user to unlock it.

_Source = Literal["host", "environment", "keyring", "editor", "memory"]


class _Key(NamedTuple):
    text: str
    source: _Source


class Keys:
    def __init__(self, host: Host, given: str | None, given_for: Endpoint) -> None:
        self._host = host
        self._keyring = _Keyring()
        self.redact = Redactor()
        """It knows every key that has been seen."""
        self._typed: dict[str, _Key] = {}
        self._stored: dict[str, tuple[Secrets, _Key | None]] = {}
        self._given = {given_for.origin: self._note(given, "host")}
        self._environment: dict[str, _Key | None] = {}
        from_environment = self._note(os.environ.get("DEEPSEEK_API_KEY"), "environment")
        with contextlib.suppress(InvalidInput):  # With no valid origin, that key goes nowhere.
            meant_for = Endpoint.parse(os.environ.get("DEEPSEEK_BASE_URL") or DEFAULT_BASE_URL)
            self._environment[meant_for.origin] = from_environment

    async def get(self, endpoint: Endpoint) -> str | None:
        key = await self._find(endpoint.origin)
        return key.text if key else None

    async def set(self, endpoint: Endpoint, key: str | None) -> None:
        """Keep a key, or forget the kept one. The host's and the environment's cannot be forgotten."""
        text = self.accept(key) if key and key.strip() else None
        store, source = self._store()
        await store.set(endpoint.origin, text)
        self.reread(endpoint)
        if text:
            kept = await store.get(endpoint.origin) == text
            self._typed[endpoint.origin] = _Key(text, source if kept else "memory")
        else:
            self._typed.pop(endpoint.origin, None)

    async def status(self, endpoint: Endpoint) -> KeyStatus:
        if not (key := await self._find(endpoint.origin)):
            return KeyStatus("none")
        return KeyStatus(key.source, "****" + (key.text[-4:] if len(key.text) >= 16 else ""))

    def accept(self, pasted: str) -> str:
        """The key in what was pasted, which is redacted from now on."""
        if not is_sendable(key := _cleaned(pasted)):
            raise InvalidInput(
                "That is not an API key: a key has only ASCII letters, digits and punctuation."
            ).coded("not_a_key")
        self._note(key, "memory")
        return key

    def reread(self, endpoint: Endpoint) -> None:
        """Ask the editor or the keyring again next time: another window may have stored a new key."""
        self._stored.pop(endpoint.origin, None)

    async def _find(self, origin: str) -> _Key | None:
        if key := self._typed.get(origin) or self._given.get(origin):
            return key
        if self._host.secrets is not None:
            return await self._read_store(origin) or self._environment.get(origin)
        return self._environment.get(origin) or await self._read_store(origin)

    async def _read_store(self, origin: str) -> _Key | None:
        store, source = self._store()
        read_from, key = self._stored.get(origin, (None, None))
        if read_from is not store:
            key = self._note(await store.get(origin), source)
            self._stored[origin] = store, key
        return key

    def _store(self) -> tuple[Secrets, _Source]:
        return (self._keyring, "keyring") if self._host.secrets is None else (self._host.secrets, "editor")

    def _note(self, pasted: str | None, source: _Source) -> _Key | None:
        text = _cleaned(pasted or "")
        self.redact.learn(text)
        return _Key(text, source) if text else None


def _cleaned(pasted: str) -> str:
    return pasted.strip(" \t\r\n\"'\ufeff\u200b\xa0").removeprefix("Bearer ")


def is_sendable(key: str) -> bool:
    return re.fullmatch(r"[!-~]{1,8192}", key) is not None


class _Keyring:
    """The system's keyring. One that is absent, locked or broken holds nothing."""

    async def get(self, origin: str) -> str | None:
        return await self._call("get_password", origin)

    async def set(self, origin: str, key: str | None) -> None:
        await (self._call("set_password", origin, key) if key else self._call("delete_password", origin))

    async def _call(self, function: str, *arguments: str) -> str | None:
        def call() -> str | None:
            import keyring

            result: str | None = getattr(keyring, function)(_KEYRING_SERVICE, *arguments)
            return result

        # Each backend raises errors of its own.
        with trio.move_on_after(_KEYRING_SECONDS), contextlib.suppress(Exception):
            return await in_own_thread(call)
        return None
