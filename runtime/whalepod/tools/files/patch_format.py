"""Reading one file's unified diff, as Git writes it or as a model does. Line counts are only a hint."""

import re

from whalepod_actors.ports.tools import ToolError

_RANGES = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_WRAPPING = ("", "```", "*** End Patch", "*** End of File")
_UNSUPPORTED = {
    "renames a file: use move_file": ("rename from ", "*** Move to:"),
    "is binary": ("Binary files ", "GIT binary patch"),
    "makes a link: use a command": ("new file mode 120000",),
}


class Hunk:
    def __init__(self, header: str) -> None:
        self.lines: list[tuple[str, str]] = []
        """A mark (space, `-` or `+`) and a line without its `\\n`."""
        self.index: int | None = None
        """Where the header says that its old lines start, from 0."""
        self.promised = 0
        """How many more lines, old and new together, the header says that there are."""
        self.old_unended = self.new_unended = False
        if ranges := _RANGES.match(header):
            old, new = int(ranges[2] or 1), int(ranges[3] or 1)
            self.index = max(int(ranges[1]) - bool(old), 0)
            self.promised = old + new

    @property
    def quote(self) -> str:
        """The lines that it expects in the file."""
        return "\n".join(text for mark, text in self.lines if mark != "+")

    def add(self, line: str) -> None:
        if line.startswith("\\"):
            mark = self.lines[-1][0] if self.lines else ""
            self.old_unended |= mark in ("-", " ")
            self.new_unended |= mark in ("+", " ")
        else:
            # Editors and models strip the lone space of an empty context line.
            mark, text = (" ", line) if line in ("", "\r") else (line[0], line[1:])
            self.lines.append((mark, text))
            self.promised -= 2 if mark == " " else 1


class Patch:
    def __init__(self, diff: str) -> None:
        """Raises `ToolError` if it is not one file's diff."""
        self.hunks: list[Hunk] = []
        self.creates = self.deletes = self.executable = self.changes_mode = False
        self._files = 0
        lines = _lines_of(diff)
        for number, line in enumerate(lines):
            if line.startswith("@@"):
                self.hunks.append(Hunk(line))
            elif not self.hunks:
                self._read_header(line)
            elif _starts_a_file(lines[number : number + 3], self.hunks[-1]):
                raise _several_files()
            elif line[:1] in " +-\\" or line == "\r":
                self.hunks[-1].add(line)
            else:
                raise ToolError(
                    f"Line {number + 1} of the diff starts with none of ' ', '-' and '+': {line[:80]!r}"
                )
        changes = any(mark != " " for hunk in self.hunks for mark, _ in hunk.lines)
        if not changes and (self.hunks or not (self.creates or self.deletes)):
            raise ToolError(
                "The diff changes no lines. A hunk is `@@`, then lines that start with ' ', '-' or '+'."
            )
        self.verbatim = any(text.endswith("\r") for hunk in self.hunks for _, text in hunk.lines)
        """Whether it spells out its line endings, as Git's diff of a file with CRLF does."""

    def _read_header(self, line: str) -> None:
        for problem, starts in _UNSUPPORTED.items():
            if line.startswith(starts):
                raise ToolError(f"This diff {problem}.")
        self._files += line.startswith("diff --git ")
        if self._files > 1:
            raise _several_files()
        self.creates |= line.startswith(("--- /dev/null", "new file mode "))
        self.deletes |= line.startswith(("+++ /dev/null", "deleted file mode "))
        self.executable |= line == "new file mode 100755"
        self.changes_mode |= line.startswith("new mode ")


def _lines_of(diff: str) -> list[str]:
    diff = diff.removeprefix("\ufeff")
    # Git ends no `@@` line with CRLF, so the whole diff was converted and its endings say nothing.
    if re.search(r"^@@.*\r$", diff, re.MULTILINE):
        diff = diff.replace("\r\n", "\n")
    lines = diff.split("\n")
    while lines and lines[-1] in _WRAPPING:
        lines.pop()
    return lines


def _starts_a_file(ahead: list[str], hunk: Hunk) -> bool:
    if ahead[0].startswith(("diff --git ", "*** Update File:", "*** Add File:", "*** Delete File:")):
        return True
    # These could also be a removed `-- x` and an added `++ y`, if the hunk still owes two lines.
    headers = len(ahead) == 3 and all(map(str.startswith, ahead, ("--- ", "+++ ", "@@")))
    return headers and hunk.promised != 2


def _several_files() -> ToolError:
    return ToolError("The diff covers several files. Call apply_patch once for each.")
