"""Arguments as the model meant them. Whatever could mean two things is left for the tool to refuse."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput

_WRAPPERS = ("arguments", "args", "input", "parameters", "params")
_MAX_LAYERS = 4
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
_TYPES: dict[str, Any] = {
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "array": list,
    "object": dict,
}


def parsed(text: str) -> Any:
    """JSON, also in a code fence, with raw line breaks in its strings, or with spare closing brackets.

    Anything else comes back as it is. What was cut off is never completed.
    """
    try:
        return loads(text)
    except InvalidInput:
        inner = (fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text).strip()
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(inner)
        return text if inner[end:].strip("]} \n") else loads(json.dumps(value))
    except (ValueError, RecursionError, InvalidInput):
        return text


def unwrapped(value: Any, name: str, schema: Mapping[str, Any]) -> Any:
    """Out of a JSON string, a list of one, or an object such as `{"name": ..., "arguments": ...}`."""
    known = schema.get("properties", {})
    for _ in range(_MAX_LAYERS):
        if isinstance(value, str):
            value = parsed(value)
        elif isinstance(value, list) and len(value) == 1:
            value = value[0]
        elif isinstance(value, dict) and known and not value.keys() & known.keys():
            keys = [key for key, each in value.items() if (key, each) != ("name", name)]
            if len(keys) != 1 or keys[0] not in (*_WRAPPERS, name):
                break
            value = value[keys[0]]
        else:
            break
    return value


def coerced(value: Any, schema: Any) -> Any:
    """With the types and the spelling of keys that a JSON Schema asks for."""
    if not isinstance(schema, Mapping) or value is None:
        return value
    if len(options := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        return coerced(value, options[0])
    kind = schema.get("type")
    if isinstance(kind, list) and len(kinds := [each for each in kind if each != "null"]) == 1:
        kind = kinds[0]
    if kind == "string":
        return str(value) if type(value) is int else value
    if isinstance(value, str) and isinstance(kind, str) and kind in _TYPES:
        read = parsed(value.lower() if kind == "boolean" else value)
        if isinstance(read, _TYPES[kind]) and isinstance(read, bool) == (kind == "boolean"):
            value = read
    if kind == "array" and isinstance(value, list):
        return [coerced(each, schema.get("items")) for each in value]
    if kind == "object" and isinstance(value, dict):
        known = schema.get("properties", {})
        others = schema.get("additionalProperties")
        value = value if others else respelt(value, {key: key for key in known})
        return {key: coerced(each, known.get(key, others)) for key, each in value.items()}
    return value


def respelt(arguments: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Each key as `names` has it, whatever its case and underscores, unless that one is given too."""
    if all(names.get(key) == key for key in arguments):
        return arguments
    result: dict[str, Any] = {}
    for key, value in arguments.items():
        meanings = {ours for theirs, ours in names.items() if _letters(theirs) == _letters(key)}
        ours = meanings.pop() if len(meanings) == 1 else key
        clashes = arguments.get(ours, result.get(ours, value)) != value
        result[key if clashes else ours] = value
    return result


def values_in(value: Any) -> Iterator[Any]:
    """Itself, and all that it holds at any depth."""
    yield value
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from values_in(each)


def _letters(key: str) -> str:
    return key.replace("_", "").replace("-", "").strip().lower()
