"""The one mapping between our shapes and JSON, for the wire and for the disk.

Names become camelCase. A class with a `type` class variable is tagged with it. A field that holds
an empty default (`None`, `False`, `""`, `()`) is left out, and unknown keys are ignored.
"""

import json
import re
import sys
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args

import attrs
import cattrs
import orjson
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from typing_extensions import TypeForm

from .diffs import WithDiff, read_unified
from .errors import InvalidInput

T = TypeVar("T")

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
    return _converter.unstructure(value)


def from_plain(plain: object, shape: TypeForm[T]) -> T:
    """Build `shape` from parsed JSON, or raise `InvalidInput` naming each field at fault."""
    try:
        return _converter.structure(plain, cast("type[T]", shape))
    except (cattrs.BaseValidationError, InvalidInput, AttributeError, TypeError, ValueError) as error:
        faults = cattrs.transform_error(error, path="$", format_exception=_describe)
        raise InvalidInput("; ".join(map(_locate, faults[:5]))) from None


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
    return dumps((_converter if hunks else _text_converter).unstructure(value))


def decode(data: bytes | str, shape: TypeForm[T]) -> T:
    return from_plain(loads(data), shape)


def _describe(error: BaseException, _expected: object) -> str:
    if isinstance(error, AttributeError):
        return "expected an object"
    return "is missing" if isinstance(error, KeyError) else str(error).replace("typing.Literal", "")[:200]


def _locate(fault: str) -> str:
    problem, _, path = fault.rpartition(" @ $")
    # A key in brackets is the user's own word.
    path = re.sub(
        r"""\[(['"]).*?\1\]|(\w+)""", lambda part: camel_case(part[2]) if part[2] else part[0], path
    )
    return f"{path.lstrip('.')}: {problem}" if path else problem


def _expect(value: Any, kind: type) -> Any:
    # cattrs would coerce, and read "false" as True.
    if type(value) is kind:
        return value
    if kind is float and type(value) is int and abs(value) <= sys.float_info.max:
        return float(value)
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    raise InvalidInput(f"expected {_JSON_NAMES[kind]}")


def _overrides(shape: type) -> dict[str, Any]:
    return {
        field.name: override(rename=camel_case(field.name), omit_if_default=is_optional(field))
        for field in attrs.fields(shape)
    }


def _writer(shape: type, converter: cattrs.Converter) -> Callable[[Any], dict[str, Any]]:
    @cache  # cattrs asks for a hook for each shape that another may hold, and most never turn up.
    def compiled() -> Callable[[Any], dict[str, Any]]:
        return make_dict_unstructure_fn(attrs.resolve_types(shape), converter, **_overrides(shape))

    tag = getattr(shape, "type", None)
    if isinstance(tag, str):
        return lambda value: {"type": tag, **compiled()(value)}
    return lambda value: compiled()(value)


def _reader(shape: type) -> Callable[[Any, Any], Any]:
    @cache
    def compiled() -> Any:
        return make_dict_structure_fn(shape, _converter, **_overrides(shape))

    return lambda plain, _: compiled()(_expect(plain, dict), shape)


def _diff_writer(shape: type, converter: cattrs.Converter) -> Callable[[Any], dict[str, Any]]:
    write = _writer(shape, converter)
    return lambda value: (
        write(attrs.evolve(value, lines=None)) | ({"diff": value.diff} if value.lines else {})
    )


def _diff_reader(shape: type) -> Callable[[Any, Any], Any]:
    read_fields = _reader(shape)

    def read(plain: Any, _: Any) -> Any:
        value = read_fields(plain, shape)
        if value.lines or "diff" not in plain:
            return value
        return attrs.evolve(value, lines=read_unified(_expect(plain["diff"], str)))

    return read


def _has_diff(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, WithDiff)


def _is_tagged_union(shape: Any) -> bool:
    return isinstance(shape, UnionType) and all(hasattr(member, "type") for member in get_args(shape))


@cache
def _members_by_tag(union: Any) -> dict[str, type]:
    return {
        tag: member
        for member in get_args(union)
        for tag in (
            [member.type] if isinstance(member.type, str) else get_args(attrs.fields(member).type.type)
        )
    }


def _read_member(plain: Any, union: Any) -> Any:
    tag = _expect(plain, dict).get("type")
    if not isinstance(tag, str) or tag not in _members_by_tag(union):
        raise InvalidInput(f"unknown type {tag!r:.80}")
    return _converter.structure(plain, _members_by_tag(union)[tag])


def _sequence_reader(shape: Any) -> Callable[[Any, Any], Any]:
    # cattrs would take a string for a sequence of its letters.
    build, item = shape.__origin__, get_args(shape)[0]
    return lambda plain, _: build([_converter.structure(each, item) for each in _expect(plain, list)])


_converter = cattrs.Converter(unstruct_collection_overrides={tuple: list})
for _kind in (str, int, float, bool):
    _converter.register_structure_hook(_kind, _expect)
_converter.register_unstructure_hook_factory(attrs.has, _writer)
_converter.register_structure_hook_factory(attrs.has, _reader)
_converter.register_structure_hook_factory(_has_diff, _diff_reader)
_converter.register_structure_hook_func(_is_tagged_union, _read_member)
_converter.register_structure_hook_factory(
    lambda shape: getattr(shape, "__origin__", None) in (list, tuple), _sequence_reader
)

_text_converter = cattrs.Converter(unstruct_collection_overrides={tuple: list})
_text_converter.register_unstructure_hook_factory(attrs.has, _writer)
_text_converter.register_unstructure_hook_factory(_has_diff, _diff_writer)
