"""Copies that can be handed out: nothing that is done to one reaches the original, or the other way."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import attrs

T = TypeVar("T")


def detached(value: T) -> T:
    """Only what can change is copied, so a shape that is frozen all through, such as a delta, costs nothing.

    A transcript's entries are known by their identity, and stay the same objects.
    """
    shape: Any = type(value)
    if isinstance(value, list | tuple):
        return shape(map(detached, value))  # type: ignore[no-any-return]
    if isinstance(value, dict):
        return shape(zip(value, map(detached, value.values()), strict=True))  # type: ignore[no-any-return]
    if not _can_change(shape):
        return value
    parts = {name: detached(getattr(value, name)) for name in _changeable_fields(shape)}
    return attrs.evolve(value, **parts)  # type: ignore[misc]


@cache
def _changeable_fields(shape: Any) -> list[str]:
    return [field.name for field in attrs.fields(attrs.resolve_types(shape)) if _can_change(field.type)]


@cache
def _can_change(shape: Any) -> bool:
    if not isinstance(shape, type) or not attrs.has(shape):
        return get_origin(shape) in (list, dict) or any(map(_can_change, get_args(shape)))
    # attrs takes the hash away from a class that is not frozen.
    return shape.__eq__ is not object.__eq__ and (shape.__hash__ is None or bool(_changeable_fields(shape)))
