"""Records the streams that both folds are fed: `python -m tests.protocol.record_streams`.

A stream is what a client gets of one conversation from a real runtime, a frame a line: `conversationLoaded`,
then the events, with another `conversationLoaded` wherever the runtime's own view is taken for comparison.
"""

import json
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import trio

from tests.support.api import ids, shell
from tests.support.harness import eventually, rig
from tests.support.repository import repository
from tests.support.simulation import Reply, call
from tests.support.wire import connect
from whalepod import Choices, MemoryStore, StorageError
from whalepod_bridge.server.listener import open_bridge
from whalepod_protocol.events import ConfirmationRequired, Event

STREAMS = Path(__file__).parent / "streams"
EVENT_TYPES = {shape.type for shape in get_args(Event)}


class Recorder:
    def __init__(self, client, conversation_id):
        self.client, self.id = client, conversation_id

    async def ask(self, request, **fields):
        answer = await self.client.ask(request, **{"conversationId": self.id, **fields})
        assert answer["type"] != "requestRejected", answer

    async def send(self, text):
        return await self.client.prompt(text, conversationId=self.id)

    async def run(self, text):
        await self.client.ending(accepted := await self.send(text))
        await self.compare()
        return accepted

    async def compare(self):
        await self.ask("loadConversation", id=self.id)

    async def answer(self, accepted, number, action):
        """Answer the turn's approval of that number."""
        asked = partial(self.client.matching, "toolCallConfirmationRequired", **ids(accepted))
        await eventually(lambda: len(asked()) > number)
        await self.compare()
        await self.ask(
            "executeToolCall",
            **ids(accepted),
            toolCallId=asked()[number]["toolCalls"][0]["id"],
            action=action,
        )


@asynccontextmanager
async def recording(name, script, **options):
    with TemporaryDirectory() as folder, trio.fail_after(120):
        scratch = Path(folder).resolve()
        files = {"a.py": "x = 1\n", "AGENTS.md": "Be brief.\n"}
        if options.get("isolated"):
            repository(scratch / "work", files)
        async with (
            rig(scratch, script, files, attended=True, **options) as r,
            open_bridge(r.runtime) as address,
            connect(address) as client,
        ):
            await client.ask("initializeProtocol", protocolVersion=5, hunks=True)
            conversation_id = (await client.ask("newConversation"))["conversation"]["id"]
            yield r, Recorder(client, conversation_id)
    lines = (
        json.dumps(frame, ensure_ascii=False).replace(scratch.as_posix(), "/scratch") + "\n"
        for frame in client.frames
        if frame["type"] == "conversationLoaded"
        or (frame.get("conversationId") == conversation_id and frame["type"] in EVENT_TYPES)
    )
    await trio.Path(STREAMS, f"{name}.jsonl").write_text("".join(lines), encoding="utf-8", newline="\n")


async def tools():
    calls = [
        call("read_file", path="a.py"),
        call("edit_file", path="a.py", search="1", replace="2"),
        shell("echo hello; sleep 0.3; echo there > b"),
        call("delete_file", path="a.py"),
        call("create_file", path="c", content="c"),
        call("read_file", path="missing"),
    ]
    script = {
        "Change": [Reply("First.", reasoning="Let me see.", calls=calls), Reply("Changed.")],
        "Other": Reply("Yes."),
        "Hold": Reply(calls=[shell("touch held; sleep 600")]),
    }
    async with recording("tools", script) as (r, chat):
        await chat.client.ending(await chat.send("Other things first"))
        accepted = await chat.send("Change it")
        for number, action in enumerate(["execute", "execute", "reject", "execute"]):
            await chat.answer(accepted, number, action)
        await chat.client.ending(accepted)
        holder = await (await r.runtime.new_conversation(choices=Choices(mode="full-access"))).send("Hold")
        await eventually((r.work / "held").exists)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(partial(chat.ask, "undoGeneration", **ids(accepted), paths=["a.py"]))
            await chat.client.until("undoWaiting")
            await holder.stop()
        await chat.compare()
        await chat.ask("undoGeneration", **ids(accepted))
        await chat.compare()
        await chat.ask("retryGeneration", **ids(accepted), clientRequestId="retry", text="Other way")
        await chat.client.ending(await chat.client.until("generationAccepted", clientRequestId="retry"))
        await chat.ask("undoGeneration", **ids(accepted), redo=True)
        await chat.ask("updateConversation", title="Renamed", choices={"mode": "plan"}, rebind=True)
        await chat.compare()
        await chat.ask("deleteConversation")
        await chat.client.until("conversationDeleted")


