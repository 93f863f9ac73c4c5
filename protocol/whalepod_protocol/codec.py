"""The one mapping between our shapes and JSON, for the wire and for the disk.

Names become camelCase. A class with a `type` class variable is tagged with it. A field that holds
an empty default (`None`, `False`, `""`, `()`) is left out, and unknown keys are ignored.
"""

import json
import re
import sys
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, partial
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import attrs
import orjson

from .diffs import WithDiff, read_unified
from .errors import InvalidInput

if TYPE_CHECKING:
    from typing_extensions import TypeForm

T = TypeVar("T")
_Convert = Callable[[Any], Any]

_MAX_FAULTS = 5
_SURROGATE = re.compile("[\ud800-\udfff]")
_JSON_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "an array",
    dict: "an object",
}


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def is_optional(field: "attrs.Attribute[Any]") -> bool:
    """Whether encoding may leave the field out."""
    return field.default is False or field.default in (None, "", ())


def to_plain(value: object) -> Any:
    return _write(True, value)


def from_plain(plain: object, shape: "TypeForm[T]") -> T:
    """Build `shape` from parsed JSON, or raise `InvalidInput` naming each field at fault."""
    try:
        value: T = _reader(cast(Any, shape))(plain)
    except _Faults as faults:
        raise InvalidInput(str(faults)) from None
    return value


def dumps(plain: object) -> bytes:
    try:
        data = orjson.dumps(plain)
        # orjson leaves some 4 KiB of room behind the shortest text, and many are kept: a copy has none.
        return data if len(data) > 65_536 else memoryview(data).tobytes()
    except TypeError:
        # A lone surrogate, from a file name or a broken paste, must never make a conversation unsavable.
        return _SURROGATE.sub("\ufffd", json.dumps(plain, ensure_ascii=False, separators=(",", ":"))).encode()


