"""Checkouts in memory, which tell the judge what the actors do with them."""

import contextlib
from collections import Counter

from attrs import evolve

from whalepod_actors.ports.checkouts import Checked, Updated
from whalepod_protocol.checkouts import CheckoutState, MergeReport, Unmerged
from whalepod_protocol.errors import WorkspaceError


class Checkouts:
    """A workspace's version is the number of its mutations."""

    def __init__(self, life):
        self._life, self._world, self._judge = life, life.world, life.world.judge
        self._checks, self._passed = Counter(), {}

    @contextlib.contextmanager
    def _between_turns(self, binding):
        running = self._judge.running
        self._judge.check(self._life.dead or binding.checkout not in running, "a merge overlaps a turn")
        with self._judge.mutating(binding):
            yield
            self._judge.check(self._life.dead or binding.checkout not in running, "a merge overlaps a turn")

    async def _work(self, most):
        await self._world.pause(most)
        if self._world.unlucky(0.3):
            raise WorkspaceError("Git failed.")

    def _version(self, binding):
        return f"version {self._judge.mutations[binding.uri]}"

    async def state(self, binding):
        await self._work(0.05)
        return CheckoutState(Unmerged(self._world.dice.randint(0, 2)))

    async def commit_message(self, conversation):
        return "A commit"

    async def update(self, binding, *, with_conflicts):
        with self._between_turns(binding):
            await self._work(0.1)
        status = "conflict" if self._world.unlucky() else "updated"
        return Updated(MergeReport(status, ["./a"] * (status == "updated"), []), self._version(binding))

    async def check(self, run, command, version, show):
        self._checks[run.merge_id] += 1
        with self._between_turns(run.binding):
            show("Checking")
            await self._work(6)
        moved = version != self._version(run.binding)
        self._judge.moves_during_checks += moved
        self._judge.check(
            not moved or self._checks[run.merge_id] < 3, "the third check was not under the lock"
        )
        self._passed[run.merge_id] = None if self._world.unlucky() else version
        return Checked(bool(self._passed[run.merge_id]), "Output")

    async def merge(self, binding, merge, checked, message):
        if merge.id.startswith("checked"):
            self._judge.check(checked == self._passed.get(merge.id), "what lands did not pass its check")
        if checked and checked != self._version(binding):
            return None
        return await self._change_workspace(binding, "merged")

    async def undo(self, binding, merge_id, *, revert):
        return await self._change_workspace(binding, "undone")

    async def discard(self, binding):
        with self._between_turns(binding):
            await self._work(0.1)

    async def _change_workspace(self, binding, status):
        with self._between_turns(binding), self._judge.mutating(evolve(binding, checkout="")):
            await self._work(0.5)
        self._judge.merges += 1
        return MergeReport(status, ["./a"], [])
