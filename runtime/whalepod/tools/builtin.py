"""How a built-in tool is declared. To add one, write it with `builtin` and list it in `registry`."""

from collections.abc import Awaitable, Callable, Mapping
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


def builtin(
    *,
    kind: ToolKind,
    subject: str,
    offered: Callable[[ToolContext], object] = lambda context: context.roots.folders,
) -> Callable[[Prepare], Builtin]:
    """Decorates `async def name(context: ToolContext, ...) -> Action`, whose docstring the model reads.

    `subject` is the parameter that says what a call acts on. A turn has the tool if `offered` holds for it,
    which by default is wherever there is a folder.
    """

    def declare(prepare: Prepare) -> Builtin:
        signature = Signature(prepare, skip=1, rename=camel_case)
        return Builtin(prepare, signature, Look(kind, camel_case(subject)), offered)

    return declare


class BoundBuiltin(NamedTuple):
    """One turn's `Tool`."""

    tool: Builtin
    context: ToolContext

    @property
    def spec(self) -> ToolSpec:
        return self.tool.signature.spec

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        return await self.tool.prepare(self.context, **self.tool.signature.bind(arguments))
