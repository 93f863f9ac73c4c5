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
        for position, (doing, job) in enumerate(self.jobs):
            try:
                with reporting(doing):
                    job()
            except Exception as error:
                self.errors[position] = error


class WriteBatch:
    def __init__(self) -> None:
        self._gathering: _Batch | None = None

    async def run(self, doing: str, job: Callable[[], None]) -> None:
        """As `in_thread`, and each job fails alone. Not for work that waits for the disk, as a sync does."""
        await trio.lowlevel.checkpoint_if_cancelled()
        batch = self._gathering = self._gathering or _Batch()
        position = len(batch.jobs)
        batch.jobs.append((doing, job))
        with trio.CancelScope(shield=True):
            if position == 0:
                await self._write(batch)
            await batch.over.wait()
        if position in batch.errors:
            raise batch.errors[position]

    async def _write(self, batch: _Batch) -> None:
        await trio.lowlevel.checkpoint()  # Those who woke in the same instant get in.
        self._gathering = None
        try:
            await trio.to_thread.run_sync(batch.work)
        except RuntimeError as error:  # No thread could be started.
            batch.errors = dict.fromkeys(range(len(batch.jobs)), error)
        batch.over.set()
