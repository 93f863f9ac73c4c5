"""A diff, with its line numbers, and the part of a line that has changed marked."""

from collections.abc import Iterator
from os.path import commonprefix

from whalepod_protocol.diffs import DiffHunk, LineDiff, LineRun

from .painting import line, styled

_LOOKS = {"same": (" ", "dim"), "removed": ("-", "red"), "added": ("+", "green")}


def diff_lines(diff: LineDiff) -> Iterator[str]:
    for index, hunk in enumerate(diff.hunks):
        if index:
            yield line(styled("      ⋮", "dim"))
        yield from _hunk_lines(hunk)
    if diff.cut:
        yield line(styled(f"      … cut short: {counts(diff)} in all", "yellow"))


def counts(diff: LineDiff | None) -> str:
    return f"+{diff.added} -{diff.removed}" if diff else ""


def _hunk_lines(hunk: DiffHunk) -> Iterator[str]:
    old, new = hunk.old_start, hunk.new_start
    for index, run in enumerate(hunk.runs):
        sign, style = _LOOKS[run.kind]
        counterparts = _counterparts(hunk.runs, index)
        for at, raw in enumerate(run.lines):
            text = styled(raw.removesuffix("\n").removesuffix("\r"), style)
            if counterparts:
                other = styled(counterparts[at].rstrip("\r\n")).plain
                head = _shared_start(text.plain, other)
                tail = _shared_start(text.plain[head:][::-1], other[head:][::-1])
                if text.plain[:head].strip() or tail:
                    text.stylize("reverse", head, len(text) - tail)
            number = old if run.kind == "removed" else new
            yield line(styled(f"{number:>7} ", "dim"), styled(f"{sign} ", style), text)
            old, new = old + (run.kind != "added"), new + (run.kind != "removed")


def _shared_start(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 (these are no paths)


def _counterparts(runs: tuple[LineRun, ...], index: int) -> list[str]:
    """The lines that this run's replace or are replaced by, if they go one for one."""
    run = runs[index]
    start = index + 1 if run.kind == "removed" else index - 1
    others = [each.lines for each in runs[max(0, start) : start + 1] if "same" not in (each.kind, run.kind)]
    return others[0] if others and len(others[0]) == len(run.lines) else []
