"""The right to run a turn: never more at once than the cap, and the oldest prompt first."""

from collections.abc import Callable
from typing import Protocol

import trio

from whalepod_protocol.events import WaitingForSlot

from .messages import SlotGranted

ANNOUNCE_SECONDS = 0.5


class SlotHolder(Protocol):
    name: str

    @property
    def state(self) -> str: ...

    def tell(self, message: SlotGranted) -> None: ...


class Slots:
    """The line changes as it is called, so a grant never answers a wish that is out of date."""

    def __init__(self, cap: int, publish: Callable[[WaitingForSlot], None]) -> None:
        self._cap, self._publish = cap, publish
        self._running: set[SlotHolder] = set()
        self._waiting: dict[SlotHolder, int] = {}
        self._awaiting_user = 0
        self._admitter = trio.lowlevel.ParkingLot()
        self._recount_due = trio.Event()

    def __str__(self) -> str:
        return f"{len(self._running)}/{self._cap} slots, {len(self._waiting)} waiting"

    def __contains__(self, holder: SlotHolder) -> bool:
        return holder in self._running or holder in self._waiting

    def line_up(self, holder: SlotHolder, since: int | None, *, releases: bool = False) -> None:
        """Take the place of a prompt that was queued at that time, or with None leave the line.

        A slot is kept until its holder `releases` it. One call does both, so that no younger prompt gets it.
        """
        if releases:
            self._running.discard(holder)
            if self._awaiting_user:
                self.recount_soon()
        if since is None or holder in self._running:
            self._waiting.pop(holder, None)
        else:
            if self._awaiting_user and holder not in self._waiting and len(self._running) >= self._cap:
                self._publish(WaitingForSlot(holder.name, self._awaiting_user))
            self._waiting[holder] = since
        self._admitter.unpark()

    def resize(self, cap: int) -> None:
        self._cap = cap
        self._admitter.unpark()

    async def keep_admitting(self) -> None:
        while True:
            while not self._waiting or len(self._running) >= self._cap:
                await self._admitter.park()
            self._admit(min(self._waiting, key=self._waiting.__getitem__))
            # One at a time, since trio runs the tasks that wake together in any order.
            await trio.lowlevel.checkpoint()

    def _admit(self, holder: SlotHolder) -> None:
        del self._waiting[holder]
        self._running.add(holder)
        holder.tell(SlotGranted())

    def recount_soon(self) -> None:
        """A holder has begun or ceased to wait for the user."""
        self._recount_due.set()

    async def keep_announcing(self) -> None:
        """Tell those in line that slots wait for the user. Not at once: most approvals come quickly."""
        while True:
            await self._recount_due.wait()
            await trio.sleep(ANNOUNCE_SECONDS)
            self._recount_due = trio.Event()
            awaiting_user = sum(holder.state == "waiting_user" for holder in self._running)
            if awaiting_user != self._awaiting_user:
                self._awaiting_user = awaiting_user
                for holder in self._waiting:
                    self._publish(WaitingForSlot(holder.name, awaiting_user))
