"""Gives asyncio and plain code every public method and attribute of the trio API's classes.

Type checkers read mirrors.pyi, which `python -m tests.support.stubs` writes from the same classes.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ..api import Chat, Runtime, Turn
from .handles import Handle, TurnHandle

Method = Callable[..., Any]


def _awaited(method: Method) -> Method:
    async def call(self: Any, /, *args: object, **kwargs: object) -> object:
        return await self._call(lambda: method(self._inner, *args, **kwargs))

    return call


def _blocking(method: Method) -> Method:
    def call(self: Any, /, *args: object, **kwargs: object) -> object:
        return self._call(lambda: method(self._inner, *args, **kwargs))

    return call


def _attribute(name: str) -> property:
    return property(lambda self: self._mirrored(getattr(self._inner, name)))


def _mirror(source: type, base: type, wrap: Callable[[Method], Method]) -> type:
    """Methods run in the runtime's thread, through the subclass's `_call`. Attributes are read in place."""
    members = {
        name: functools.wraps(member)(wrap(member)) if inspect.isfunction(member) else _attribute(name)
        for name, member in {**source.__annotations__, **vars(source)}.items()
        if not name.startswith("_")
    }
    return type(source.__name__, (base,), members)


AwaitedRuntime, BlockingRuntime = (_mirror(Runtime, Handle, wrap) for wrap in (_awaited, _blocking))
AwaitedChat, BlockingChat = (_mirror(Chat, Handle, wrap) for wrap in (_awaited, _blocking))
AwaitedTurn, BlockingTurn = (_mirror(Turn, TurnHandle, wrap) for wrap in (_awaited, _blocking))
