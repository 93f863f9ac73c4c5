"""Reading a command line with tree-sitter's grammar of Bash.

That grammar and Bash disagree in corners. So what a line may name is gathered generously, and a line counts
as plain only if it keeps to forms on which they agree.
"""

import codecs
import re
from itertools import pairwise

import tree_sitter_bash
from attrs import Factory, define
from tree_sitter import Language, Node, Parser

from whalepod_actors.ports.tools import ToolError

from ..system.shell import is_powershell
from .programs import detacher, inline_script, runs_its_input

_BASH = Language(tree_sitter_bash.language())
_MAX_DEPTH = 50

_SUBSTITUTIONS = {"command_substitution", "process_substitution", "expansion", "arithmetic_expansion"}
_WORDS = {"word", "number", "string", "raw_string", "ansi_c_string", "concatenation"}
_STATEMENTS = {"program", "list", "pipeline", "subshell", "command_substitution"}
_PLAIN = {
    *_STATEMENTS,
    *_WORDS - {"ansi_c_string"},
    *("command", "command_name", "negated_command", "redirected_statement", "comment", "string_content"),
    *("file_redirect", "file_descriptor", "simple_expansion", "expansion"),
    *("variable_name", "special_variable_name", "$", "?", "${", "}", "$(", "(", ")", '"', "!"),
    *("&&", "||", "|", "|&", ";", "<", ">", ">>", "&>", ">&"),
}
_PLAIN_TEXT = {
    "word": re.compile(r"(?:[^\s\\`$'\"{}();&|<>]|\\[^\n])+"),
    "string_content": re.compile(r"(?:[^\\`$]|\\[^\n])*\$?"),
    "simple_expansion": re.compile(r"\$(?:\w+|\?)"),
    "expansion": re.compile(r"\$\{\w+\}"),
    "file_redirect": re.compile(r"\d?>&[12]|(?:\d?>>?|&>) *(?:/dev/null)|< *(?:/dev/null|(?!/dev/)[\w./-]+)"),
}
_BLANKS = re.compile(rb"(?:[ \t]|(?<=[ \t])\\\n)*")
_BLANK_LINES = re.compile(rb"(?:[ \t\n]|(?<=[ \t])\\\n)*")


@define
class Line:
    commands: list[list[str]] = Factory(list)
    """In order, with those inside `$(...)`, `eval` and `bash -c`. Words are without their quotes, and a
    substitution reads `$_`."""
    words: list[str] = Factory(list)
    """All that may name a file: also in redirections, assignments, loops, and text that cannot be parsed."""
    parsed: bool = True
    plain: bool = True
    """It does nothing but run `commands`: it sets no variable, and redirects into no file."""
    launcher: str | None = None
    """What makes it a launcher of something that would outlive it, if anything does."""


def parse(text: str) -> Line:
    reader = _Reader()
    reader.read(text, 0)
    line = reader.line
    if reader.ends_in_background:
        line.launcher = line.launcher or "a final `&`"
    # PowerShell reads the same text otherwise. Its words still tell which files it may name.
    line.parsed &= not is_powershell()
    line.plain &= line.parsed and bool(line.commands) and not re.search(r"[^\S \t\n]|[\0-\x08\ufeff]", text)
    return line


