"""The net changes of some turns, for review. It blocks.

The lines come from what the turns recorded. The disk is asked only what an undo has left of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from attrs import evolve

from whalepod_protocol.codec import encode
from whalepod_protocol.diffs import LineDiff
from whalepod_protocol.review import HunkState, NetChange
from whalepod_protocol.workspace import ChangeKind, FileChange, kind_of_change

from ..workspace.diffs import MAX_DIFF_CHARACTERS
from ..workspace.roots import Roots
from ..workspace.secrets import is_secret
from .journal import Journal
from .net import NetFile, net_files
from .report import names_in
from .rewind import same
from .shown import diff_of

MAX_LISTED_CHARACTERS = 2_000_000
"""For the diffs of all files. Those past it are cut at their start, and can be asked for by path."""


def net_changes(
    recorded: Iterable[tuple[FileChange, bool]], journals: Sequence[Journal], roots: Roots, *, diffs: bool
) -> list[NetChange]:
    """`recorded` has each change in order, and whether the conversation knows its turn as undone."""
    by_name: dict[str, list[tuple[FileChange, bool]]] = defaultdict(list)
    for change, undone in recorded:
        by_name[change.path].append((change, undone))
    names = {path: name for path, name in names_in(journals, roots).items() if name in by_name}
    files = {file.name: file for file in net_files(journals, names)}
    listed, room = [], MAX_LISTED_CHARACTERS
    for name, changes in sorted(by_name.items()):
        limit = min(room, MAX_DIFF_CHARACTERS) if diffs else None
        net: NetChange | None = _edit_by_edit(changes, limit)
        if net and (file := files.get(name)):
            # Without its undo data, what the conversation has of the file is still true.
            with suppress(OSError):
                net = _net(file, net, [change for change, _ in changes], journals, limit)
        if net:
            listed.append(net)
            room -= len(encode(net.lines))
    return listed


def _net(
    file: NetFile,
    edits: NetChange,
    recorded: list[FileChange],
    journals: Sequence[Journal],
    limit: int | None,
) -> NetChange | None:
    steps = [step for each in journals if file.path in each.steps for step in each.own_steps(file.path)]
    if len(steps) < len(recorded):
        return evolve(edits, state=file.state)
    if same(file.before, file.after):
        return None
    net = evolve(edits, kind=kind_of_change(file.before, file.after), state=file.state)
    rewrites = sum((s.before and s.before.digest) != (s.after and s.after.digest) for s in steps)
    # Where an edit's own diff was withheld, as a secret's is, the net one must not give it away.
    if limit is None or is_secret(file.path) or rewrites > sum(bool(change.lines) for change in recorded):
        return net
    if not (lines := diff_of(file.name, file.before, file.after, limit)):
        return net
    hunks = tuple(HunkState(*each) for each in file.hunk_states.items())[: len(lines.hunks)]
    return evolve(net, lines=lines, hunks=hunks, basis="mixed" if file.is_mixed else "net")


def _edit_by_edit(recorded: list[tuple[FileChange, bool]], limit: int | None) -> NetChange:
    standing = [change for change, undone in recorded if not undone]
    changes = standing or [change for change, _ in recorded]
    first, last = changes[0], changes[-1]
    kind: ChangeKind = (
        "deleted" if last.kind == "deleted" else "created" if first.kind == "created" else "modified"
    )
    diffs = [change.lines for change in changes if change.lines]
    return NetChange(
        first.path,
        kind,
        "applied" if standing else "reverted",
        _joined(diffs, limit) if diffs and limit is not None else None,
        basis="edits" if len(diffs) > 1 else "net",
        by_command=any(change.by_command for change in changes),
    )


def _joined(diffs: list[LineDiff], limit: int) -> LineDiff:
    fitting = []
    for diff in diffs:
        if limit > 0:
            fitting.append(diff)
            limit -= sum(map(len, diff.texts))
    return evolve(
        diffs[-1],
        hunks=tuple(hunk for diff in fitting for hunk in diff.hunks),
        added=sum(diff.added for diff in diffs),
        removed=sum(diff.removed for diff in diffs),
        old_path=diffs[0].old_path,
        cut=len(fitting) < len(diffs) or any(diff.cut for diff in diffs),
    )
