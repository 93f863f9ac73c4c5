"""An answer of a type that the host has named.

It is asked for in a note, and given as the final text: DeepSeek refuses a forced tool call while it thinks,
and a tool for one turn would lose the cached prefix.
"""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from whalepod_actors.ports.hooks import Notify
from whalepod_actors.rules.failure import TurnFailed
from whalepod_actors.rules.notes import note
from whalepod_protocol.codec import dumps, loads
from whalepod_protocol.errors import Cause, InvalidInput, reason_of
from whalepod_protocol.text import clip, unfenced
from whalepod_protocol.timeline import Notice

from ..text.delimit import quote
from ..tools.coercion import values_in
from ..tools.shapes import Shape

MAX_RETRIES = 2
MAX_SCHEMA_BYTES = 100_000
_MAX_FAULT_CHARACTERS = 1500


class Output:
    """One prompt's. Making one blocks, as it loads pydantic or jsonschema."""

    def __init__(self, output_type: Any) -> None:
        self._shape = _shape_of(output_type)
        schema = dumps(self._shape.schema)
        if len(schema) > MAX_SCHEMA_BYTES:
            raise InvalidInput(f"The output's schema is larger than {MAX_SCHEMA_BYTES:,} bytes.")
        self.request = note(
            "When the work for this prompt is done, answer with only JSON that fits this JSON Schema: "
            + schema.decode().replace("<", "\\u003c")
        )
        self.value: Any = None
        self._retries = 0

    def take(self, answer: str, notify: Notify) -> str:
        """Keep the answer's value, or give what asks for it again."""
        try:
            self.value = self._shape.read(loads(unfenced(answer)))
        except Exception as error:  # The host's own validators may raise anything.
            fault = clip(reason_of(error), _MAX_FAULT_CHARACTERS)
        else:
            self._retries = 0
            return ""
        if self._retries == MAX_RETRIES:
            raise TurnFailed(
                "bad_output", f"The answer does not fit its schema, after {MAX_RETRIES + 1} tries: {fault}"
            )
        self._retries += 1
        text = f"The answer does not fit its schema ({self._retries}): {fault}"
        notify(Notice("sent_back", text, Cause("unfit_answer", {"detail": fault})))
        # The schema again, as compaction may have taken the first.
        return f"{note(f'Your answer was refused: {quote(fault)}')}\n{self.request}"


def _shape_of(output_type: Any) -> Shape:
    try:
        if isinstance(output_type, Mapping):
            return _schema_shape(dict(output_type))
        from ..tools.pydantic_shapes import pydantic_shape

        return pydantic_shape(output_type, shows_null=True)
    except (NameError, TypeError, RecursionError) as error:
        raise InvalidInput(f"`output_type` cannot be used: {reason_of(error)}") from None


def _schema_shape(schema: dict[str, Any]) -> Shape:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
        # An empty registry: the default one would fetch what a reference names.
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        for each in values_in(schema):
            if isinstance(each, dict) and isinstance(reference := each.get("$ref"), str):
                resolver.lookup(reference)
    except SchemaError as error:
        raise InvalidInput(
            f"The output's schema is not valid at {error.json_path}: {error.message}"
        ) from None
    except Unresolvable:
        raise InvalidInput(f"The output's schema refers to {reference!r:.80}, which is not in it.") from None
    validator = kind(schema, registry=Registry())

    def read(plain: Any) -> Any:
        if faults := list(islice(validator.iter_errors(plain), 5)):
            raise InvalidInput("; ".join(f"{each.json_path}: {each.message}" for each in faults))
        return plain

    return Shape(schema, read)
