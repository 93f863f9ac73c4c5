"""A conversation whose store breaks under it."""

from contextlib import asynccontextmanager

import pytest
import trio

from tests.support.harness import eventually, rig
from tests.support.simulation import Reply
from whalepod import Closed, MemoryStore, StorageError
from whalepod_protocol import events


class Breakable(MemoryStore):
    """Each method named in `broken` raises its error. `calls` has those that did not."""

    def __init__(self):
        super().__init__()
        self.broken, self.calls = {}, []

    @asynccontextmanager
    async def claim(self, conversation_id):
        async with super().claim(conversation_id) as claim:
            for name in ("append", "settle", "delete"):
                setattr(claim, name, self._breakable(name, getattr(claim, name)))
            yield claim

    def _breakable(self, name, method):
        async def call(*args, **options):
            if name in self.broken:
                raise self.broken[name]
            self.calls.append(name)
            await method(*args, **options)

        return call


def stuck():
    return Reply("Half way there", gate=trio.Event(), after=1)


async def test_a_queued_turn_ends_when_its_conversation_dies_for_good_and_its_prompt_is_kept(tmp_path):
    store = Breakable()
    async with rig(tmp_path, [stuck()], store=store) as r:
        running = await r.start()
        queued = await running.chat.send("Later")
        await r.until(events.Delta)
        store.broken["append"] = RuntimeError("A bug in the store.")
        with pytest.raises(Closed):
            await running.chat.rename("Any write now crashes it")
        await eventually(lambda: queued.outcome, seconds=20)
        assert (running.outcome.status, queued.outcome.status) == ("error", "interrupted")
        assert [prompt.held for prompt in r.heard(events.QueueChanged)[-1].queue] == [True]
        store.broken.clear()
        (drafts,) = await r.runtime.recover()
    assert [prompt.text for prompt in drafts.messages] == ["Later"]


async def test_nothing_is_written_to_a_conversation_once_it_is_deleted(tmp_path):
    store = Breakable()
    async with rig(tmp_path, [stuck()], store=store) as r:
        turn = await r.start()
        await r.until(events.Delta)
        store.broken = dict.fromkeys(["settle", "append"], StorageError("The disk is full."))
        with pytest.raises(StorageError, match=r"Nothing was deleted\. The disk is full"):
            await turn.chat.delete()
        del store.broken["settle"]
        with r.runtime.events.listening(
            lambda event: isinstance(event, events.ConversationDeleted) and store.broken.clear()
        ):
            await turn.chat.delete()
    assert store.calls[-1] == "delete"
