"""Output that was too long for its result, kept for `read_file` and `search_content`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from whalepod_actors.ports.tools import Action, Progress, Tool, ToolError, ToolResult, ToolSpec
from whalepod_protocol.text import clip

from ..storage.recent import Recent

MAX_OUTPUT_CHARACTERS = 4_000_000
MAX_TOTAL_CHARACTERS = 32_000_000
MAX_HOST_RESULT = 390_000
MAX_MCP_RESULT = 100_000
_PREFIX = "output:"

KeepOutput = Callable[[str], str]
"""`KeptOutputs.keep` for one conversation."""


class KeptOutputs:
    """One per runtime. It is all in memory, so none outlives the process or reaches the disk."""

    def __init__(self) -> None:
        self._texts = Recent[str](MAX_TOTAL_CHARACTERS)

    def keep(self, conversation_id: str, text: str) -> str:
        """Gives the line that tells the model where it is."""
        text = clip(text, MAX_OUTPUT_CHARACTERS + 100_000)  # A screen's own cut is left as it is.
        # The same output gets the same name, so that a repeated call is still known by its result.
        name = f"{_PREFIX}{hash(text) & 0xFFFFFFFF:08x}"
        self._texts.put(f"{conversation_id} {name}", text, len(text))
        return f'[To see what was left out, use read_file or search_content with path="{name}".]'

    def text(self, conversation_id: str, name: str) -> str:
        if (text := self._texts.get(f"{conversation_id} {name}")) is None:
            raise ToolError(f"{name} is no longer kept. Make the call that gave it again, if that is safe.")
        return text

    def forget(self, conversation_id: str) -> None:
        self._texts.drop_all(f"{conversation_id} ")


def is_output(path: str) -> bool:
    return path.startswith(_PREFIX)


class KeepingTool(NamedTuple):
    """Cuts the long results of a tool that does not bound them itself."""

    tool: Tool
    limit: int
    keep: KeepOutput | None

    @property
    def spec(self) -> ToolSpec:
        return self.tool.spec

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        action = await self.tool.prepare(arguments)
        return action._replace(run=partial(self._run, action))

    async def _run(self, action: Action, progress: Progress) -> ToolResult:
        result = await action.run(progress)
        if len(result.text) <= self.limit:
            return result
        where = self.keep(result.text) if self.keep else ""
        return result._replace(text=f"{clip(result.text, self.limit)}\n{where}".rstrip("\n"))
