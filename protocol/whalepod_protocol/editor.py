"""What an editor and a runtime tell each other, on a socket apart from the chat's.

The editor pushes its state, so that reading a file costs no round trip. Either side may ask a
question, which gets one `editorAnswer` with the same `id`. Paths are absolute unless named `shown`.
"""

from typing import ClassVar

from attrs import frozen


@frozen(repr=False)
class EditorAnswer:
    type: ClassVar[str] = "editorAnswer"
    id: str
    text: str | None = None
    error: str = ""


# From the editor


@frozen
class WorkspaceOpened:
    """Comes last of the first state, and at each change. `editorReady` once it is in force."""

    type: ClassVar[str] = "workspaceOpened"
    folders: list[str]
    trusted: bool


@frozen
class EditorFocused:
    """The file in front of the user, if any. Lines count from 1."""

    type: ClassVar[str] = "editorFocused"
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
class DocumentsOpened:
    """All open files, whenever one opens, closes, or changes in one of these fields."""

    type: ClassVar[str] = "documentsOpened"
    documents: list[OpenDocument]


@frozen
class DocumentSaved:
    type: ClassVar[str] = "documentSaved"
    path: str


@frozen
class SecretsChanged:
    """A key was stored or forgotten, perhaps in another window."""

    type: ClassVar[str] = "secretsChanged"


@frozen
class ResolvePath:
    """Asks which file a path such as `./src/a.py` means in that conversation, or else in a new one."""

    type: ClassVar[str] = "resolvePath"
    id: str
    shown: str
    conversation_id: str | None = None


@frozen
class NamePath:
    """Asks how that conversation, or else a new one, names a file. No text if it is outside its workspace."""

    type: ClassVar[str] = "namePath"
    id: str
    path: str
    conversation_id: str | None = None


# From the runtime


@frozen
class EditorReady:
    type: ClassVar[str] = "editorReady"


@frozen
class GetUnsavedText:
    """No text if the file has been saved meanwhile."""

    type: ClassVar[str] = "getUnsavedText"
    id: str
    path: str


@frozen
class GetDiagnostics:
    """Asks for the errors in a file that has just been written, one a line."""

    type: ClassVar[str] = "getDiagnostics"
    id: str
    path: str


@frozen
class GetSecret:
    type: ClassVar[str] = "getSecret"
    id: str
    origin: str


@frozen(repr=False)
class SetSecret:
    """Without `key`, forgets it."""

    type: ClassVar[str] = "setSecret"
    id: str
    origin: str
    key: str | None = None


@frozen
class OpenTerminal:
    """Run `argv`, a program and plain words, once in a new terminal. Answered when it is on its way."""

    type: ClassVar[str] = "openTerminal"
    id: str
    title: str
    cwd: str
    argv: list[str]


@frozen
class CloseTerminal:
    """Close the terminal that the question with this `id` opened."""

    type: ClassVar[str] = "closeTerminal"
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
