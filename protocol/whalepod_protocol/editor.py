"""What an editor and a runtime tell each other, on a socket apart from the chat's.

The editor pushes its state, so that reading a file costs no round trip. Either side may ask a
question, which gets one `editorAnswer` with the same `id`. Paths are absolute unless named `shown`.
"""

from .classes import frozen
from .tagged import Tagged


@frozen(repr=False)
class EditorAnswer(Tagged):
    id: str
    text: str | None = None
    error: str = ""


# From the editor


@frozen
class WorkspaceOpened(Tagged):
    """Comes last of the first state, and at each change. `editorReady` once it is in force."""

    folders: list[str]
    trusted: bool


@frozen
class EditorFocused(Tagged):
    """The file in front of the user, if any. Lines count from 1."""

    path: str | None = None
    selection: str = ""
    start_line: int = 1
    end_line: int = 1


@frozen
class OpenDocument:
    path: str
    dirty: bool
    encoding: str
    """As VS Code names it, such as `shiftjis`."""


@frozen
class DocumentsOpened(Tagged):
    """All open files, whenever one opens, closes, or changes in one of these fields."""

    documents: list[OpenDocument]


@frozen
class DocumentSaved(Tagged):
    path: str


@frozen
class SecretsChanged(Tagged):
    """A key was stored or forgotten, perhaps in another window."""


@frozen
class ResolvePath(Tagged):
    """Asks which file a path such as `./src/a.py` means in that conversation, or else in a new one."""

    id: str
    shown: str
    conversation_id: str | None = None


@frozen
class NamePath(Tagged):
    """Asks how that conversation, or else a new one, names a file. No text if it is outside its workspace."""

    id: str
    path: str
    conversation_id: str | None = None


# From the runtime


@frozen
class EditorReady(Tagged):
    pass


@frozen
class GetUnsavedText(Tagged):
    """No text if the file has been saved meanwhile."""

    id: str
    path: str


@frozen
class GetDiagnostics(Tagged):
    """Asks for the errors in a file that has just been written, one a line."""

    id: str
    path: str


@frozen
class GetSecret(Tagged):
    id: str
    origin: str


@frozen(repr=False)
class SetSecret(Tagged):
    """Without `key`, forgets it."""

    id: str
    origin: str
    key: str | None = None


@frozen
class OpenTerminal(Tagged):
    """Run `argv`, a program and plain words, once in a new terminal. Answered when it is on its way."""

    id: str
    title: str
    cwd: str
    argv: list[str]


@frozen
class CloseTerminal(Tagged):
    """Close the terminal that the question with this `id` opened."""

    id: str


FromEditor = (
    WorkspaceOpened
    | EditorFocused
    | DocumentsOpened
    | DocumentSaved
    | SecretsChanged
    | ResolvePath
    | NamePath
    | EditorAnswer
)
ToEditor = (
    EditorReady
    | GetUnsavedText
    | GetDiagnostics
    | GetSecret
    | SetSecret
    | OpenTerminal
    | CloseTerminal
    | EditorAnswer
)
