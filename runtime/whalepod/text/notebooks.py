"""A Jupyter notebook as plain text, cell by cell, and the way back."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import product
from typing import Any

from whalepod_protocol.errors import InvalidInput

HOW_TO_EDIT = (
    "A notebook, shown by cell. edit_file works on this text: "
    "a line `#%% new code` or `#%% new markdown` starts a cell, and `#%>` lines are outputs"
)
BLANK = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
MAX_OUTPUT_LINES = 40
_MAX_OUTPUT_WIDTH = 500
_HEADING = re.compile(r"^#%% (?:cell (\d{1,9})|new) (code|markdown|raw)\r?\n", re.MULTILINE)
_OUTPUTS = re.compile(r"^#%>(?: .*)?\n", re.MULTILINE)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


class Notebook:
    def __init__(self, stored: str) -> None:
        """Raises what `of` catches."""
        self._stored, self._plain = stored, json.loads(stored)
        self._cells = [
            (f"#%% cell {number} {cell['cell_type']}\n", "".join(cell["source"]), list(_outputs(cell)))
            for number, cell in enumerate(self._plain["cells"], 1)
        ]

    @classmethod
    def of(cls, name: str, stored: str) -> "Notebook | None":
        """None for any other file, a damaged notebook, and one whose own lines look like ours."""
        if not is_notebook(name):
            return None
        try:
            notebook = cls(stored)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        clear = all(
            _HEADING.match(heading) and not any(each.search(f"{source}\n") for each in (_HEADING, _OUTPUTS))
            for heading, source, _ in notebook._cells
        )
        return notebook if clear else None

    def text(self, *, outputs: bool = True) -> str:
        """Without `outputs` their lines are empty, so that all others keep their numbers."""
        return "".join(
            f"{heading}{_lines(source)}" + "".join(f"#%> {line}\n" if outputs else "#%>\n" for line in shown)
            for heading, source, shown in self._cells
        )

    def stored_with(self, text: str) -> str:
        """The file in which the cells are as in `text`. Each keeps its id, metadata and outputs."""
        before, *parts = _HEADING.split(text if text.endswith("\n") or not text else f"{text}\n")
        if before.strip():
            raise InvalidInput("That would leave text above the first cell. Start it with `#%% new code`")
        unused = {str(index + 1): index for index in range(len(self._cells))}
        cells = [
            self._cell(unused.pop(parts[at], None), parts[at + 1], parts[at + 2], at)
            for at in range(0, len(parts), 3)
        ]
        return self._written({**self._plain, "cells": cells})

    def _cell(self, index: int | None, kind: str, body: str, position: int) -> dict[str, Any]:
        old = "" if index is None else self._cells[index][1]
        body = _OUTPUTS.sub("", body)
        if index is None:
            cell: dict[str, Any] = {"metadata": {}, "source": []}
            if self._plain.get("nbformat_minor", 0) >= 5:
                # Not random, since a change is planned more than once and must come out the same.
                cell["id"] = sha256(f"{position}{self._stored}".encode()).hexdigest()[:8]
        else:
            cell = dict(self._plain["cells"][index])
        if body != _lines(old):
            source = body.removesuffix("\n")
            cell["source"] = source if isinstance(cell["source"], str) else re.findall(r".*\n|.+", source)
        if cell.get("cell_type") == kind:
            return cell
        for key in ("attachments",) if kind == "code" else ("execution_count", "outputs"):
            cell.pop(key, None)
        cell |= {"cell_type": kind} | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        return dict(sorted(cell.items()))

    def _written(self, plain: dict[str, Any]) -> str:
        """In the layout that the file has, so that a diff shows only the change."""
        stored = self._stored.rstrip()
        indent = found[1] if (found := re.match(r"\{\n([ \t]*)", stored)) else None
        layouts: list[dict[str, Any]] = [
            {"indent": indent, "ensure_ascii": escaped, "separators": separators}
            for escaped, separators in product((False, True), (None, (",", ":")))
        ]
        layout = next((each for each in layouts if json.dumps(self._plain, **each) == stored), layouts[0])
        return json.dumps(plain, **layout) + self._stored[len(stored) :]


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def starts_with_cell(text: str) -> bool:
    return _HEADING.match(text) is not None


def _lines(source: str) -> str:
    return source and f"{source}\n"


def _outputs(cell: dict[str, Any]) -> Iterator[str]:
    texts = (_COLOURS.sub("", _output_text(each)).rstrip("\n") for each in cell.get("outputs", ()))
    lines = [line.rstrip("\r").rpartition("\r")[2] for text in texts if text for line in text.split("\n")]
    for line in lines[:MAX_OUTPUT_LINES]:
        # Between words, since half a secret would not be recognised.
        yield line if len(line) <= _MAX_OUTPUT_WIDTH else f"{line[:_MAX_OUTPUT_WIDTH].rpartition(' ')[0]}…"
    if len(lines) > MAX_OUTPUT_LINES:
        yield f"[{len(lines) - MAX_OUTPUT_LINES:,} more lines, which search_content finds]"


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return "\n".join([f"{output['ename']}: {output.get('evalue', '')}", *output.get("traceback", ())])
    data = output.get("data", {})
    others = ", ".join(kind for kind in data if kind != "text/plain")
    text = "".join(output.get("text") or data.get("text/plain", ""))
    return f"[{others}, not shown]\n{text}" if others else text
