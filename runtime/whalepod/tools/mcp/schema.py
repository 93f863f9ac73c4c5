"""DeepSeek checks each tool's JSON Schema, and refuses the whole request for one fault.

So only keywords that are known and well-formed are kept. That can only loosen a schema, and the server checks
its arguments itself.
"""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

MAX_DEPTH = 24
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**63


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_shallow(value: Any, depth: int = 8) -> bool:
    if not isinstance(value, dict | list):
        return isinstance(value, str | bool | None) or _is_number(value)
    inside = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(each, depth - 1) for each in inside)


_VALUES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("description", "format", "$ref"), _is_text),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), _is_count),
    **dict.fromkeys(("default", "const"), _is_shallow),
    "enum": lambda value: isinstance(value, list) and bool(value) and _is_shallow(value),
    "uniqueItems": lambda value: value is True,
}


def acceptable(schema: Any) -> Schema:
    references: list[Schema] = []
    root = _clean(schema, MAX_DEPTH, references)
    root = {**root, "type": "object", "properties": root.get("properties", {})}
    # Some generators put the whole schema behind one reference.
    if target := _resolve(root, root.pop("$ref", "")):
        root |= {key: target[key] for key in ("properties", "required") if key in target}
    for node in references:
        if _resolve(root, node["$ref"]) is None:
            del node["$ref"]
    return root


def _clean(schema: Any, depth: int, references: list[Schema]) -> Schema:
    if not isinstance(schema, dict) or not depth:
        return {}

    def inner(value: Any) -> Schema:
        return _clean(value, depth - 1, references)

    kept: Schema = {}
    for key, value in schema.items():
        match key, value:
            case "type", _:
                if types := [each for each in _TYPES if each in (value if type(value) is list else [value])]:
                    kept[key] = types if len(types) > 1 else types[0]
            case "required", list():
                kept[key] = list(dict.fromkeys(filter(_is_text, value)))
            case "properties" | "$defs" | "definitions", dict():
                kept[key] = {name: inner(each) for name, each in value.items()}
            case "anyOf" | "oneOf" | "allOf" | "prefixItems", [_, *_]:
                kept[key] = list(map(inner, value))
            case "items", [_, *_]:
                kept["prefixItems"] = list(map(inner, value))
            case "items" | "additionalProperties", dict():
                kept[key] = inner(value)
            case "additionalProperties", bool() if "patternProperties" not in schema:
                kept[key] = value
            case _ if key in _VALUES and _VALUES[key](value):
                kept[key] = value
    # DeepSeek compiles patterns, and not in the dialect that they are written in.
    if _is_text(pattern := schema.get("pattern")):
        kept["description"] = f"{kept.get('description', '')} Must match: {pattern}".lstrip()
    if "$ref" in kept:
        references.append(kept)
    return kept


def _resolve(root: Schema, reference: str) -> Schema | None:
    """The schema that a pointer into this document leads to."""
    start, *path = reference.split("/")
    if start != "#" or "%" in reference:
        return None
    node, steps = root, (step.replace("~1", "/").replace("~0", "~") for step in path)
    try:
        for keyword in steps:
            if keyword in ("properties", "$defs", "definitions"):
                node = node[keyword][next(steps)]
            elif keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
                node = {str(index): each for index, each in enumerate(node[keyword])}[next(steps)]
            elif keyword in ("items", "additionalProperties") and isinstance(node[keyword], dict):
                node = node[keyword]
            else:
                return None
    except (KeyError, StopIteration):
        return None
    return node
