"""What one run's tools work with."""

from pathlib import Path
from typing import NamedTuple

from whalepod_actors.ports.workspace import Scene

from ..host import Editor, Terminal
from ..masking.workspace import WorkspaceMasker
from ..undo import TurnLog
from ..workspace.roots import Roots


class ToolContext(NamedTuple):
    scene: Scene
    roots: Roots
    editor: Editor
    terminal: Terminal | None
    undo: TurnLog
    home: Path
    mask: WorkspaceMasker
