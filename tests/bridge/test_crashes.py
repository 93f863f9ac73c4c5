"""Real `kill -9`s at random moments under 16 busy conversations. WHALEPOD_KILLS sets how many."""

import os
import random
import uuid
from collections import Counter
from itertools import count

import psutil
import pytest
import trio

from tests.support.harness import eventually, workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.wire import TERMINAL, connect, serve

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="The commands are for a POSIX shell."),
]

KILLS = int(os.environ.get("WHALEPOD_KILLS", "4"))
KILLS_PER_STORE = 10
LINES = 5_000
DAEMON = "setsid sleep 600 & sleep 0.1"
"""In a script, since a command line that says `setsid` is refused."""


def busy_model(serials):
    def script(request):
        serial = next(serials)
        if request.prompt == "Finish" or serial % 5 == 0:
            return Reply("All done here.", reasoning="Time to stop.", pace=100)
        work = [
            call("create_file", path=f"{serial}.txt", content=f"{serial}\n" * 50),
            call("edit_file", path="big.txt", search="END", replace=f"{serial} END"),
            call("run_terminal_command", command=f"echo {serial} >> ran.log; bash daemon.sh"),
        ]
        if request.prompt == "Work" and serial % 4 == 0:
            part = call("subagent", description="Part", prompt="Do a part", write=True)
            return Reply(calls=[part, part])
        return Reply(reasoning="Some thought first.", calls=[work[serial % 3]], pace=500)

    return script


def processes_in(folder):
    return [
        p
        for p in psutil.process_iter(["cwd", "name"])
        if p.info["cwd"] == str(folder) and p.info["name"] in ("sleep", "bash")
    ]


async def keep_busy(client, conversation_id, acknowledged):
    while True:
        request_id = str(uuid.uuid4())
        where = {"conversationId": conversation_id} if conversation_id else {}
        queued = await client.ask("sendMessage", clientRequestId=request_id, text="Work", **where)
        assert queued["type"] == "messageQueued", queued
        conversation_id = queued["conversationId"]
        acknowledged.setdefault(conversation_id, set()).add(request_id)
        await client.ending(await client.until("generationAccepted", clientRequestId=request_id))


async def stored_requests(client, conversation_id, cut_subagents):
    requests, before = [], {}
    while True:
        page = await client.ask("loadConversation", id=conversation_id, **before)
        assert page["type"] == "conversationLoaded", page
        messages = page["conversation"]["messages"]
        subagents = [each for message in messages for each in message.get("subagents", ())]
        assert "running" not in [message.get("generationStatus") for message in messages + subagents]
        cut_subagents.update(each["id"] for each in subagents if each["generationStatus"] == "interrupted")
        requests += [message["clientRequestId"] for message in messages if message["role"] == "user"]
        if not page["start"]:
            return requests + [prompt["clientRequestId"] for prompt in page["conversation"]["queue"]]
        before = {"before": page["start"]}


def check_files(work, big):
    text = (work / "big.txt").read_text()
    assert text.startswith(big)
    assert text.endswith("END\n")
    for path in work.glob("[0-9]*.txt"):
        assert path.read_text() == f"{path.stem}\n" * 50
    assert max(Counter((work / "ran.log").read_text().split()).values(), default=1) == 1


@pytest.mark.timeout(900)
@pytest.mark.parametrize("first", range(0, KILLS, KILLS_PER_STORE))
async def test_no_kill_loses_or_repeats_work(tmp_path, first):
    dice, big, acknowledged = random.Random(first), "a line of the big file\n" * LINES, {}
    work = workspace_in(tmp_path, {"big.txt": big + "END\n", "ran.log": "", "daemon.sh": DAEMON})
    cut_subagents = set()
    kills = min(KILLS_PER_STORE, KILLS - first)
    async with simulation(busy_model(count(1)), keep_requests=False) as sim:
        for life in range(kills + 1):
            async with (
                serve(sim, tmp_path, "--mode", "full-access", "--max-concurrent", 16) as served,
                connect(served) as client,
            ):
                check_files(work, big)
                assert not (await client.ask("getHistory")).get("problems")
                for conversation_id, requests in acknowledged.items():
                    stored = await stored_requests(client, conversation_id, cut_subagents)
                    assert requests <= set(stored)
                    assert len(stored) == len(set(stored))
                if life == kills:
                    last = [await client.prompt("Finish", conversationId=each) for each in acknowledged]
                    assert {(await client.ending(turn)).get("status") for turn in last} == {"completed"}
                    break
                async with trio.open_nursery() as nursery:
                    for conversation_id in [*acknowledged, *[None] * 16][:16]:
                        nursery.start_soon(keep_busy, client, conversation_id, acknowledged)
                    results = dice.choice([0, 1, 3, 6, 12])
                    await eventually(lambda n=results: len(client.matching("toolCallResult")) >= n)
                    await trio.sleep(dice.uniform(0, 0.3))
                    if life % 2:  # Every other kill hits a command that has started its daemon.
                        await eventually(lambda: any(p.info["name"] == "sleep" for p in processes_in(work)))
                    if life == 2:  # This one hits subagents that are in the journal.
                        await eventually(lambda: len(client.matching("subagentEvent")) > 20)
                        await trio.sleep(0.5)
                    nursery.cancel_scope.cancel()
                    served.process.kill()
                assert "streamError" not in [frame["type"] for frame in client.matching(*TERMINAL)]
            # Before any other Whalepod could do it.
            await eventually(lambda: not processes_in(work))
    assert acknowledged
    assert kills < 3 or cut_subagents
    assert kills < 2 or (work / "ran.log").read_text()
