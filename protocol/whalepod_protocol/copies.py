"""Copies that can be handed out: nothing that is done to one reaches the original, or the other way."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar, get_args, get_origin

import attrs

T = TypeVar("T")


def detached(value: T) -> T:
    """Only what can change is copied, so a shape that is frozen all through, such as a delta, never is.

    A transcript's entries are known by their identity, and stay the same objects.
    """
    copy = _copier(type(value))  # type: ignore[arg-type]  # mypy doubts that a class has a hash
    return copy(value) if copy else value


@cache
def _copier(shape: Any) -> Callable[[Any], Any] | None:
    if shape in (list, tuple):
        return lambda items: shape(map(detached, items))
    if shape is dict:
        return lambda items: {key: detached(item) for key, item in items.items()}
    if not _can_change(shape):
        return None
    fields = attrs.fields(shape)
    names = [field.name for field in fields]
    read, by_name = attrgetter("__class__", *names), any(field.kw_only for field in fields)
    copies = [(at, _copier_for(field.type)) for at, field in enumerate(fields) if _can_change(field.type)]

    # Twice as quick as `attrs.evolve`.
    def copy(value: Any) -> Any:
        build, *parts = read(value)
        for at, copy_part in copies:
            parts[at] = copy_part(parts[at])
        return build(**dict(zip(names, parts, strict=True))) if by_name else build(*parts)

    return copy


def _copier_for(annotation: Any) -> Callable[[Any], Any]:
    return list if get_origin(annotation) is list and not _can_change(*get_args(annotation)) else detached


@cache
def _can_change(shape: Any) -> bool:
    if not isinstance(shape, type) or not attrs.has(shape):
        return get_origin(shape) in (list, dict) or any(map(_can_change, get_args(shape)))
    parts = [each.type for each in attrs.fields(attrs.resolve_types(shape))]
    # attrs takes the hash away from a class that is not frozen.
    return shape.__eq__ is not object.__eq__ and (shape.__hash__ is None or any(map(_can_change, parts)))
