"""How a built-in tool is declared. To add one, write it with `builtin` and list it in `registry`."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, NamedTuple

from whalepod_actors.ports.tools import Action, ToolSpec
from whalepod_protocol.codec import camel_case
from whalepod_protocol.looks import Look, ToolKind

from .context import ToolContext
from .signature import Signature

Prepare = Callable[..., Awaitable[Action]]


class Builtin(NamedTuple):
    prepare: Prepare
    signature: Signature
    look: Look
    offered: Callable[[ToolContext], object]
    unlisted: Callable[[ToolContext], Collection[str]]


def builtin(
    *,
    kind: ToolKind,
    subject: str,
    offered: Callable[[ToolContext], object] = lambda context: context.roots.folders,
    unlisted: Callable[[ToolContext], Collection[str]] = lambda context: (),
) -> Callable[[Prepare], Builtin]:
    """Decorates `async def name(context: ToolContext, ...) -> Action`, whose docstring the model reads.

    `subject` is the parameter that says what a call acts on. A turn has the tool if `offered` holds for it,
    which by default is wherever there is a folder. The model is not told of `unlisted` arguments.
    """

    def declare(prepare: Prepare) -> Builtin:
        signature = Signature(prepare, skip=1, rename=camel_case)
        return Builtin(prepare, signature, Look(kind, camel_case(subject)), offered, unlisted)

    return declare


class BoundBuiltin(NamedTuple):
    """One turn's `Tool`."""

    tool: Builtin
    context: ToolContext

    @property
    def spec(self) -> ToolSpec:
        spec = self.tool.signature.spec
        if unlisted := self.tool.unlisted(self.context):
            listed = {key: each for key, each in spec.parameters["properties"].items() if key not in unlisted}
            return spec._replace(parameters={**spec.parameters, "properties": listed})
        return spec

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        return await self.tool.prepare(self.context, **self.tool.signature.bind(arguments))
