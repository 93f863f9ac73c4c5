"""An isolated conversation's checkout, and how its work gets into the workspace."""

from typing import Literal

from .classes import frozen
from .workspace import FileChange

MergeStatus = Literal[
    "merged", "conflict", "check_failed", "commit_failed", "updated", "undone", "needs_revert"
]
"""Only `merged`, `updated` and `undone` have changed anything. `needs_revert`: the commit is pushed, or is
not the branch's tip, so only another commit can take it back."""
MergePhase = Literal["waiting_turn", "queued", "checking", "waiting_lock", "landing", "done"]
Obstacle = Literal["in_the_way", "unsaved", "markers", "changed_since"]
"""Why there is a `conflict`, if not because both sides changed the same lines."""


@frozen
class Unmerged:
    """How much a merge would bring: files, and lines."""

    files: int = 0
    added: int = 0
    removed: int = 0


@frozen
class Merge:
    id: str
    at: int
    files: int
    commit: str = ""
    undone: bool = False


@frozen
class CheckoutState:
    """As of the end of the last turn, merge or update."""

    unmerged: Unmerged = Unmerged()
    conflicts: tuple[str, ...] = ()
    """Files that still have the conflict markers of an update."""
    merges: tuple[Merge, ...] = ()
    """Oldest first."""

    @property
    def is_ready(self) -> bool:
        return self.unmerged.files > 0 and not self.conflicts


@frozen
class MergeReport:
    """How a merge ended, or the undoing of one, or an update of the checkout."""

    status: MergeStatus
    paths: list[str]
    """What changed."""
    conflicts: list[str]
    merge_id: str = ""
    commit: str = ""
    output: str = ""
    """Of the check, or of a commit that failed."""
    note: str = ""
    """In English. It also says what the fields below do."""
    obstacle: Obstacle | None = None
    left_behind: tuple[str, ...] = ()
    """Ignored folders and files that changed, and never merge."""
    needs_install: bool = False
    """Whether the dependencies may have changed."""


@frozen
class CheckoutView:
    """A checkout as it is now."""

    folders: list[str]
    """The real path of each of the workspace's folders in it. Empty until it has been made."""
    changes: list[FileChange]
    """All that is not merged yet."""
    message: str
    """What a commit of them would be called."""
    missing: list[str]
    """What was left out of its copy of the workspace, such as ignored folders. The sandbox lends those."""
    conflicts: tuple[str, ...] = ()
    """Files that still have the conflict markers of an update."""


@frozen
class CheckoutOnDisk:
    conversation_id: str
    path: str
    repository: str
    bytes: int
