"""Isolated conversations' checkouts. A binding's `checkout` says which, and its folders are the workspace."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from whalepod_protocol.checkouts import CheckoutState, Merge, MergeReport
from whalepod_protocol.history import Conversation
from whalepod_protocol.settings import Settings
from whalepod_protocol.workspace import Binding


class Updated(NamedTuple):
    report: MergeReport
    version: str
    """Names the checkout's content as the update left it."""


class CheckRun(NamedTuple):
    binding: Binding
    merge_id: str
    settings: Settings


class Checked(NamedTuple):
    passed: bool
    output: str


class Checkouts(Protocol):
    """From `update` on, the caller holds the checkout's write lock. A change is made whole or not at all,
    and once it is made, cancellation does not keep its report back.
    """

    async def state(self, binding: Binding) -> CheckoutState: ...

    async def commit_message(self, conversation: Conversation) -> str:
        """For what it has not merged yet, and without secrets."""

    async def update(self, binding: Binding, *, with_conflicts: bool) -> Updated:
        """Merge the workspace into the checkout. Without `with_conflicts`, a conflict changes nothing."""

    async def check(self, run: CheckRun, command: str, version: str, show: Callable[[str], None]) -> Checked:
        """Run it in the checkout, which is at that version before and after."""

    async def merge(
        self, binding: Binding, merge: Merge, checked: str, message: str | None
    ) -> MergeReport | None:
        """Under the workspace's write lock too. With a `message` it becomes a commit.

        Given a `checked` version, exactly that lands. None says that the workspace has moved.
        """

    async def undo(self, binding: Binding, merge_id: str | None, *, revert: bool) -> MergeReport | None:
        """As `merge`. Without an id, the last one that stands."""

    async def discard(self, binding: Binding) -> None: ...
