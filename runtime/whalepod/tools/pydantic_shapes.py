"""The shape of any type that is more than a scalar. Import it on first use: pydantic is slow to load."""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from enum import EnumType
from functools import partial
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints

import attrs
import pydantic
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict, is_typeddict

from whalepod_protocol.codec import from_plain
from whalepod_protocol.errors import InvalidInput

from .shapes import SCALARS, Field, Shape, given_fields

_FIRST_KEYWORDS = ("type", "enum", "anyOf", "items", "properties", "required")


def pydantic_shape(hint: Any, *, shows_null: bool = False) -> Shape:
    """A tool's schema shows no null, since an argument can be left out instead."""
    try:
        adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(_adapted(hint, ()))
        schema = adapter.json_schema(schema_generator=GenerateJsonSchema if shows_null else _WithoutNull)
    except pydantic.PydanticUserError:
        raise InvalidInput(f"There is no schema for {hint!r}. Use types that JSON can hold.") from None

    def read(plain: Any) -> Any:
        try:
            return adapter.validate_python(plain)
        except pydantic.ValidationError as error:
            faults = dict.fromkeys(_located(fault, plain) for fault in error.errors()[:5])
            raise InvalidInput("; ".join(faults)) from None

    return Shape(_compact(schema, schema.pop("$defs", {}), ()), read)


def _adapted(hint: Any, within: tuple[Any, ...]) -> Any:
    """With our rules in pydantic's terms: a string describes, and no scalar is taken for another."""
    kind, args = get_origin(hint) or hint, get_args(hint)
    if kind is Annotated:
        notes = " ".join(note for note in args[1:] if isinstance(note, str))
        described = [pydantic.Field(description=notes)] if notes else []
        return Annotated[_adapted(args[0], within), *args[1:], *described]
    if kind in SCALARS:
        return Annotated[kind, _before(partial(from_plain, shape=kind))]
    if dataclasses.is_dataclass(kind) or attrs.has(kind) or is_typeddict(kind):
        return _record(kind, within)
    if kind is Literal:
        return Annotated[hint, _before(partial(_choice, args))]
    if isinstance(kind, EnumType):
        enum: Any = kind
        values: Any = Literal[tuple(member.value for member in enum)]
        return Annotated[_adapted(values, within), pydantic.AfterValidator(lambda value: enum(value))]
    if not args:
        return hint
    generic: Any = Union if kind is UnionType else kind
    return generic[tuple(_adapted(arg, within) for arg in args)]


def _record(kind: Any, within: tuple[Any, ...]) -> Any:
    """Its fields follow the rules of a tool's arguments."""
    if kind in within:
        raise InvalidInput(f"{kind.__name__} contains itself.")
    hints = get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    fields = {}
    if dataclasses.is_dataclass(kind):
        for each in filter(lambda each: each.init, dataclasses.fields(kind)):
            has_default = not (each.default is each.default_factory is dataclasses.MISSING)
            fields[each.name] = Field(hints[each.name], has_default)
    elif attrs.has(kind):
        for attribute in filter(lambda each: each.init, attrs.fields(kind)):
            hint = hints.get(attribute.name, attribute.type or Any)
            fields[attribute.alias] = Field(hint, attribute.default is not attrs.NOTHING)
    else:
        for name, hint in hints.items():
            # A TypedDict cannot see these marks in annotations that are strings.
            if (mark := get_origin(hint)) in (Required, NotRequired):
                fields[name] = Field(get_args(hint)[0], mark is NotRequired)
            else:
                fields[name] = Field(hint, name in kind.__optional_keys__)
    typed_dict: Any = TypedDict
    marked = {
        name: (Required if field.required else NotRequired)[_adapted(field.hint, (*within, kind))]
        for name, field in fields.items()
    }
    return Annotated[
        typed_dict(kind.__name__, marked),
        _before(partial(given_fields, fields, noun="field")),
        pydantic.AfterValidator(lambda values: kind(**values)),
    ]


def _before(check: Callable[[Any], Any]) -> pydantic.BeforeValidator:
    def validate(plain: Any) -> Any:
        try:
            return check(plain)
        except InvalidInput as error:
            raise ValueError(error) from None  # Only then does pydantic go on to a union's next member.

    return pydantic.BeforeValidator(validate)


def _choice(options: tuple[Any, ...], plain: Any) -> Any:
    """To pydantic, as to Python, true is 1."""
    if plain in options and not any(isinstance(each, bool) == isinstance(plain, bool) for each in options):
        raise InvalidInput(f"expected one of {list(options)!r}")
    return plain


def _located(fault: Mapping[str, Any], plain: Any) -> str:
    """pydantic's path also names the members of unions. Only what leads through the value is kept."""
    path = ""
    for step in fault["loc"]:
        with suppress(LookupError, TypeError):
            plain = plain[step]
            path += f"[{step!r}]"
    problem = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "missing":
        problem = f"The field {fault['loc'][-1]!r} is required"
    return f"{path}: {problem}" if path else problem


class _WithoutNull(GenerateJsonSchema):
    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


def _compact(schema: dict[str, Any], named: Mapping[str, Any], within: tuple[str, ...]) -> dict[str, Any]:
    """Without references, which some servers refuse, or words that tell the model nothing."""
    if name := schema.pop("$ref", "").rpartition("/")[2]:
        if name in within:
            raise InvalidInput(f"{name} contains itself.")
        return _compact(deepcopy(named[name]) | schema, named, (*within, name))
    inner = partial(_compact, named=named, within=within)
    schema.pop("title", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "properties" in schema:
        schema["properties"] = {key: inner(each) for key, each in schema["properties"].items()}
        schema.setdefault("required", [])
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(schema.get(key), dict):
            schema[key] = inner(schema[key])
    for key in schema.keys() & {"anyOf", "oneOf", "prefixItems"}:
        schema[key] = list(map(inner, schema[key]))
    if schema.pop("uniqueItems", False) and schema["items"].get("type") in (None, "object", "array"):
        raise InvalidInput("A set can hold only strings, numbers or booleans. Use a list.")
    return {key: schema[key] for key in (*_FIRST_KEYWORDS, *schema) if key in schema}