async def faults():
    script = {
        "Dropped": [Reply("Half of an answer", fault="drop", pace=10), Reply("A whole one.")],
        "Long": [Reply("```py\nx =", finish="length"), Reply(" 1\n```")],
        "Early": [Reply("Let me now look at the file:"), Reply("It is fine.")],
        "Poor": Reply(fault=402),
    }
    reviews = [Reply.json(verdict="incomplete"), Reply.json(verdict="complete")]
    async with recording("faults", script, simulator={"completion_review": reviews}) as (_, chat):
        for prompt in script:
            await chat.run(prompt)
        await chat.ask("compactConversation", clientRequestId="compact")
        await chat.client.ending(await chat.client.until("generationAccepted", clientRequestId="compact"))
        await chat.compare()


async def queue():
    never = trio.Event()
    script = {
        "Other": Reply(calls=[call("delete_file", path="a.py")]),
        "Slow": Reply("So far and no further", gate=never, after=2),
    }
    async with recording("queue", script, max_concurrent=1) as (r, chat):
        other = await r.start("Other")
        await r.until(ConfirmationRequired)
        for text in ("Slow", "Second", "Third"):
            await chat.ask("sendMessage", clientRequestId=text, text=text)
        await chat.ask("editQueuedMessage", clientRequestId="Second", text="Second, edited")
        await chat.ask("removeQueuedMessage", clientRequestId="Third")
        await chat.compare()
        await chat.client.until("waitingForSlot")
        await other.stop()
        delta = await chat.client.until("streamTimelineDelta", conversationId=chat.id)
        await chat.compare()
        await chat.ask("cancelGeneration", **ids(delta))
        await chat.client.ending(delta)
        await chat.compare()


async def subagents():
    tasks = [call("subagent", description=task, prompt=task, write=True) for task in ("Edit", "Poor", "Slow")]
    script = {
        "Split": [Reply(calls=tasks), Reply("Merged.")],
        "Edit": [
            Reply("First.", calls=[call("edit_file", path="a.py", search="1", replace="2")]),
            Reply("Edited."),
        ],
        "Poor": Reply(fault=402),
        "Slow": Reply("So far and no further", gate=trio.Event(), after=2),
    }
    async with recording("subagents", script) as (_, chat):
        accepted = await chat.send("Split it")
        await chat.answer(accepted, 0, "execute")
        slow = (await chat.client.until("streamTimelineToolGroup"))["event"]["toolCallIds"][-1]
        await chat.ask("cancelGeneration", **ids(accepted), subagentId=slow)
        await chat.client.ending(accepted)
        await chat.compare()


class FullStore(MemoryStore):
    full = False

    @asynccontextmanager
    async def claim(self, conversation_id):
        async with super().claim(conversation_id) as claim:
            append = claim.append

            async def append_if_there_is_room(records, *, sync):
                if self.full:
                    raise StorageError("The disk is full.")
                await append(records, sync=sync)

            claim.append = append_if_there_is_room
            yield claim


async def unsaved():
    store, gate = FullStore(), trio.Event()
    async with recording("unsaved", Reply("Said, not saved.", gate=gate), store=store) as (r, chat):
        accepted = await chat.send("Say it")
        await r.sim.until(lambda: r.sim.active)
        store.full = True
        gate.set()
        await chat.client.ending(accepted)
        await chat.compare()
        store.full = False
        await chat.client.until("saveStateChanged", saved=True)
        await chat.compare()


async def isolated():
    script = [Reply(calls=[call("create_file", path="./b.py", content="y = 2\n")])]
    async with recording("isolated", script, isolated=True, mode="full-access") as (_, chat):
        await chat.client.ending(await chat.send("Add b"))
        await chat.client.until("checkoutChanged")
        await chat.compare()
        await chat.ask("mergeConversation", check="cat b.py")
        await chat.compare()


if __name__ == "__main__":
    STREAMS.mkdir(exist_ok=True)
    for scenario in (tools, subagents, faults, queue, unsaved, isolated):
        trio.run(scenario)
