"""An asyncio host's model, store, secrets, terminal and editor, made usable from the runtime's thread."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import trio

from whalepod_actors.ports.model import Listener, ModelReply, ModelRequest
from whalepod_protocol.history import Conversation

from ..host import Command, Editor, Host
from ..storage.memory import MemoryStore
from .loop import HostLoop

_Relay = Callable[[Callable[..., None]], Callable[..., None]]


def bind_to_loop(options: dict[str, Any], loop: HostLoop) -> dict[str, Any]:
    """The options of `open_runtime`, with each of the host's objects bound to its loop."""
    bound: dict[str, Any] = {}
    if (client := options.get("client")) is not None:
        bound["client"] = _Model(client, loop)
    if (store := options.get("store")) is not None and not isinstance(store, MemoryStore):
        bound["store"] = _Store(store, loop)
    if (host := options.get("host")) is not None:
        bound["host"] = _Host(host, loop)
    return options | bound


class _InHostLoop:
    """Runs the async methods of its target in the host's loop."""

    def __init__(self, target: Any, loop: HostLoop) -> None:
        self._target, self._loop = target, loop

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._target, name)

        async def call(*args: object, **kwargs: object) -> object:
            return await self._loop.run(member(*args, **kwargs))

        return call if inspect.iscoroutinefunction(member) else member


class _Model(_InHostLoop):
    async def complete(self, request: ModelRequest, listener: Listener) -> ModelReply:
        with _callbacks() as relay:
            relayed = SimpleNamespace(
                text=relay(listener.text),
                call_ready=relay(listener.call_ready),
                waiting=relay(listener.waiting),
            )
            reply: ModelReply = await self._loop.run(self._target.complete(request, relayed))
            return reply


class _Terminal(_InHostLoop):
    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        with _callbacks() as relay:
            status: int | None = await self._loop.run(self._target.run(command, relay(on_output)))
            return status


class _Store(_InHostLoop):
    def create(self, conversation: Conversation) -> None:
        self._loop.post(partial(self._target.create, conversation))

    @asynccontextmanager
    async def claim(self, conversation_id: str) -> AsyncIterator[_InHostLoop]:
        manager = self._target.claim(conversation_id)
        claim = await self._loop.run(manager.__aenter__())
        try:
            yield _InHostLoop(claim, self._loop)
        finally:
            with trio.CancelScope(shield=True):
                await self._loop.run(manager.__aexit__(None, None, None))


class _Host(Host):
    """Reads and writes through to the host's own `Host`, which may change while the runtime is open."""

    def __init__(self, host: Host, loop: HostLoop) -> None:
        vars(self).update(_host=host, _loop=loop, _bound={})

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._host, name, value)

    def __getattr__(self, name: str) -> Any:
        target = getattr(self._host, name)
        if target is None or name in ("trusted", "trusted_folders") or type(target) is Editor:
            return target
        # The same object each time: a key is read again whenever the secret store is another.
        if name not in self._bound or self._bound[name]._target is not target:
            self._bound[name] = (_Terminal if name == "terminal" else _InHostLoop)(target, self._loop)
        return self._bound[name]


@contextmanager
def _callbacks() -> Iterator[_Relay]:
    """Lets the host's loop call functions in this thread, in order, until the block ends."""
    token, errors, is_open = trio.lowlevel.current_trio_token(), list[Exception](), True

    def deliver(call: Callable[[], None]) -> None:
        try:
            if is_open:
                call()
        except Exception as error:  # Left alone, it would take the whole trio run down.
            errors.append(error)

    def relay(function: Callable[..., None]) -> Callable[..., None]:
        return lambda *args, **kwargs: token.run_sync_soon(deliver, partial(function, *args, **kwargs))

    try:
        yield relay
    finally:
        is_open = False
    if errors:
        raise errors[0]
