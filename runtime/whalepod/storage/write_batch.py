"""One trip to the worker thread for small writes that come together. The trip costs more than a write."""

from collections.abc import Callable

import trio

from ..system.disk import reporting


class _Batch:
    def __init__(self) -> None:
        self.jobs: list[tuple[str, Callable[[], None]]] = []
        self.errors: dict[int, Exception] = {}
        self.over = trio.Event()

    def work(self) -> None:
        for seat, (doing, job) in enumerate(self.jobs):
            try:
                with reporting(doing):
                    job()
            except Exception as error:
                self.errors[seat] = error


class WriteBatch:
    def __init__(self) -> None:
        self._boarding: _Batch | None = None

    async def run(self, doing: str, job: Callable[[], None]) -> None:
        """As `in_thread`, and each job fails alone. Not for work that waits for the disk, as a sync does."""
        await trio.lowlevel.checkpoint_if_cancelled()
        trip = self._boarding = self._boarding or _Batch()
        seat = len(trip.jobs)
        trip.jobs.append((doing, job))
        with trio.CancelScope(shield=True):
            if seat == 0:
                await self._drive(trip)
            await trip.over.wait()
        if seat in trip.errors:
            raise trip.errors[seat]

    async def _drive(self, trip: _Batch) -> None:
        await trio.lowlevel.checkpoint()  # Those who woke in the same instant get in.
        self._boarding = None
        try:
            await trio.to_thread.run_sync(trip.work)
        except RuntimeError as error:  # No thread could be started.
            trip.errors = dict.fromkeys(range(len(trip.jobs)), error)
        trip.over.set()
