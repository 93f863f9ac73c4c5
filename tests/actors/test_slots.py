"""The line for slots, by itself and behind a store that is slow to wake a conversation."""

import contextlib

import trio
from trio.testing import wait_all_tasks_blocked

import whalepod
from tests.support.harness import rig
from tests.support.simulation import Reply
from whalepod_actors.slots import Slots
from whalepod_protocol import events


class Holder:
    state = "working"

    def __init__(self, name, grants):
        self.name, self._grants = name, grants

    def tell(self, message):
        self._grants.append(self.name)


async def test_one_who_gives_back_a_slot_gets_it_again_only_for_the_oldest_prompt(nursery):
    slots, grants = Slots(1, [].append), []
    first, second = Holder("first", grants), Holder("second", grants)
    nursery.start_soon(slots.keep_admitting)
    for holder, since, releases in [
        (first, 1, False),
        (second, 3, False),
        (first, 2, False),
        (first, 2, True),
        (first, 4, True),
        (second, None, True),
    ]:
        slots.line_up(holder, since, releases=releases)
        await wait_all_tasks_blocked()
    assert grants == ["first", "first", "second", "first"]
    assert second not in slots


async def test_a_prompt_keeps_its_place_while_its_conversation_is_read(tmp_path):
    read, gates = trio.Event(), {}

    class SlowStore(whalepod.MemoryStore):
        @contextlib.asynccontextmanager
        async def claim(self, conversation_id):
            if conversation_id in gates:
                await gates[conversation_id].wait()
            async with super().claim(conversation_id) as claim:
                yield claim

    async with rig(tmp_path, Reply("Hi."), store=SlowStore(), max_concurrent=1) as r:
        older, younger = await r.runtime.new_conversation(), await r.runtime.new_conversation()
        gates[older.id] = read
        async with trio.open_nursery() as nursery:
            nursery.start_soon(older.run, "Go")
            await wait_all_tasks_blocked()
            turn = await younger.send("Go")
            await wait_all_tasks_blocked()
            read.set()
            await turn.wait()
    assert [event.conversation_id for event in r.heard(events.GenerationAccepted)] == [older.id, younger.id]
