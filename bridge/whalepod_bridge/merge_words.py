"""How a merge ended, in words."""

from whalepod_protocol.checkouts import MergeReport

from .text import counted

_FAILURES = {
    "conflict": "Nothing changed, because of conflicts.",
    "check_failed": "Nothing was merged: the check did not pass.",
    "commit_failed": "Nothing changed: the commit could not be made.",
    "needs_revert": "Nothing changed.",
}
_MAX_NAMED = 50


def has_failed(report: MergeReport) -> bool:
    return report.status in _FAILURES


def model_can_resolve(report: MergeReport) -> bool:
    """Of a merge. An update is no help against unsaved text or an ignored file in the way."""
    return report.status == "conflict" and report.obstacle in (None, "markers")


def lines_about(report: MergeReport) -> list[str]:
    """A headline, the files and the note. The output of a check or a commit is not among them."""
    names = [f"{path} (conflict)" for path in report.conflicts if report.status != "commit_failed"]
    names += [path for path in report.paths if path not in report.conflicts]
    if len(names) > _MAX_NAMED:
        names[_MAX_NAMED:] = [f"and {len(names) - _MAX_NAMED:,} more"]
    return [_headline(report), *(f"  {each}" for each in names), *report.note.splitlines()]


def _headline(report: MergeReport) -> str:
    files = counted(len(report.paths), "file")
    commit = f" as commit {report.commit[:7]}" if report.commit else ""
    match report.status:
        case "merged":
            return f"Merged {files}{commit}." if report.paths else "There is nothing to merge."
        case "updated":
            return f"Updated {files} from the workspace." if report.paths else "The checkout is up to date."
        case "undone":
            return f"Undid the merge of {files}{commit}."
        case failure:
            return _FAILURES[failure]
