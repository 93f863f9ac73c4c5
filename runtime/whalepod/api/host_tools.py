"""A host's own tools, made from typed functions."""

import copy
import dataclasses
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, ParamSpec, Self, TypeVar, overload

import attrs
import trio

from whalepod_actors.ports.tools import Action, Progress, Tool, ToolError, ToolResult
from whalepod_protocol.errors import InvalidInput, reason_of
from whalepod_protocol.timeline import Preview

from ..system.host_calls import call_host
from ..system.logs import log
from ..tools.registry import BUILTIN_TOOLS, REPLACEABLE
from ..tools.signature import Signature
from .arguments import expect

P = ParamSpec("P")
T = TypeVar("T")

_NAME = r"[A-Za-z0-9_-]{1,64}"


class CalledBy(NamedTuple):
    """A tool gets it in any parameter of this type, which the model neither sees nor sets."""

    conversation_id: str
    generation_id: str
    folders: tuple[Path, ...]
    """Where that conversation works, which for an isolated one is its checkout."""


class HostedTool(Generic[P, T]):
    """Made by `tool`. Calling it calls the function."""

    def __init__(self, function: Callable[P, T], name: str | None, read_only: bool) -> None:
        if not callable(function):
            raise InvalidInput("`tool` takes a function. Give its options by name: `@tool(name=...)`.")
        expect("read_only", read_only, bool)
        self._function, self._read_only = function, read_only
        self._signature = Signature(function, name=name, supplied=CalledBy)
        self._supplied: dict[str, CalledBy] = {}
        self.spec = self._signature.spec

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._function(*args, **kwargs)

    def called_by(self, caller: CalledBy) -> Self:
        bound = copy.copy(self)
        bound._supplied = dict.fromkeys(self._signature.to_supply, caller)
        return bound

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        name, run = self.spec.name, partial(self._run, self._signature.bind(arguments) | self._supplied)
        # As JSON, so that no value can pass for another argument in front of the person who approves.
        shown = ", ".join(f"{key}={_as_json(value)}" for key, value in arguments.items() if value is not None)
        preview = Preview(f"Call {name}", command=f"{name}({shown})")
        if self._read_only:
            return Action("read", preview, run)
        return Action("change", preview, run, rule=f"tool:{name}")

    async def _run(self, keywords: dict[str, Any], progress: Progress) -> ToolResult:
        function: Callable[..., object] = self._function
        try:
            # A thread cannot be stopped. One that changes things is waited for, or it would outlive the lock.
            result = await call_host(partial(function, **keywords), abandon_on_cancel=self._read_only)
        except trio.Cancelled:
            if not self._read_only:
                progress.cancelled(ToolResult("Cancelled while it ran. It may have had some effect."))
            raise
        except (Exception, SystemExit) as error:
            log.debug("the tool %s raised", self.spec.name, exc_info=True)
            raise ToolError(reason_of(error)) from None
        return ToolResult(self._text_of(result))

    def _text_of(self, result: object) -> str:
        if result is None and not self._read_only:
            return "Done."
        return result if isinstance(result, str) else _as_json(result)


@overload
def tool(
    function: Callable[P, T], /, *, name: str | None = None, read_only: bool = False
) -> HostedTool[P, T]: ...
@overload
def tool(
    *, name: str | None = None, read_only: bool = False
) -> Callable[[Callable[P, T]], HostedTool[P, T]]: ...
def tool(function: Any = None, /, *, name: str | None = None, read_only: bool = False) -> Any:
    """Make a tool of a typed function, plain or async. Its docstring tells the model what it is for.

    A call needs approval and runs under the workspace's write lock, unless the tool is `read_only`.
    The model gets what the function returns, as it is or as JSON, or the exception that it raises.
    """
    make = partial(HostedTool, name=name, read_only=read_only)
    return make if function is None else make(function)


def check_names(tools: Sequence[Tool], builtin_tools: Collection[str] | None) -> None:
    builtin = set(BUILTIN_TOOLS if builtin_tools is None else builtin_tools)
    if unknown := builtin.difference(BUILTIN_TOOLS):
        raise InvalidInput(
            f"There is no built-in tool {min(unknown)!r}. They are: {', '.join(BUILTIN_TOOLS)}."
        )
    for name, count in Counter(each.spec.name for each in tools).items():
        if not isinstance(name, str) or not re.fullmatch(_NAME, name):
            raise InvalidInput(f"{name!r} cannot name a tool: use 1 to 64 ASCII letters, digits, _ and -.")
        if count > 1:
            raise InvalidInput(f"Two tools are named {name!r}.")
        if name in builtin and name not in REPLACEABLE:
            raise InvalidInput(
                f"{name!r} is a built-in tool. To replace it, leave it out of `builtin_tools`."
            )


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> object:
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if hasattr(value, "model_dump"):  # A pydantic model, told without importing pydantic.
        return value.model_dump(mode="json", by_alias=True)
    return list(value) if isinstance(value, set | frozenset) else str(value)
