"""Tools from typed functions: the signature gives both the JSON Schema and the check of the arguments."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from whalepod_actors.ports.tools import ToolError, ToolSpec
from whalepod_protocol.errors import InvalidInput

from .shapes import Field, Shape, object_schema, read_fields, shape_of


class Signature:
    """A function's parameters as the model sees them. Describe one with `Annotated[int, "text"]`."""

    def __init__(
        self,
        function: Callable[..., object],
        *,
        name: str | None = None,
        skip: int = 0,
        rename: Callable[[str], str] = str,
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
        self._keywords: dict[str, str] = {}
        for each in list(inspect.signature(function).parameters.values())[skip:]:
            if each.name in fixed:
                continue
            try:
                shape = _shape_of_parameter(each, scope)
            except (InvalidInput, NameError) as error:
                raise InvalidInput(f"The parameter `{each.name}` of the tool {name}: {error}") from None
            self._fields[rename(each.name)] = Field(shape, each.default is not each.empty)
            self._keywords[rename(each.name)] = each.name
        self.spec = ToolSpec(name, " ".join((described.__doc__ or "").split()), object_schema(self._fields))

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Keyword arguments for the function, or a `ToolError` that says what is wrong."""
        try:
            values = read_fields(self._fields, arguments, "argument")
        except InvalidInput as error:
            raise ToolError(f"{error}.") from None
        return {self._keywords[name]: value for name, value in values.items()}


def _shape_of_parameter(parameter: inspect.Parameter, scope: dict[str, Any]) -> Shape:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise InvalidInput("The model gives each argument by its name.")
    if parameter.name == "self":
        raise InvalidInput("Make the tool from a bound method, as in `tool(shop.order)`.")
    written = Any if parameter.annotation is parameter.empty else parameter.annotation
    # Resolved alone: the owner's class, or the return type, may not be defined yet.
    hints = get_type_hints(SimpleNamespace(__annotations__={"it": written}), scope, include_extras=True)
    return shape_of(hints["it"])
