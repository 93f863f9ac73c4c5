"""CPU per delta of the model client, beside httpx's own transport doing nothing but read the same bytes."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import httpx
import trio

from whalepod.host import Host
from whalepod.models.client import DeepSeek
from whalepod.models.keys import Keys
from whalepod.net.endpoint import Endpoint
from whalepod.storage.attachments import Attachments
from whalepod_actors.ports.model import ModelRequest
from whalepod_bench.simulator import Reply, simulator_in_thread, words
from whalepod_protocol.settings import Settings
from whalepod_protocol.transcript import Entry

WORKLOADS = {"flood": (1, 20_000, None), "paced": (16, 300, 100)}  # streams, deltas each, deltas a second


class Deaf:
    def text(self, kind: str, piece: str) -> None: ...
    def call_ready(self, call: object) -> None: ...
    def waiting(self) -> None: ...


async def cpu_seconds(stream: Callable[[], Awaitable[object]], streams: int) -> float:
    began = time.thread_time()  # leaves out the simulator's thread
    async with trio.open_nursery() as nursery:
        for _ in range(streams):
            nursery.start_soon(stream)
    return time.thread_time() - began


async def compare(url: str, key: str, streams: int) -> tuple[float, float]:
    settings = Settings(base_url=url)
    model = DeepSeek(lambda: settings, Keys(Host(), key, Endpoint.parse(url)), Attachments(Path("unused")))
    request = ModelRequest(settings.model, "high", "", [Entry("user", "Go")], (), 65_536)
    ours = await cpu_seconds(lambda: model.complete(request, Deaf()), streams)
    await model.aclose()
    body = {"model": settings.model, "stream": True, "messages": [{"role": "user", "content": "Go"}]}
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as stock:
        return ours, await cpu_seconds(lambda: stock.post(f"{url}/chat/completions", json=body), streams)


if __name__ == "__main__":
    for name, (streams, deltas, pace) in WORKLOADS.items():
        with simulator_in_thread(Reply(words(deltas), pace=pace)) as simulator:
            seconds = trio.run(compare, simulator.url, simulator.key, streams)
        ours, stock = (each / streams / deltas * 1e6 for each in seconds)
        print(f"{name}: {ours:.1f} µs a delta, {ours / stock:.2f} of httpx alone ({stock:.1f} µs)")
