"""The right to run a turn: never more at once than the cap, and the oldest prompt first.

A holder that waits for others, as a turn does for its subagents, lends them its slot. One of them at a time
runs on it, and the rest stand in line for more.
"""

import heapq
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

import trio

from whalepod_protocol.events import WaitingForSlot

from .lending import Loan, SlotHolder
from .messages import SlotGranted

ANNOUNCE_SECONDS = 0.5


class _Place(NamedTuple):
    since: int
    arrival: int
    holder: SlotHolder


class Slots:
    """The line changes as it is called, so a grant never answers a wish that is out of date."""

    def __init__(self, cap: int, publish: Callable[[WaitingForSlot], None]) -> None:
        self._cap, self._publish = cap, publish
        self._running: set[SlotHolder] = set()
        self._waiting: dict[SlotHolder, _Place] = {}
        self._places: list[_Place] = []
        """A heap. It also holds places that have been left, until they come to the top."""
        self._arrivals = count()
        self._loans: list[Loan] = []
        self._lenders = trio.lowlevel.ParkingLot()
        self._awaiting_user = 0
        self._stirred: set[SlotHolder] = set()
        self._admitter = trio.lowlevel.ParkingLot()
        self._recount_due = trio.Event()

    def __str__(self) -> str:
        return f"{self._in_use(self._loans)}/{self._cap} slots, {len(self._waiting)} waiting"

    def __contains__(self, holder: SlotHolder) -> bool:
        return holder in self._running or holder in self._waiting

    def line_up(self, holder: SlotHolder, since: int | None, *, releases: bool = False) -> None:
        """Take the place of a prompt that was queued at that time, or with None leave the line.

        A slot is kept until its holder `releases` it. One call does both, so that no younger prompt gets it.
        """
        if releases:
            self._running.discard(holder)
            self._end(loan for loan in self._loans if loan.is_due and loan.borrower is holder)
            if self._awaiting_user:
                self._recount_due.set()
        if since is None or holder in self._running:
            self._waiting.pop(holder, None)
        else:
            if self._awaiting_user and holder not in self._waiting and not self._has_room():
                self._announce_to(holder)
            place = self._waiting.get(holder)
            if place is None or place.since != since:
                arrival = place.arrival if place else next(self._arrivals)
                self._waiting[holder] = place = _Place(since, arrival, holder)
                heapq.heappush(self._places, place)
        self._admitter.unpark()

    def resize(self, cap: int) -> None:
        self._cap = cap
        self._admitter.unpark()

    async def keep_admitting(self) -> None:
        while True:
            while (holder := self._next()) is None:
                await self._admitter.park()
            self._admit(holder)
            # One at a time, since trio runs the tasks that wake together in any order.
            await trio.lowlevel.checkpoint()

    def _next(self) -> SlotHolder | None:
        while self._places and self._waiting.get(self._places[0].holder) is not self._places[0]:
            heapq.heappop(self._places)
        if not self._places:
            return None
        lent = self._lent(self._loans)
        for borrower, lender in _lenders_of(self._loans).items():
            if borrower in self._waiting and lender not in lent:
                return borrower
        return self._places[0].holder if self._has_room() else None

    def _has_room(self) -> bool:
        return self._in_use(self._loans) < self._cap

    def _admit(self, holder: SlotHolder) -> None:
        del self._waiting[holder]
        self._running.add(holder)
        holder.tell(SlotGranted())

    # Lending

    def lend(self, lender: SlotHolder, borrower: SlotHolder) -> Loan:
        self._loans.append(loan := Loan(lender, borrower))
        self._admitter.unpark()
        return loan

    async def take_back(self, loans: Collection[Loan]) -> None:
        for loan in loans:
            loan.is_due = True
        self._end(loan for loan in loans if loan.borrower not in self._running)
        try:
            while self._in_use([loan for loan in self._loans if loan not in loans]) > max(
                self._cap, self._in_use(self._loans)
            ):
                await self._lenders.park()
        finally:
            self._end(loans)

    def _end(self, loans: Iterable[Loan]) -> None:
        ended = set(loans)
        self._loans = [loan for loan in self._loans if loan not in ended]
        self._lenders.unpark_all()
        self._admitter.unpark()

    def _lent(self, loans: Iterable[Loan]) -> set[SlotHolder]:
        return {lender for borrower, lender in _lenders_of(loans).items() if borrower in self._running}

    def _in_use(self, loans: Iterable[Loan]) -> int:
        return len(self._running - self._lent(loans))

    # Telling those in line

    def note_asking(self, holder: SlotHolder) -> None:
        """It has begun or ceased to wait for the user."""
        self._stirred.add(holder)
        self._recount_due.set()

    async def keep_announcing(self) -> None:
        """Tell those in line that slots wait for the user. Only once a wait lasts: most are short."""
        while True:
            await self._recount_due.wait()
            self._recount_due, self._stirred = trio.Event(), set()
            await trio.sleep(ANNOUNCE_SECONDS)
            asking = {holder for holder in self._running if holder.state == "waiting_user"}
            awaiting_user = len(asking) if asking - self._stirred else 0
            if awaiting_user != self._awaiting_user:
                self._awaiting_user = awaiting_user
                for holder in self._waiting:
                    self._announce_to(holder)

    def _announce_to(self, holder: SlotHolder) -> None:
        if not isinstance(holder, _Subagent):
            self._publish(WaitingForSlot(holder.name, self._awaiting_user))


def _lenders_of(loans: Iterable[Loan]) -> dict[SlotHolder, SlotHolder]:
    """By borrower, oldest first. Of several who lend to one, only the first is relieved of its slot."""
    lenders: dict[SlotHolder, SlotHolder] = {}
    for loan in loans:
        lenders.setdefault(loan.borrower, loan.lender)
    return lenders


class _Subagent:
    """Its turn is the one that is named, and that waits for the user."""

    name = state = ""

    def __init__(self) -> None:
        self.admitted = trio.Event()

    def tell(self, message: SlotGranted) -> None:
        self.admitted.set()


class HeldSlot(NamedTuple):
    """The `Slot` that a generation runs on."""

    slots: Slots
    holder: SlotHolder
    since: int
    """The turn's place in line."""

    def lend_to(self, borrower: SlotHolder) -> Loan:
        return self.slots.lend(self.holder, borrower)

    async def take_back(self, loans: Collection[Loan]) -> None:
        await self.slots.take_back(loans)

    @asynccontextmanager
    async def shared(self) -> AsyncIterator["HeldSlot"]:
        subagent = _Subagent()
        self.lend_to(subagent).is_due = True
        self.slots.line_up(subagent, self.since)
        try:
            await subagent.admitted.wait()
            yield self._replace(holder=subagent)
        finally:
            self.slots.line_up(subagent, None, releases=True)
