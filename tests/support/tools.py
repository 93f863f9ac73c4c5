"""A `ToolContext` on real folders, and a caller that runs tools on it as the actors would."""

import uuid

from whalepod.host import Editor
from whalepod.masking.workspace import WorkspaceMasker
from whalepod.tools.context import ToolContext
from whalepod.tools.files.versions import Versions
from whalepod.tools.registry import offered_tools
from whalepod.undo import UndoStore
from whalepod.workspace.binding import bind
from whalepod.workspace.roots import Roots
from whalepod.workspace.writes import Writes
from whalepod_actors.ports.workspace import TurnFacts
from whalepod_protocol.settings import Settings


def make_context(
    base,
    *,
    folders=None,
    home=None,
    editor=None,
    terminal=None,
    active_file=None,
    settings=None,
    private=False,
    images=(),
    undo=None,
    **fields,
):
    """A new conversation's first run, in `base/work` with its home in `base/home` unless told otherwise."""
    folders = [base / "work"] if folders is None else folders
    home = home or base / "home"
    for folder in (*folders, home):
        folder.mkdir(parents=True, exist_ok=True)
    editor = editor or Editor()
    binding = bind(folders)
    turn = TurnFacts(
        str(uuid.uuid4()),
        str(uuid.uuid4()),
        binding,
        settings or Settings(sandbox="off"),
        private,
        Seen(),
        images,
    )
    roots = Roots.capture(binding, home, active_file)
    defaults = dict.fromkeys(ToolContext._fields) | {
        "turn": turn,
        "roots": roots,
        "undo": undo or UndoStore(home).turn(turn, roots, editor),
        "mask": WorkspaceMasker(),
        "trusted": lambda: True,
        "editor": editor,
        "terminal": terminal,
        "versions": Versions(),
        "writes": Writes(),
    }
    return ToolContext(**defaults | fields)


class Seen(dict):
    def __call__(self, path):
        return self.get(path)


class Progress:
    def __init__(self):
        self.outputs = []
        self.partial = None

    def output(self, text):
        self.outputs.append(text)

    def cancelled(self, result):
        self.partial = result


class Caller:
    """Approves everything. Arguments are named as the model names them, and a `ToolError` is raised."""

    def __init__(self, context, *kinds):
        self.context = context
        self.tools = {tool.spec.name: tool for tool in offered_tools(context) if tool.tool.look.kind in kinds}
        self.progress = Progress()
        """That of the latest run."""

    async def prepare(self, tool, /, **arguments):
        return await self.tools[tool].prepare(arguments)

    async def run(self, action):
        self.progress = Progress()
        result = await action.run(self.progress)
        self.context.turn.seen.update(result.seen or {})
        return result

    async def call(self, tool, /, **arguments):
        return await self.run(await self.prepare(tool, **arguments))


def file_caller(base, **options):
    """A new conversation with the file tools. `options` are those of `make_context`."""
    return Caller(
        make_context(base, **options), "read", "list", "find", "search", "create", "edit", "move", "delete"
    )


def plant(folder, files):
    """Write each text or bytes at its relative path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
