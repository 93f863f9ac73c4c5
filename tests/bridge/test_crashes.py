"""Real `kill -9`s at random moments under 16 busy conversations. WHALEPOD_KILLS sets how many.

They edit, run commands, overlap reads and start subagents. Two of them are isolated, and merge each turn.
"""

import os
import random
import uuid
from collections import Counter
from itertools import count

import psutil
import pytest
import trio

from tests.support.harness import eventually
from tests.support.repository import own_home, repository
from tests.support.simulation import Reply, call, simulation
from tests.support.wire import TERMINAL, connect, serve

__all__ = ["own_home"]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="The commands are for a POSIX shell."),
]

KILLS = int(os.environ.get("WHALEPOD_KILLS", "4"))
KILLS_PER_STORE = 10
LINES = 5_000
MERGED_FILES = 30
PROMPTS = ["Apart"] * 2 + ["Work"] * 14
DAEMON = "setsid sleep 600 & sleep 0.1"
"""In a script, since a command line that says `setsid` is refused."""


def busy_model(serials):
    def script(request):
        serial = next(serials)
        if request.prompt == "Finish" or serial % 5 == 0:
            return Reply("All done here.", reasoning="Time to stop.", pace=100)
        if request.prompt == "Apart":
            # The checkout gets the folder whole, so only a merge could leave a part of it in the workspace.
            make = (
                f"mkdir tmp{serial}; (cd tmp{serial}; touch $(seq {MERGED_FILES})); mv tmp{serial} m{serial}"
            )
            return (
                Reply("Made.") if request.round else Reply(calls=[call("run_terminal_command", command=make)])
            )
        reads = [
            call("read_file", path="big.txt", offset=serial + n, limit=5) for n in range(serial % 7 // 2)
        ]
        work = [
            call("create_file", path=f"{serial}.txt", content=f"{serial}\n" * 50),
            call("edit_file", path="big.txt", search="END", replace=f"{serial} END"),
            call("run_terminal_command", command=f"echo {serial} >> ran.log; bash daemon.sh"),
        ]
        if request.prompt == "Work" and serial % 4 == 0:
            part = call("subagent", description="Part", prompt="Do a part", write=True)
            return Reply(calls=[part, part])
        return Reply(reasoning="Some thought first.", calls=[*reads, work[serial % 3]], pace=500)

    return script


def processes_in(folder):
    return [
        p
        for p in psutil.process_iter(["cwd", "name"])
        if p.info["cwd"] == str(folder) and p.info["name"] in ("sleep", "bash")
    ]


async def keep_busy(client, chat, acknowledged, merged):
    """`chat` is its place in `PROMPTS`."""
    text = PROMPTS[chat]
    while True:
        request_id = str(uuid.uuid4())
        conversation_id, requests = acknowledged.get(chat, (None, set()))
        where = {"conversationId": conversation_id} if conversation_id else {"isolated": text == "Apart"}
        queued = await client.ask("sendMessage", clientRequestId=request_id, text=text, **where)
        assert queued["type"] == "messageQueued", queued
        acknowledged[chat] = queued["conversationId"], requests | {request_id}
        await client.ending(await client.until("generationAccepted", clientRequestId=request_id))
        if text == "Apart":
            result = await client.ask("mergeConversation", conversationId=queued["conversationId"])
            assert result.get("status") == "merged", result
            merged.update(result["paths"])


async def next_landing(client):
    seen = len(client.matching("mergeProgress", phase="landing"))
    await eventually(lambda: len(client.matching("mergeProgress", phase="landing")) > seen)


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


def check_files(work, big, merged):
    text = (work / "big.txt").read_text()
    assert text.startswith(big)
    assert text.endswith("END\n")
    for path in work.glob("[0-9]*.txt"):
        assert path.read_text() == f"{path.stem}\n" * 50
    assert max(Counter((work / "ran.log").read_text().split()).values(), default=1) == 1
    assert all((work / path).exists() for path in merged)
    assert {len(os.listdir(folder)) for folder in work.glob("m[0-9]*")} <= {MERGED_FILES}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("first", range(0, KILLS, KILLS_PER_STORE))
async def test_no_kill_loses_or_repeats_work(tmp_path, first):
    dice, big, acknowledged = random.Random(first), "a line of the big file\n" * LINES, {}
    files = {"big.txt": big + "END\n", "ran.log": "", "daemon.sh": DAEMON, ".gitignore": "tmp*\n"}
    work = repository(tmp_path / "work", files)
    cut_subagents, merged = set(), set()
    kills = min(KILLS_PER_STORE, KILLS - first)
    async with simulation(busy_model(count(1)), keep_requests=False) as sim:
        for life in range(kills + 1):
            async with (
                serve(sim, tmp_path, "--mode", "full-access", "--max-concurrent", 16) as served,
                connect(served) as client,
            ):
                check_files(work, big, merged)
                assert not (await client.ask("getHistory")).get("problems")
                for conversation_id, requests in acknowledged.values():
                    stored = await stored_requests(client, conversation_id, cut_subagents)
                    assert requests <= set(stored)
                    assert len(stored) == len(set(stored))
                if life == kills:
                    last = [
                        await client.prompt("Finish", conversationId=id) for id, _ in acknowledged.values()
                    ]
                    assert {(await client.ending(turn)).get("status") for turn in last} == {"completed"}
                    break
                async with trio.open_nursery() as nursery:
                    for chat in range(len(PROMPTS)):
                        nursery.start_soon(keep_busy, client, chat, acknowledged, merged)
                    results = dice.choice([0, 1, 3, 6, 12])
                    await eventually(lambda n=results: len(client.matching("toolCallResult")) >= n)
                    await trio.sleep(dice.uniform(0, 0.3))
                    if life % 2:  # Every other kill hits a command that has started its daemon.
                        await eventually(lambda: any(p.info["name"] == "sleep" for p in processes_in(work)))
                    if life == 2:  # This one hits subagents that are in the journal.
                        await eventually(lambda: len(client.matching("subagentEvent")) > 20)
                        await trio.sleep(0.5)
                    if life % 3 == 0 and life:  # These hit a merge as it lands, after one that has.
                        await eventually(lambda: merged)
                        await next_landing(client)
                        await trio.sleep(dice.uniform(0, 0.1))
                    nursery.cancel_scope.cancel()
                    served.process.kill()
                assert "streamError" not in [frame["type"] for frame in client.matching(*TERMINAL)]
            # Before any other Whalepod could do it.
            await eventually(lambda: not processes_in(work))
    assert acknowledged
    assert kills < 3 or cut_subagents
    assert kills < 4 or merged
    assert kills < 2 or (work / "ran.log").read_text()
