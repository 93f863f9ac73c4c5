"""What a turn or a conversation has changed, as it is reviewed."""

from typing import Literal

from .classes import frozen
from .diffs import LineDiff, WithDiff
from .workspace import ChangeKind

ChangeState = Literal["applied", "partly", "reverted", "superseded"]
"""`superseded`: a later change has touched its lines, so it is in the file in neither form."""


@frozen
class HunkState:
    id: str
    state: ChangeState


@frozen
class NetChange(WithDiff):
    """All that happened to one file. `hunks` names those of `lines`, if they can be undone one by one.

    With the `basis` `mixed`, `lines` has what others changed in between too. With `edits`, it has the hunks
    of one edit after another.
    """

    path: str
    kind: ChangeKind
    state: ChangeState = "applied"
    lines: LineDiff | None = None
    hunks: tuple[HunkState, ...] = ()
    basis: Literal["net", "mixed", "edits"] = "net"
    by_command: bool = False