class _Reader:
    def __init__(self) -> None:
        self.line = Line()
        self.ends_in_background = False

    def read(self, text: str, depth: int) -> None:
        line, source, first = self.line, text.encode(), len(self.line.commands)
        root = Parser(_BASH).parse(source).root_node
        statements = root.children or [root]
        line.plain &= not (source[: statements[0].start_byte] + source[statements[-1].end_byte :]).strip()
        # Not by recursion: each `&&` makes the tree one deeper.
        waiting = [(root, "", depth)]
        while waiting:
            node, parent, depth = waiting.pop()
            if depth > _MAX_DEPTH:
                raise ToolError(f"The command nests shells more than {_MAX_DEPTH} deep.")
            self._visit(node, parent, depth)
            line.plain = line.plain and _is_plain(node, source)
            depth += node.type in _SUBSTITUTIONS or node.type == "subshell"
            waiting += ((child, node.type, depth) for child in reversed(node.children))
        line.parsed &= not root.has_error
        if root.has_error and re.search(r"[^&\\]&\Z", text.rstrip()):
            self.ends_in_background = True
        if root.has_error or _may_hide_words(text) or any(map(runs_its_input, line.commands[first:])):
            line.words += _bare_words(text)

    def _visit(self, node: Node, parent: str, depth: int) -> None:
        line = self.line
        if node.is_error:
            line.parsed = False
        elif node.type == "&" and parent != "binary_expression":
            self.ends_in_background = True
        elif node.type == "command":
            parts = (*node.children_by_field_name("name"), *node.children_by_field_name("argument"))
            words = [_unquoted(part) for part in parts]
            line.commands.append(words)
            self.ends_in_background = False
            # After an error, what looks like a command may be mere text.
            if line.parsed and (program := detacher(words)):
                line.launcher = line.launcher or f"`{program}`"
            if script := inline_script(words):
                self.read(script, depth + 1)
        elif node.type in _WORDS and parent != "concatenation":
            line.words.append(_unquoted(node))
        elif node.type == "command_substitution" and _text(node).startswith("`"):
            line.words += _bare_words(_text(node))  # The grammar does not look into nested backticks.


def _may_hide_words(text: str) -> bool:
    """The grammar splits a word at a continuation, where Bash joins it. And it overlooks some substitutions
    in `${...}` and in a heredoc that expands."""
    if re.search(r"\S\\\n\S", text):
        return True
    return bool(re.search(r"\$\{\w*+[^}]|<<-?\s*\w", text) and re.search(r"\$\(|`", text))


def _bare_words(text: str) -> list[str]:
    """For text whose structure is unknown. A lone `*` is left out: in a script it is seldom a wildcard."""
    unquoted = re.sub(r"""\\\n|['"\\]""", "", text)
    return [word for word in re.findall(r"[^\s;&|()<>`{},]+", unquoted) if word.strip("*?")]


def _unquoted(node: Node) -> str:
    text = _text(node)
    match node.type:
        case "command_name" | "concatenation" | "translated_string":
            return "".join(map(_unquoted, node.children))
        case "string":
            pieces, source, position = [], node.text or b"", 1
            for child in node.named_children:
                if child.type in _SUBSTITUTIONS:
                    pieces += [
                        source[position : child.start_byte - node.start_byte].decode(),
                        _unquoted(child),
                    ]
                    position = child.end_byte - node.start_byte
            pieces.append(source[position:].removesuffix(b'"').decode())
            return re.sub(r'\\([\\"$`])|\\\n', r"\1", "".join(pieces))
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return re.sub(r"\\(x[0-7][\da-fA-F]|[01]?[0-7]{2}|[nt'\\])", _escaped, text[2:-1])
        case kind if kind in _SUBSTITUTIONS:
            return text if _PLAIN_TEXT["expansion"].fullmatch(text) else "$_"
    return re.sub(r"\\(.)", r"\1", text)


def _escaped(match: re.Match[str]) -> str:
    return codecs.decode(match[0], "unicode_escape")


def _is_plain(node: Node, source: bytes) -> bool:
    pattern, children = _PLAIN_TEXT.get(node.type), node.children
    if node.type not in _PLAIN or (pattern and not pattern.fullmatch(_text(node))):
        return False
    if node.type == "comment":
        return not source[node.start_byte - 1 : node.start_byte].strip()
    if node.type == "redirected_statement" and not node.child_by_field_name("body"):
        return False
    # The grammar skips some characters as blanks that mean something to Bash.
    blanks = _BLANK_LINES if node.type in _STATEMENTS or node.type == "string" else _BLANKS
    for left, right in pairwise(children):
        gap = source[left.end_byte : right.start_byte]
        if not blanks.fullmatch(gap) or (not gap and node.type == "command"):
            return False
    return True


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
