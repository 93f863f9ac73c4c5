"""Changing a notebook through the text that the model was shown of it."""

from collections.abc import Callable

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import InvalidInput

from ...text.notebooks import BLANK, Notebook, is_notebook, starts_with_cell
from ...workspace.diffs import narrowed
from ...workspace.lines import replace, view_of
from .edits import Edited
from .placeholders import refuse_placeholders
from .snapshot import Snapshot


def changed(file: Snapshot, change: Callable[[str], Edited], quoted: str) -> Edited:
    """Apply it to a notebook's cells, or else to the text as stored. `quoted` is what it looks for."""
    stored, name = file.text().text, file.place.shown
    if (notebook := Notebook.of(name, file.view or "")) is None:
        return change(stored)
    # An output often repeats its cell's words, which must not make them ambiguous.
    cells = notebook.text(outputs="#%> " in quoted)
    try:
        new, where, _ = change(cells)
    except ToolError as error:
        if quoted in cells:
            raise
        # A search shows the JSON, and only that has the metadata.
        try:
            edited = change(stored)
        except ToolError:
            raise error from None
        if edited.text and Notebook.of(name, edited.text) is None:
            raise ToolError(f"That would damage the JSON of {name}. Read it, and edit its cells.") from None
        return edited
    refuse_placeholders(name, lambda: [(cells, new)])
    # Lines of the cells' text are no anchors in the file.
    return Edited(replace(stored, narrowed(view_of(stored), _stored_with(notebook, new))), where, ())


def as_stored(file: Snapshot, content: str) -> str:
    """A whole file's content, which for a notebook may be given by cell."""
    name = file.place.shown
    notebook = Notebook.of(name, file.view or BLANK) if is_notebook(name) else None
    if notebook and starts_with_cell(content):
        refuse_placeholders(name, lambda: [(notebook.text(), content)])
        return _stored_with(notebook, content)
    if notebook and file.view and Notebook.of(name, content.removeprefix("\ufeff")) is None:
        raise ToolError(f"{name} is a notebook. Give its JSON, or its cells as read_file shows them.")
    return content


def _stored_with(notebook: Notebook, text: str) -> str:
    try:
        return notebook.stored_with(text)
    except InvalidInput as error:
        raise ToolError(f"{error}.") from None
