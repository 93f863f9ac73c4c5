"""Refuses a host's mistake at the call that makes it. Inside an actor it would fail late and obscurely."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Protocol, TypeVar, Union, cast, get_args, get_origin

import attrs

from whalepod_actors.ports.tools import Tool
from whalepod_protocol.errors import InvalidInput

F = TypeVar("F", bound=Callable[..., Any])


def guarded(method: F) -> F:
    """A public method: it needs an open runtime, and arguments of the annotated types."""
    signature = functools.cache(lambda: inspect.signature(method))

    def call(self: Any, /, *args: object, **kwargs: object) -> Any:
        self._core.require_open()
        check_arguments(signature(), self, *args, **kwargs)
        return method(self, *args, **kwargs)

    async def call_and_wait(self: Any, /, *args: object, **kwargs: object) -> Any:
        return await call(self, *args, **kwargs)

    return cast(F, functools.wraps(method)(call_and_wait if inspect.iscoroutinefunction(method) else call))


def check_arguments(signature: inspect.Signature, /, *args: object, **kwargs: object) -> None:
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        if (hint := signature.parameters[name].annotation) is not signature.empty:
            expect(name, value, hint)


def expect(name: str, value: object, hint: Any) -> None:
    """Only a wrong choice is quoted in the message: any other value may be a key or a private prompt."""
    origin, args = get_origin(hint), get_args(hint)
    if not _is_kind(value, hint):
        given = f"{value!r:.40}" if "'" in _name_of(hint) else type(value).__name__
        raise InvalidInput(f"`{name}` must be {_name_of(hint)}, not {given}.")
    if origin in (Union, UnionType):
        expect(name, value, next(member for member in args if _is_kind(value, member)))
    elif len(args) == 1 and isinstance(value, Collection):
        for index, item in enumerate(value):
            expect(f"{name}[{index}]", item, args[0])
    elif _is_protocol(hint):
        _expect_members(name, value, hint)
    elif attrs.has(hint) or hasattr(hint, "_fields"):
        for field, field_hint in hint.__annotations__.items():
            expect(f"{name}.{field}", getattr(value, field), field_hint)


def _is_kind(value: object, hint: Any) -> bool:
    """Looks at the value itself, and not inside it."""
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_is_kind(value, member) for member in args)
    if origin is Literal:
        return value in args
    if hint is Any:
        return True
    if _is_protocol(hint):
        return value is not None
    if hint in (int, float):
        return isinstance(value, int | hint) and not isinstance(value, bool)
    if isinstance(value, str | bytes | Mapping) and len(args) == 1:
        return False  # Each is a collection too, but not the one that was meant.
    return isinstance(value, origin or hint)


def _is_protocol(hint: Any) -> bool:
    return Protocol in getattr(hint, "__bases__", ())


def _expect_members(name: str, value: object, protocol: type) -> None:
    if protocol is Tool and inspect.isroutine(value):
        raise InvalidInput(f"{value.__name__} is not a tool yet: decorate it with `@whalepod.tool`.")
    for member, declared in vars(protocol).items():
        if member.startswith("_"):
            continue
        if not hasattr(value, member):
            raise InvalidInput(f"`{name}` is not a {protocol.__name__}: it has no `{member}`.")
        if inspect.iscoroutinefunction(declared) and not inspect.iscoroutinefunction(getattr(value, member)):
            raise InvalidInput(f"`{name}.{member}` must be defined with `async def`.")


def _name_of(hint: Any) -> str:
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " or ".join(map(_name_of, args))
    if origin is Literal:
        return " or ".join(map(repr, args))
    if len(args) == 1:
        return f"a list of {_name_of(args[0])}"
    return "None" if hint is NoneType else str((origin or hint).__name__)
