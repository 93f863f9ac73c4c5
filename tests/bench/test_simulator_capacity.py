"""The simulator as a server of limited capacity, and its made-up text."""

import zlib

import httpx
import trio
import trio.testing

from whalepod_bench.compare.workloads import WORKLOADS, Model
from whalepod_bench.simulator import Reply, Request, open_simulator, words


async def test_requests_beyond_the_slots_wait_for_one():
    gates, begun = [trio.Event() for _ in range(3)], trio.Semaphore(0)
    started = []

    async def ask(client, number):
        body = {"model": "tiny", "stream": True, "messages": [{"role": "user", "content": str(number)}]}
        async with client.stream("POST", "/chat/completions", json=body) as response:
            started.append((number, response.status_code, gates[0].is_set()))
            begun.release()
            await response.aread()

    def script(request):
        return Reply("Hi.", gate=gates[int(request.prompt)])

    async with (
        open_simulator(script, slots=2, models=["tiny"]) as sim,
        httpx.AsyncClient(
            base_url=sim.url, timeout=None, headers={"Authorization": f"Bearer {sim.key}"}
        ) as client,
        trio.open_nursery() as nursery,
    ):
        for number in 0, 1:
            nursery.start_soon(ask, client, number)
            await begun.acquire()
        nursery.start_soon(ask, client, 2)
        await sim.until(lambda: sim.active == 3)
        await trio.testing.wait_all_tasks_blocked(0.05)
        for gate in gates:
            gate.set()
    assert started == [(0, 200, False), (1, 200, False), (2, 200, True)]


def test_made_up_text_is_seeded_and_a_token_a_word():
    assert words(50, 1) == words(50, 1) != words(50, 2)
    assert {len(word) for word in words(5000)} == {4}


def test_the_flood_does_not_cycle():
    request = Request(b"", {})
    request.body = {"tools": [{"name": "read"}]}
    reply = Model(WORKLOADS["flood"]).reply_to(request)
    said = [*reply.reasoning, *reply.text]
    phrases = [tuple(said[at : at + 6]) for at in range(len(said))]
    assert len(set(phrases)) == len(phrases) == 20_000
    text = "".join(said).encode()
    assert len(zlib.compress(text)) > len(text) / 4
