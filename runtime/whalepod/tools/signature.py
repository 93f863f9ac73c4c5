"""Tools from typed functions: the signature gives both the JSON Schema and the check of the arguments."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from whalepod_actors.ports.tools import ToolError, ToolSpec
from whalepod_protocol.errors import InvalidInput

from .shapes import Field, Shape, given_fields, scalar_shape


class Signature:
    """A function's parameters as the model sees them. Describe one with `Annotated[int, "text"]`."""

    def __init__(
        self,
        function: Callable[..., object],
        *,
        name: str | None = None,
        skip: int = 0,
        rename: Callable[[str], str] = str,
        supplied: type | None = None,
    ) -> None:
        described = function.func if isinstance(function, partial) else function
        if name is None:
            name = getattr(described, "__name__", type(described).__name__)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InvalidInput(f"The tool {name} must return its result, not yield it.")
        scope = getattr(inspect.unwrap(described), "__globals__", {})
        # What a partial has fixed is the host's choice, which the model must not override.
        fixed = function.keywords if isinstance(function, partial) else {}
        self._fields: dict[str, Field] = {}
        self._shapes: dict[str, Shape] = {}
        self._keywords: dict[str, str] = {}
        self.to_supply: list[str] = []
        """The parameters of the type `supplied`, which the model does not see."""
        for each in list(inspect.signature(function).parameters.values())[skip:]:
            if each.name in fixed:
                continue
            key = rename(each.name)
            try:
                hint = _hint_of(each, scope)
                if supplied and hint in (supplied, supplied | None):
                    self.to_supply.append(each.name)
                    continue
                self._shapes[key] = shape_of(hint)
            except (InvalidInput, NameError) as error:
                raise InvalidInput(f"The parameter `{each.name}` of the tool {name}: {error}") from None
            self._fields[key] = Field(hint, each.default is not each.empty)
            self._keywords[key] = each.name
        parameters = {
            "type": "object",
            "properties": {key: shape.schema for key, shape in self._shapes.items()},
            "required": [key for key, field in self._fields.items() if field.required],
        }
        self.spec = ToolSpec(name, " ".join((described.__doc__ or "").split()), parameters)

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Keyword arguments for the function, or a `ToolError` that says what is wrong."""
        try:
            values = given_fields(self._fields, arguments, "argument")
        except InvalidInput as error:
            raise ToolError(f"{error}.") from None
        return {self._keywords[key]: self._read(key, plain) for key, plain in values.items()}

    def _read(self, key: str, plain: Any) -> Any:
        try:
            return None if plain is None else self._shapes[key].read(plain)
        except InvalidInput as error:
            raise ToolError(f"Bad argument {key!r}: {error}.") from None


def shape_of(hint: Any) -> Shape:
    if shape := scalar_shape(hint):
        return shape
    from .pydantic_shapes import pydantic_shape

    return pydantic_shape(hint)


def _hint_of(parameter: inspect.Parameter, scope: dict[str, Any]) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise InvalidInput("The model gives each argument by its name.")
    if parameter.name == "self":
        raise InvalidInput("Make the tool from a bound method, as in `tool(shop.order)`.")
    written = Any if parameter.annotation is parameter.empty else parameter.annotation
    # Resolved alone: the owner's class, or the return type, may not be defined yet.
    hints = get_type_hints(SimpleNamespace(__annotations__={"it": written}), scope, include_extras=True)
    return hints["it"]
