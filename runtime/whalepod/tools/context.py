"""All that a built-in tool is given."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from whalepod_actors.ports.model import Model
from whalepod_actors.ports.workspace import TurnFacts
from whalepod_protocol.transcript import Attachment

from ..commands.processes import Processes
from ..commands.sandboxes import Sandboxes
from ..context.skills import FoundSkill
from ..host import Editor, Terminal
from ..masking.workspace import WorkspaceMasker
from ..undo import TurnUndo
from ..workspace.roots import Roots
from ..workspace.writes import Writes
from .files.versions import Versions
from .outputs import KeepOutput, KeptOutputs
from .web.client import Web

KeepImage = Callable[[str, bytes], Awaitable[Attachment]]


class ToolContext(NamedTuple):
    """One is made for each turn. The fields from `editor` on are shared by all turns."""

    turn: TurnFacts
    roots: Roots
    undo: TurnUndo
    mask: WorkspaceMasker
    skills: Mapping[str, FoundSkill]
    trusted: Callable[[], bool]
    """Whether anything may be run here, which can change during a turn."""
    keep_image: KeepImage | None
    """None if the model cannot see."""
    keep_output: KeepOutput | None
    """None if the model has no tool to read it with."""
    offers_sandbox: bool
    editor: Editor
    terminal: Terminal | None
    versions: Versions
    outputs: KeptOutputs
    writes: Writes
    processes: Processes
    sandboxes: Sandboxes
    web: Web
    model: Model
