"""A runtime's checkouts on disk: making and removing them, within the bound, and mending after a crash."""

import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from shutil import disk_usage
from typing import TYPE_CHECKING

import trio

from whalepod_protocol.checkouts import CheckoutOnDisk
from whalepod_protocol.errors import InvalidInput, WhalepodError, WorkspaceError
from whalepod_protocol.workspace import Binding, LockHolder

from ..system.disk import in_thread
from ..system.file_lock import FileLock
from ..system.git import Git
from ..workspace.binding import folders_of
from ..workspace.checkouts.layout import CheckoutLayout, sweep

if TYPE_CHECKING:
    from ..workspace.checkouts.checkout import GitCheckout
    from ..workspace.checkouts.creation import Creator
    from .core import Core

_UNUSED_SECONDS = 86_400
_MAKING_SECONDS = 600
_REPAIR_SECONDS = 30


class CheckoutKeeper:
    def __init__(self, core: "Core", nursery: trio.Nursery) -> None:
        self._core, self._nursery = core, nursery
        self._making = defaultdict[str, trio.Lock](trio.Lock)
        self._creator: Creator | None = None
        self._measuring = trio.CapacityLimiter(1)
        self._sweeping = trio.Lock()
        self._made: set[CheckoutLayout] = set()

    def layout(self, conversation_id: str) -> CheckoutLayout:
        return CheckoutLayout(self._core.home, conversation_id)

    def decide(self, isolated: bool | None, binding: Binding, private: bool) -> bool:
        """Whether a new conversation is isolated. The default gives way where it cannot be."""
        if isolated is None:
            with suppress(WhalepodError):
                return self._core.supervisor.settings.isolated and self.decide(True, binding, private)
            return False
        if isolated:
            from ..workspace.checkouts import repository

            if private:
                raise InvalidInput("A private conversation cannot be isolated: its checkout would be stored.")
            repository.find(folders_of(binding))
        return isolated

    # A checkout's life

    async def ready(self, binding: Binding) -> CheckoutLayout:
        """Make it, unless it is there."""
        layout, asked = self.layout(binding.checkout), time.perf_counter_ns()
        async with self._making[layout.id]:
            if not layout.exists:
                from ..workspace.checkouts.creation import Creator

                self._creator = self._creator or Creator(self.reserve)
                with await in_thread("make the checkout", partial(_lock, layout)):
                    if not layout.exists:
                        await self._creator.create(layout, tuple(folders_of(binding)), asked)
                        self._made.add(layout)
        return layout

    async def open(self, layout: CheckoutLayout) -> "GitCheckout":
        from ..workspace.checkouts.checkout import GitCheckout

        return await GitCheckout.open(layout, self._core.host.editor)

    async def fork(self, original_id: str, binding: Binding) -> None:
        if (original := self.layout(original_id)).exists:
            copy = await self.open(await self.ready(binding))
            await copy.take_over(await self.open(original))

    async def remove(self, layout: CheckoutLayout) -> None:
        await self._core.processes.stop_jobs_of(layout.id)
        with trio.CancelScope(shield=True):
            await in_thread("remove the checkout", layout.set_aside)
        self._nursery.start_soon(self._sweep_quietly)

    async def _sweep(self, conversation_id: str = "") -> None:
        async with self._sweeping:
            await in_thread("remove the checkout", partial(sweep, self._core.home, conversation_id))

    async def _sweep_quietly(self) -> None:
        # What is left goes with the next one.
        with suppress(WhalepodError):
            await self._sweep()

    async def erase(self, conversation_ids: Collection[str]) -> None:
        for layout in map(self.layout, conversation_ids):
            if layout.folder.exists():
                await self.remove(layout)
            await self._sweep(layout.id)
            await in_thread("remove the checkout", partial(layout.discarded.unlink, missing_ok=True))

    async def remove_unused(self) -> None:
        """Those of conversations that never had a turn: ours, and old ones. Never one that holds work."""

        def unused() -> list[CheckoutLayout]:
            found = []
            for layout in CheckoutLayout.all_in(self._core.home):
                with suppress(OSError):
                    if time.time() - layout.unused.stat().st_mtime > _UNUSED_SECONDS or layout in self._made:
                        found.append(layout)
            return found

        for layout in await trio.to_thread.run_sync(unused):
            with suppress(WhalepodError):
                checkout = await self.open(layout) if layout.exists else None
                if not (checkout and (checkout.record.landed or await checkout.changes())):
                    await self.remove(layout)
        await self._sweep_quietly()

    # The disk

    async def listing(self) -> list[CheckoutOnDisk]:
        def look() -> list[CheckoutOnDisk]:
            found = []
            for layout in CheckoutLayout.all_in(self._core.home):
                with suppress(OSError, WhalepodError):
                    top = layout.read().top
                    layout.measure()
                    found.append(CheckoutOnDisk(layout.id, str(layout.tree), top, layout.size))
            return found

        return await trio.to_thread.run_sync(look)

    def measure_soon(self, layout: CheckoutLayout) -> None:
        """No one waits for it, since a checkout may hold a great many installed files."""
        self._nursery.start_soon(partial(trio.to_thread.run_sync, layout.measure, limiter=self._measuring))

    def reserve(self, layout: CheckoutLayout, size: int) -> None:
        """It does not wait, so each of many that are made at once counts those before it."""
        bound, home = self._core.supervisor.settings.checkouts_max_gb, self._core.home
        used = sum(each.size for each in CheckoutLayout.all_in(home))
        if used + size > bound * 1e9:
            raise WorkspaceError(
                f"There is no room for a checkout of {size / 1e6:,.1f} MB: others take {used / 1e6:,.1f} MB "
                f"of the {bound:g} GB that `checkoutsMaxGb` allows. Discard some, empty the trash, or raise "
                "that setting. `whalepod doctor` lists them."
            ).coded("checkouts_full", most=f"{bound:g}")
        if size > disk_usage(home).free:
            raise WorkspaceError(f"The disk of {home} has no room for a checkout of {size / 1e6:,.1f} MB.")
        layout.note_size(layout.size + size)

    # Locks, and what a crash has left

    @asynccontextmanager
    async def hold(
        self, folders: Sequence[Path], holder: LockHolder, on_wait: Callable[[LockHolder], None]
    ) -> AsyncIterator[None]:
        """The write lock. Whoever takes it over from a merge that died first completes or reverts that."""
        async with self._core.locks.hold(folders, holder, on_wait):
            for layout, top in self._cut_short():
                if any(top.is_relative_to(each) or each.is_relative_to(top) for each in folders):
                    from ..workspace.checkouts.landing import repair

                    # A workspace may hold Whalepod's folder, but its lock does not cover the checkouts.
                    if (top == layout.tree) == (layout.tree in folders) and (git := Git.find(top)):
                        await repair(layout, git._replace(top=top))
            yield

    async def recover(self) -> None:
        for layout, top in self._cut_short():
            if top == layout.tree or self._core.host.trusts([top / each for each in layout.read().prefixes]):
                holder = LockHolder(layout.id, "recovery", "merge", time.time_ns() // 1_000_000)
                with trio.move_on_after(_REPAIR_SECONDS):
                    async with self.hold([top], holder, lambda _: None):
                        pass

    def _cut_short(self) -> list[tuple[CheckoutLayout, Path]]:
        """Nearly always one look at a folder that is empty or missing, which is not worth a thread."""
        if not (layouts := CheckoutLayout.with_landings(self._core.home)):
            return []
        from ..workspace.checkouts.landing import cut_short

        return [(layout, top) for layout in layouts if (top := cut_short(layout)) and os.path.isdir(top)]


def _lock(layout: CheckoutLayout) -> FileLock:
    refusal = "Another process is making this conversation's checkout."
    return FileLock.take(layout.folder.with_suffix(".lock"), refusal, _MAKING_SECONDS)
