"""From a type to its JSON Schema and to the reader of its values, together so that the two agree."""

from collections.abc import Callable, Mapping
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from whalepod_protocol.codec import from_plain
from whalepod_protocol.errors import InvalidInput

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Shape(NamedTuple):
    schema: dict[str, Any]
    read: Callable[[Any], Any]
    """Raises `InvalidInput`."""


class Field(NamedTuple):
    """A function's parameter, or a record's field."""

    hint: Any
    has_default: bool

    @property
    def required(self) -> bool:
        return not self.has_default and not _is_optional(self.hint)


def scalar_shape(hint: Any) -> Shape | None:
    """Of a scalar, which may be optional or have a note, or of a type that is annotated with its `Shape`.

    Most tools take no more, and need no pydantic.
    """
    kind, args = get_origin(hint) or hint, get_args(hint)
    if hint is Any:
        return Shape({}, lambda plain: plain)
    if kind is Annotated and isinstance(args[-1], Shape):
        return args[-1]
    if kind is Annotated and all(isinstance(note, str) for note in args[1:]):
        inner = scalar_shape(args[0])
        return inner and inner._replace(schema=inner.schema | {"description": " ".join(args[1:])})
    if kind in (Union, UnionType) and len(args) == 2 and NoneType in args:
        return scalar_shape(args[args[0] is NoneType])
    return Shape({"type": SCALARS[kind]}, partial(from_plain, shape=kind)) if kind in SCALARS else None


def given_fields(fields: Mapping[str, Field], plain: Any, noun: str) -> dict[str, Any]:
    """The values by name, still unread. Null counts as left out: models write it for an unwanted option."""
    if not isinstance(plain, Mapping):
        raise InvalidInput("expected an object")
    # Ignoring a misspelt option would do something other than what the model meant.
    if unknown := plain.keys() - fields.keys():
        raise InvalidInput(f"Unknown {noun} {min(unknown)!r}. The {noun}s are: {', '.join(fields) or 'none'}")
    values = {}
    for name, field in fields.items():
        if plain.get(name) is None and field.required:
            raise InvalidInput(f"The {noun} {name!r} is required")
        if plain.get(name) is not None or not field.has_default:
            values[name] = plain.get(name)
    return values


def _is_optional(hint: Any) -> bool:
    kind, args = get_origin(hint), get_args(hint)
    return _is_optional(args[0]) if kind is Annotated else kind in (Union, UnionType) and NoneType in args
