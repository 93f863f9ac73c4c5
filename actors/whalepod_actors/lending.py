"""All that a generation may do with its slot: lend it to those that it waits for."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from whalepod_protocol.classes import define

from .messages import SlotGranted


class SlotHolder(Protocol):
    name: str

    @property
    def state(self) -> str: ...

    def tell(self, message: SlotGranted) -> None: ...


@define(eq=False)
class Loan:
    lender: SlotHolder
    borrower: SlotHolder
    is_due: bool = False
    """It ends as the borrower gives back the slot that it has."""


class Slot(Protocol):
    def shared(self) -> AbstractAsyncContextManager["Slot"]:
        """Wait for a subagent's slot: this one, or another that the turn's place in line gets."""

    def lend_to(self, borrower: SlotHolder) -> Loan: ...

    async def take_back(self, loans: Collection[Loan]) -> None:
        """If a borrower still runs, this waits until it has ended or there is room for both."""
