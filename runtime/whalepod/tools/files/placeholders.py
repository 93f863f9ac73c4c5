"""Comments that a model writes in place of text that it does not care to repeat."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from whalepod_actors.ports.tools import ToolError

from ...workspace.diffs import Block, Stretch, changed_blocks, stretches

_LONGEST_LINE = 200
_LINES_LOST_TO_DOTS = 3
"""People write `# ...` too, so it counts only where the text has shrunk by this much."""
# Elsewhere a line of three dots may be meant: in Python, YAML, Perl or prose, for instance.
_NO_BARE_DOTS = re.compile(
    r"\.(?:[ch](?:pp)?|cc|cs|s?css|dart|go|html|java|json|[cm]?[jt]sx?|kt|php|rb|rs|sh|sql|svelte|swift|toml"
    r"|vue|xml)$"
)

_DOTS = re.compile(r"\.{3,}|…+|⋯+|。{3,}")
_COMMENT = re.compile(r"(?<![^\s{(\[;,>])(?:#+|//+|/\*+|<!--|--|;+|%+|\(\*|\{-|<#|@\*|\"\"\"|''')")
_STUB = re.compile(r"(?:^|\.\.\.|\bpass|[{(\[:>])$")
_WORD = re.compile(r"\w+")

_REST = (
    r"(?:rest of|remainder of|remaining|existing|previous|original|other|unchanged|same"
    r"|resto del?|demás|otr[oa]s|mism[oa]s?)"
)
_PART = (
    r"(?:code|files?|functions?|methods?|class(?:es)?|implementations?|contents?|imports|tests|test cases"
    r"|lines|logic|config(?:uration)?|settings|styles|components?|modules?|scripts?|body|sections?|routes"
    r"|handlers|helpers|fields|properties|definitions|document|template|markup|entries|rules|dependencies"
    r"|código|archivo|fichero|funci(?:ón|ones)|métodos?|clases?|implementación|contenido|importaciones"
    r"|pruebas|líneas|lógica|configuración|estilos|componentes?|módulo|secciones|rutas|documento)"
)
_OLD = r"(?:existentes?|anterior(?:es)?|restantes?|original(?:es)?|previ[oa]s?)"
_KEPT = (
    r"(?:unchanged|unmodified|untouched|(?:the )?same(?: as (?:before|above|(?:the )?original))?|as before"
    r"|as is|as it (?:is|was)|as they (?:are|were)|no changes?|not changed|omitted|elided|truncated|not shown"
    r"|sin (?:cambios|cambiar|modificar|modificaciones)|igual(?:es)?(?: que antes)?|como antes|no cambian?"
    r"|omitid[oa]s?|intact[oa]s?)"
)
_ARTICLES = r"(?:(?:and|all|of|the|your|y|todo|todas|todos|el|la|los|las) )*"
_VERBS = (
    r"(?:(?:is|are|remains?|stays?|kept|left|exactly|goes|go"
    r"|se|mantienen?|permanecen?|sigue|siguen|quedan?|va) )*"
)
_ALL_ELSE = r"(?:rest|remainder|everything (?:else|below|above)|resto|lo demás)"
_OLD_PART = rf"(?:{_REST} (?:\w+ ){{0,3}}{_PART}|{_PART} {_OLD})"
_SUBJECT = rf"{_ARTICLES}(?:{_OLD_PART}|{_ALL_ELSE})"
_WHERE = r"(?: (?:here|below|above|aquí))?"
_ZH_REST = "(?:其余|其餘|其他|其它|剩余|剩餘|剩下|原有|现有|現有|已有|原来|之前|后续|以下|以上)"
_ZH_PART = "(?:代码|代碼|程式碼|内容|內容|部分|函数|函數|方法|实现|實現|逻辑|邏輯|配置|文件|样式|测试|导入)"
_ZH_KEPT = "(?:不变|不變|原样|原樣|省略|同上|同前|未修改|未改动|无改动|无变化|无需修改)"

# Each is matched against a whole comment's words, since a real comment goes on to say something more.
# They are compiled on first use, which takes too long for start-up.
_PLACEHOLDER = "|".join(
    [
        rf"{_ARTICLES}(?:rest of|remainder of|resto del?) (?:\w+ ){{0,2}}{_PART}{_WHERE}",
        rf"{_ARTICLES}(?:(?:existing|previous|original|remaining) code|código {_OLD})",
        rf"{_SUBJECT}{_WHERE} {_VERBS}(?:{_KEPT}{_WHERE}|here|follows?|continues?|remains?|aquí)",
        rf"(?:\w+ ){{0,2}}{_PART}{_WHERE} {_VERBS}{_KEPT}",
        rf"(?:keep|leave|mantener|mantén|conservar) {_ARTICLES}{_OLD_PART}(?: {_KEPT})?{_WHERE}",
        rf"(?:unchanged|same as before|sin cambios|igual que antes){_WHERE}",
        rf"no changes (?:below|above|to {_SUBJECT})",
        rf"(?:\w+ ){{0,6}}(?:{_KEPT} for brevity|(?:por|para mayor) brevedad)",
        rf"{_ZH_REST}(?:\w{{0,8}}{_ZH_PART})? ?(?:都|均)?(?:保持)?{_ZH_KEPT}",
        rf"{_ZH_REST}的?(?:代码|代碼|程式碼)|(?:{_ZH_PART})?保持(?:不变|不變|原样|原樣)",
        rf"(?:此处|此處|这里)?(?:省略|保留){_ZH_REST}\w{{0,6}}{_ZH_PART}|(?:此处|此處)省略[\w ]{{0,12}}",
    ]
)
_BESIDE_DOTS = "|".join(
    [
        rf"{_SUBJECT}(?: \w+){{0,3}}",
        rf"{_ARTICLES}(?:rest of|remaining|existing|other|resto del?|demás)(?: \w+){{1,3}}",
        rf"(?:\w+ ){{0,6}}{_KEPT}{_WHERE}",
        rf"(?:\d+ )?(?:more|más) {_PART}|snip|etc|and so on",
        rf"{_ZH_REST}\w{{0,8}}{_ZH_PART}|[\w ]{{0,12}}{_ZH_KEPT}|省略[\w ]{{0,12}}",
    ]
)


def refuse_placeholders(shown: str, sections: Callable[[], Iterable[tuple[str, str]]]) -> None:
    """Raise `ToolError` if a line that the new text adds stands for old lines that it drops."""
    bare_dots = _NO_BARE_DOTS.search(shown.lower()) is not None
    kept: set[str] = set()
    for stretch in stretches(sections()):
        added = (line for block in stretch.blocks for line in stretch.new[block.new_start : block.new_end])
        if any(_kind(line.strip(), bare_dots) for line in added):
            kept = kept or {line.strip() for _, new in sections() for line in new.split("\n")}
            _refuse_in(stretch, kept, shown, bare_dots)


def _refuse_in(stretch: Stretch, kept: set[str], shown: str, bare_dots: bool) -> None:
    old_lines, new_lines = ([line.strip() for line in lines] for lines in (stretch.old, stretch.new))
    for start, end, new_start, new_end in _rewritten(old_lines, new_lines):
        removed, added = old_lines[start:end], new_lines[new_start:new_end]
        lost = sum(line not in kept and _has_words(line) and not _kind(line, bare_dots) for line in removed)
        if not lost:
            continue
        has_shrunk = lost - sum(map(_has_words, added)) >= _LINES_LOST_TO_DOTS
        was_there = set(removed)
        for line in added:
            kind = None if line in was_there else _kind(line, bare_dots)
            if kind == "words" or (kind == "dots" and has_shrunk):
                raise ToolError(
                    f"Nothing was written: `{line}` is a placeholder. It would be saved as it is, and "
                    f"{lost} line(s) of {shown} from line {stretch.line + start + 1} on would be lost. "
                    "Write out all that is to stay, or use edit_file on just the lines that change. "
                    "If you do mean to remove them, leave that line out."
                )


def _rewritten(old: Sequence[str], new: Sequence[str]) -> Iterator[Block]:
    """The changed blocks, joined where no more than one line of words, which may be chance, parts them."""
    joined = None
    for block in changed_blocks(old, new):
        if joined and sum(map(_has_words, old[joined.end : block.start])) <= 1:
            joined = joined._replace(end=block.end, new_end=block.new_end)
            continue
        if joined:
            yield joined
        joined = block
    if joined:
        yield joined


def _has_words(line: str) -> bool:
    return _WORD.search(line) is not None


def _kind(line: str, bare_dots: bool) -> Literal["words", "dots"] | None:
    """Whether the line says that something is left out, or only hints at it with an ellipsis."""
    if len(line) > _LONGEST_LINE:
        return None
    if comment := _COMMENT.search(line):
        code, remark = line[: comment.start()].rstrip(), line[comment.end() :]
    elif line.startswith(("...", "…", "[", "(", "（", "<", "* ", "' ", "REM ")) and not _is_code(line):
        code, remark = "", line.removeprefix("REM ")
    else:
        return None
    has_dots = _DOTS.search(remark) is not None
    if not _STUB.search(code) and (not has_dots or code.count('"') % 2 or code.count("'") % 2):
        return None
    if not (words := " ".join(_WORD.findall(remark.lower()))):
        return "dots" if has_dots and (comment or bare_dots) else None
    says_so = re.fullmatch(_PLACEHOLDER, words) or (has_dots and re.fullmatch(_BESIDE_DOTS, words))
    return "words" if says_so else None


def _is_code(line: str) -> bool:
    """A spread such as `...rest`, a list, a tag or a section's name, and so no remark in brackets."""
    is_one_name = line.isascii() and len(_WORD.findall(line)) == 1 and " " not in line.removeprefix("* ")
    return is_one_name or re.search(r"[,:;=\"`]|</|\w[.(\[]\w", line) is not None