def loads(data: bytes | str) -> Any:
    """Parse JSON. A lone surrogate escape, which JavaScript and models both write, reads as U+FFFD."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        problem = InvalidInput(f"Invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}")
        if "surrogate" not in error.msg:
            raise problem from None
    try:
        return orjson.loads(dumps(json.loads(data)))
    except (ValueError, RecursionError):
        raise problem from None


def encode(value: object, *, hunks: bool = True) -> bytes:
    """Without `hunks`, each change and preview has the text `diff` in place of its `lines`."""
    return dumps(_write(hunks, value))


def decode(data: bytes | str, shape: "TypeForm[T]") -> T:
    return from_plain(loads(data), shape)


def _fields(shape: type) -> tuple[Any, ...]:
    return tuple(attrs.fields(attrs.resolve_types(shape)))


def _sole_member(shape: Any) -> Any:
    """Of `X | None` it is X, and of any other type None."""
    members = set(get_args(shape)) - {NoneType} if get_origin(shape) in (Union, UnionType) else ()
    return next(iter(members)) if len(members) == 1 else None


# Writing


def _write(hunks: bool, value: Any) -> Any:
    shape: Any = type(value)
    write = _writer(shape, hunks)
    return write(value) if write else value


@cache
def _writer(shape: Any, hunks: bool) -> _Convert | None:
    """None if a value of that type is plain already."""
    kind, parts = get_origin(shape) or shape, get_args(shape)
    if member := _sole_member(shape):
        write = _writer(member, hunks)
        return write and (lambda value: None if value is None else write(value))
    if kind in (Any, Union, UnionType):
        return partial(_write, hunks)
    if kind in (str, int, float, bool, NoneType, Literal):
        return None
    if attrs.has(kind):
        write_fields = _fields_writer(kind, hunks)
        return write_fields if hunks or not issubclass(kind, WithDiff) else partial(_with_diff, write_fields)
    if issubclass(kind, list | tuple):
        write_item = _writer(parts[0] if parts else Any, hunks)
        return (lambda items: [*map(write_item, items)]) if write_item else list
    if issubclass(kind, Mapping):
        write_each = _writer(parts[1] if parts else Any, hunks)
        return (lambda items: {key: write_each(each) for key, each in items.items()}) if write_each else dict
    # A host may give a setting as one of these.
    if issubclass(kind, Enum):
        return lambda member: member.value
    return str if hasattr(kind, "__fspath__") else None


def _fields_writer(shape: type, hunks: bool) -> _Convert:
    tag = getattr(shape, "type", None)
    start = {"type": tag} if isinstance(tag, str) else {}

    @cache  # Not before it is needed: a shape may hold itself, and most that it may hold never turn up.
    def plan() -> list[tuple[str, str, bool, object, _Convert | None]]:
        return [
            (each.name, camel_case(each.name), is_optional(each), each.default, _writer(each.type, hunks))
            for each in sorted(_fields(shape), key=is_optional)
        ]

    def write(value: object) -> dict[str, Any]:
        plain: dict[str, Any] = start.copy()
        for name, key, optional, default, write_part in plan():
            part = getattr(value, name)
            if not (optional and part == default):
                plain[key] = write_part(part) if write_part else part
        return plain

    return write


def _with_diff(write_fields: _Convert, value: Any) -> Any:
    return write_fields(attrs.evolve(value, lines=None)) | ({"diff": value.diff} if value.lines else {})


# Reading


class _Faults(Exception):
    """Each argument is a path from the value that was being read, and what is wrong there."""

    def under(self, step: str) -> list[tuple[str, str]]:
        return [(step + path, problem) for path, problem in self.args]

    def __str__(self) -> str:
        first = self.args[:_MAX_FAULTS]
        return "; ".join(f"{path.lstrip('.')}: {problem}" if path else problem for path, problem in first)


def _fault(problem: object) -> _Faults:
    return _Faults(("", str(problem)[:200]))


@cache
def _reader(shape: Any) -> _Convert:
    kind, parts = get_origin(shape) or shape, get_args(shape)
    if kind is Any:
        return lambda plain: plain
    if member := _sole_member(shape):
        read = _reader(member)
        return lambda plain: None if plain is None else read(plain)
    if kind in (Union, UnionType):
        return partial(_read_member, {tag: member for member in parts for tag in _tags_of(member)})
    if kind is Literal:
        return partial(_read_choice, parts)
    if kind in (list, tuple):
        read_item = _reader(parts[0])
        return lambda plain: kind([*map(read_item, _expect(list, plain))])
    if kind is dict:
        return partial(_read_items, *map(_reader, parts))
    if kind in _JSON_NAMES:
        return partial(_expect, kind)
    return partial(_read_with_diff, shape) if issubclass(shape, WithDiff) else _fields_reader(shape)


def _expect(kind: type, plain: Any) -> Any:
    if type(plain) is kind:
        return plain
    if kind is float and type(plain) is int and abs(plain) <= sys.float_info.max:
        return float(plain)
    if kind is int and type(plain) is float and plain.is_integer():
        return int(plain)
    raise _fault(f"expected {_JSON_NAMES[kind]}")


def _read_choice(choices: tuple[object, ...], plain: object) -> object:
    if plain not in choices:
        raise _fault(f"{plain} not in literal {list(choices)}")
    return plain


def _tags_of(member: Any) -> tuple[str, ...]:
    return (member.type,) if isinstance(member.type, str) else get_args(attrs.fields(member).type.type)


def _read_member(members: dict[str, Any], plain: object) -> Any:
    tag = _expect(dict, plain).get("type")
    if not isinstance(tag, str) or tag not in members:
        raise _fault(f"unknown type {tag!r:.80}")
    return _reader(members[tag])(plain)


def _read_items(read_key: _Convert, read_item: _Convert, plain: object) -> dict[Any, Any]:
    items, faults = {}, []
    for key, item in _expect(dict, plain).items():
        try:
            items[read_key(key)] = read_item(item)
        except _Faults as found:
            faults += found.under(f"[{key!r}]")
    if faults:
        raise _Faults(*faults)
    return items


@cache
def _fields_reader(shape: type) -> _Convert:
    @cache
    def plan() -> list[tuple[str, str, bool, _Convert]]:
        return [
            (each.alias, camel_case(each.name), each.default is attrs.NOTHING, _reader(each.type))
            for each in _fields(shape)
        ]

    def read(plain: Any) -> Any:
        _expect(dict, plain)
        parts, faults = {}, []
        for name, key, required, read_part in plan():
            if key in plain:
                try:
                    parts[name] = read_part(plain[key])
                except _Faults as found:
                    faults += found.under(f".{key}")
            elif required:
                faults.append((f".{key}", "is missing"))
        if faults:
            raise _Faults(*faults)
        try:
            return shape(**parts)
        except ValueError as error:  # A validator's.
            raise _fault(error) from None

    return read


def _read_with_diff(shape: type, plain: Any) -> Any:
    value = _fields_reader(shape)(plain)
    if value.lines or "diff" not in plain:
        return value
    try:
        return attrs.evolve(value, lines=read_unified(_expect(str, plain["diff"])))
    except ValueError as error:
        raise _fault(error) from None
