"""How a tool call looks in the editor: its kind, title, locations and diffs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from whalepod.ports import Roots
from whalepod_protocol.diffs import CUT_NOTE, LineDiff, unified
from whalepod_protocol.looks import ToolKind
from whalepod_protocol.text import clip, dollars, fenced
from whalepod_protocol.timeline import ACCESS_NAMES, Access, Question, ToolCall
from whalepod_protocol.todos import todos_of
from whalepod_protocol.usage import Usage
from whalepod_protocol.workspace import FileChange

from ..words import arguments_of
from .rpc import Json

MAX_SHOWN_LENGTH = 16_000
MAX_SHOWN_CHANGES = 50

# For each of our kinds, the protocol's and the title's verb. With no verb, the tool's name serves.
_KINDS: dict[ToolKind | None, tuple[str, str | None]] = {
    "read": ("read", "Read"),
    "list": ("read", "List"),
    "find": ("search", "Find"),
    "search": ("search", "Search for"),
    "create": ("edit", "Create"),
    "edit": ("edit", "Edit"),
    "move": ("move", "Move"),
    "delete": ("delete", "Delete"),
    "execute": ("execute", ""),
    "job": ("execute", None),
    "web_search": ("fetch", "Search the web for"),
    "fetch": ("fetch", "Read"),
    "consult": ("read", None),
    "todo": ("think", "Update the checklist"),
    "delegate": ("think", ""),
}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def content(markdown: str) -> list[Json]:
    return [{"type": "content", "content": text_block(markdown)}] if markdown else []


class Card:
    """Each method gives the fields of one update."""

    def __init__(self, card_id: str, call: ToolCall, roots: Roots) -> None:
        self.id, self._roots = card_id, roots
        self._arguments = arguments_of(call)
        self._kind, verb = _KINDS.get(call.kind, ("other", call.tool_name))
        if verb is None:
            verb = call.tool_name.replace("_", " ").capitalize()
        self.todos = todos_of(call)
        subject = "" if call.kind == "todo" else self._arguments.get(call.subject, "")
        self._title = f"{verb} {subject}".strip() or call.tool_name
        self._path = self._absolute(self._arguments.get("path")) if call.kind else None
        self._terminal: list[Json] = []
        self._output = ""
        self._cost = 0.0

    def number(self, number: int) -> None:
        """For a subagent's, so that `/stop` can name it."""
        self._title = f"Subagent {number}: {self._title}"

    def opened(self) -> Json:
        line = self._arguments.get("offset")
        place = {"line": line} if type(line) is int and 0 < line < 2**32 else {}
        return {
            "toolCallId": self.id,
            "title": self._title,
            "kind": self._kind,
            "status": "pending",
            "rawInput": self._arguments,
            "locations": [{"path": self._path, **place}] if self._path else [],
        }

    def asking(self, question: Question) -> Json:
        """Nothing is cut here: the user answers for all of it."""
        preview = question.preview
        remarks = [preview.cwd and f"In {preview.cwd}", preview.note, question.reason]
        if question.risk:
            remarks.append(f"The reviewer rates the risk as {question.risk}.")
        shown = [*content(fenced(preview.command)), *_diffs(self._path, preview.lines)]
        shown += content(fenced("\n".join(filter(None, remarks)), "text"))
        title = self._title if self._kind == "execute" else preview.title
        return self.opened() | {"title": title, "content": shown}

    def started(self, access: Access | None) -> Json:
        title = {"title": f"{self._title} ({ACCESS_NAMES[access]})"} if access else {}
        return {"toolCallId": self.id, "status": "in_progress", **title}

    def spent(self, usage: Usage) -> Json | None:
        self._cost += usage.cost_usd
        title = f"{self._title} ({dollars(self._cost)})"
        return {"toolCallId": self.id, "title": title} if self._cost else None

    def nested(self, fields: Json) -> Json:
        """An update of a call that its subagent made. The protocol has no nesting, so the title shows it."""
        name = self._arguments.get("description", "")
        title = {"title": f"{name} \u203a {fields['title']}"} if "title" in fields else {}
        return fields | title | {"_meta": {"parentToolCallId": self.id}}

    def awaits_terminal_for(self, line: str) -> bool:
        return self._kind == "execute" and not self._terminal and self._arguments.get("command") == line

    def in_terminal(self, terminal_id: str) -> Json:
        self._terminal = [{"type": "terminal", "terminalId": terminal_id}]
        return {"toolCallId": self.id, "content": self._terminal}

    def writing(self, output: str) -> Json | None:
        self._output = (self._output + output)[-MAX_SHOWN_LENGTH:]
        return None if self._terminal else {"toolCallId": self.id, "content": content(fenced(self._output))}

    def ended(self, succeeded: bool, result: str, changes: Sequence[FileChange] = ()) -> Json:
        shown = changes[:MAX_SHOWN_CHANGES]
        places = [(path, change) for change in shown if (path := self._absolute(change.path))]
        diffs = [diff for path, change in places for diff in _diffs(path, change.lines)]
        fields: Json = {"toolCallId": self.id, "status": "completed" if succeeded else "failed"}
        if places:
            fields["locations"] = [{"path": path, **_first_line(change.lines)} for path, change in places]
        if self._terminal and not succeeded:
            result = result.partition("\n")[0]
        said = [] if self._terminal and succeeded else content(fenced(clip(result, MAX_SHOWN_LENGTH)))
        return fields | {"content": diffs or self._terminal + said}

    def _absolute(self, path: object) -> str | None:
        """By its spelling alone. The tool decides whether it may be touched."""
        if not isinstance(path, str) or Path(path).anchor or ".." in (parts := Path(path).parts):
            return None
        folders = self._roots.folders
        if len(folders) == 1:
            return str(next(iter(folders.values())).joinpath(*parts))
        return str(folders[parts[0]].joinpath(*parts[1:])) if parts and parts[0] in folders else None


def _diffs(path: str | None, diff: LineDiff | None) -> Iterator[Json]:
    """The protocol wants the text before and after: each hunk gives one pair."""
    if path is None or diff is None:
        yield from content(fenced(unified(diff), "diff"))
        return
    for hunk in diff.hunks:
        before = hunk.before if diff.old_path else None
        yield {"type": "diff", "path": path, "oldText": before, "newText": hunk.after}
    if diff.cut:
        yield from content(f"{CUT_NOTE}. In all: +{diff.added} -{diff.removed} lines.")


def _first_line(diff: LineDiff | None) -> Json:
    return {"line": diff.hunks[0].new_start} if diff and diff.hunks else {}
