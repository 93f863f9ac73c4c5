"""A wait for a turn's next event that is cut short loses none of those that follow."""

import asyncio
import threading

import pytest
import trio

import whalepod
from whalepod.ports import ModelReply, Usage


class HeldModel:
    def __init__(self, sleep):
        self.sleep, self.released = sleep, threading.Event()

    async def complete(self, request, listener):
        while not self.released.is_set():
            await self.sleep(0.01)
        listener.text("content", "Done.")
        return ModelReply("stop", [], Usage())


def test_asyncio_reads_on_after_a_timeout(tmp_path):
    model = HeldModel(asyncio.sleep)

    async def main():
        async with whalepod.aio.open_runtime(None, home=tmp_path, client=model) as runtime:
            turn = await (await runtime.new_conversation()).send("Go")
            async with turn.events() as events:
                with pytest.raises(TimeoutError):  # noqa: PT012
                    while True:
                        await asyncio.wait_for(anext(events), 0.05)
                model.released.set()
                return [event async for event in events]

    assert [type(event) for event in asyncio.run(main())[-1:]] == [whalepod.events.StreamDone]


def test_plain_code_reads_on_after_ctrl_c(tmp_path, monkeypatch):
    model = HeldModel(trio.sleep)

    wait = whalepod.sync._wait

    def interrupt(future):
        monkeypatch.setattr(whalepod.sync, "_wait", wait)
        raise KeyboardInterrupt

    with whalepod.sync.open_runtime(None, home=tmp_path, client=model) as runtime:
        turn = runtime.new_conversation().send("Go")
        with turn.events() as events:
            monkeypatch.setattr(whalepod.sync, "_wait", interrupt)
            with pytest.raises(KeyboardInterrupt):
                list(events)
            model.released.set()
            assert [type(event) for event in list(events)[-1:]] == [whalepod.events.StreamDone]
