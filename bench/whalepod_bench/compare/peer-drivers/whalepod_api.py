"""Whalepod embedded, storing history and handing every event to its host."""

import sys

import trio

import whalepod

prompt, conversations = sys.argv[1], int(sys.argv[2])


async def converse(runtime):
    chat = await runtime.new_conversation()
    turn = await chat.send(prompt)
    async with turn.events() as events:
        async for _ in events:
            pass
    outcome = await turn.wait()
    assert outcome.status == "completed", outcome


async def main():
    async with (
        whalepod.open_runtime(workspace=".", max_concurrent=16, allow=["edits", "tail"]) as runtime,
        trio.open_nursery() as nursery,
    ):
        for _ in range(conversations):
            nursery.start_soon(converse, runtime)


trio.run(main)
