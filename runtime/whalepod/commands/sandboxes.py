"""Whether a runtime has a sandbox. The sandbox's own code is imported only for the first command."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import Cause
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import Notice

from ..host import Terminal
from ..masking.formats import secrets_in
from ..masking.names import holds_secret
from ..system.platform import may_have_sandbox
from ..workspace.roots import Roots
from ..workspace.secrets import is_secret, suspects_among
from .executor import can_enclose

if TYPE_CHECKING:
    from ..system.sandbox import Kind, Sandbox
    from ..system.sandbox.scratch import Scratch

_MAX_UNTIDY = 32
"""Commands whose folders may wait for their turn to be removed. Each holds a file open."""


class Sandboxes:
    """Owns the trial's result, and the conversations' temporary folders."""

    def __init__(self, home: Path, nursery: trio.Nursery) -> None:
        self._home, self._nursery = home, nursery
        self._diagnosis = home / "no-sandbox.txt"
        """There while the last trial, of any runtime, has failed. It holds what the user has been told."""
        self._found: dict[bool, Sandbox | str] = {}
        self._causes: dict[str, Cause | None] = {}
        """By diagnosis."""
        self._trying = trio.Lock()
        self._tidying = trio.CapacityLimiter(1)
        """Many threads that remove files would keep the interpreter from those whom someone waits for."""
        self._temp: Scratch | None = None

    def expected(self, settings: Settings, terminal: Terminal | None) -> bool:
        """What the trial is likely to show. It takes too long for a first request to wait for it."""
        if why_unwanted(settings, terminal):
            return False
        if found := self._found.get(settings.sandbox == "on"):
            return not isinstance(found, str)
        return may_have_sandbox(untried=settings.sandbox == "on") and not self._diagnosis.exists()

    async def find(self, settings: Settings) -> "Sandbox | str":
        """The sandbox, tried once in this runtime, or else the reason and the remedy."""
        async with self._trying:
            if (untried := settings.sandbox == "on") not in self._found:
                self._found[untried] = await trio.to_thread.run_sync(self._try, untried)
        return self._found[untried]

    def _try(self, untried: bool) -> "Sandbox | str":
        from ..system.sandbox import SecretChecks, Unavailable, find_sandbox
        from ..system.sandbox.scratch import Scratch

        secrets = SecretChecks(is_secret, _is_secret_variable, suspects_among)
        found = find_sandbox(str(self._home), secrets, macos=untried)
        if isinstance(found, Unavailable):
            with suppress(OSError):
                self._diagnosis.touch()
            self._causes[diagnosis := f"{found.reason} {found.remedy}"] = found.cause
            return diagnosis
        try:
            self._diagnosis.unlink(missing_ok=True)
            self._temp = self._temp or Scratch(str(self._home))
        except OSError as error:
            raise ToolError(f"The sandbox could not be set up: {error}.") from None
        return found

    def notice_once(self, diagnosis: str) -> Notice | None:
        with suppress(OSError):
            if self._diagnosis.read_bytes() == (told := diagnosis.encode(errors="replace")):
                return None
            self._diagnosis.write_bytes(told)
        text = f"Commands run without a sandbox: {diagnosis}"
        return Notice("sandbox_unavailable", text, self._causes.get(diagnosis))

    def around(
        self,
        terminal: Terminal,
        sandbox: "Sandbox",
        kind: "Kind",
        roots: Roots,
        conversation_id: str,
        *,
        at_real_path: bool = False,
    ) -> Terminal:
        from .enclosure import EnclosedTerminal

        assert self._temp, "It comes with the sandbox."
        temp = f"{self._temp.path}/{conversation_id}"
        return EnclosedTerminal(terminal, sandbox, kind, roots, temp, self._later, at_real_path)

    def _later(self, work: Callable[[], None]) -> None:
        async def finish() -> None:
            is_behind = self._tidying.statistics().tasks_waiting >= _MAX_UNTIDY
            # What is left is swept at the next trial.
            with trio.CancelScope(shield=True), suppress(OSError):
                await trio.to_thread.run_sync(work, limiter=None if is_behind else self._tidying)

        self._nursery.start_soon(finish)

    async def forget(self, conversation_id: str) -> None:
        if self._temp:
            await trio.to_thread.run_sync(self._temp.discard, conversation_id)

    async def aclose(self) -> None:
        if self._temp:
            await trio.to_thread.run_sync(self._temp.remove)


def why_unwanted(settings: Settings, terminal: Terminal | None) -> str | None:
    if settings.sandbox == "off":
        return "It is turned off. `whalepod config sandbox auto` turns it on."
    if terminal is not None and not can_enclose(terminal):
        return "The host runs commands in a terminal of its own."
    return None


def _is_secret_variable(name: str, value: str) -> bool:
    return (name != "PWD" and holds_secret(name, value.strip())) or any(secrets_in(os.fsencode(value)))
