"""In-memory adapters that misbehave by the dice, for the real actors to run on."""

import contextlib
import json
from itertools import count
from types import SimpleNamespace

import trio
from attrs import evolve

from tests.deterministic.checkouts import Checkouts
from tests.support.simulation import recipe_refusal
from whalepod.models.encoding import Dialect, Encoder
from whalepod.net.endpoint import Endpoint
from whalepod.storage.memory import MemoryStore
from whalepod_actors.ports.model import ModelError, ModelReply
from whalepod_actors.ports.tools import Action, ToolError, ToolResult, ToolSpec
from whalepod_actors.ports.workspace import Context, TurnUndone, UndoOutcome
from whalepod_actors.rules import notes
from whalepod_protocol.codec import decode, encode
from whalepod_protocol.errors import StorageError
from whalepod_protocol.fold import State
from whalepod_protocol.journal import Record
from whalepod_protocol.looks import Look
from whalepod_protocol.timeline import Preview
from whalepod_protocol.transcript import Call, entry_tokens
from whalepod_protocol.usage import ModelInfo, Usage
from whalepod_protocol.workspace import UndoReport


class Injected(Exception):
    """A bug that the dice threw into an adapter."""


class World:
    """What outlives a crash: the dice, the disk and the judge."""

    def __init__(self, dice, judge):
        self.dice, self.judge = dice, judge
        self.disk = MemoryStore()
        self.synced = {}
        """By conversation: the records that would outlive a power cut."""
        self.trouble = dice.choice([0, 0.03, 0.1, 0.25])
        self.disk_trouble = dice.choice([1, 1, 1, 8])
        self.serials = count()

    def unlucky(self, weight=1.0):
        return self.dice.random() < self.trouble * weight

    async def pause(self, most):
        await trio.sleep(self.dice.choice([0, 0, self.dice.uniform(0, most)]))

    async def restored(self, conversation_id):
        async with self.disk.claim(conversation_id) as claim:
            state = State(claim.conversation)
            for record in claim.journal:
                state.apply(record)
            return state.conversation


class Life:
    """The adapters of one process. Once it is `dead`, nothing that it does reaches the world."""

    def __init__(self, world):
        self.world, self.dice = world, world.dice
        self.dead = self.power_cut = False
        self.checkouts = Checkouts(self)
        self._encoder = Encoder(
            Dialect(Endpoint.parse("https://api.deepseek.com"), True, True, "reasoning_content", ""), None
        )

    # The store

    @contextlib.asynccontextmanager
    async def claim(self, conversation_id):
        world, unsynced = self.world, []

        async def write_out(batches):
            for batch in batches:
                await real.append([decode(encode(record), Record) for record in batch], sync=True)
                world.synced.setdefault(conversation_id, []).extend(batch)
            unsynced.clear()

        async def append(records, *, sync):
            if await self._reaches_disk():
                unsynced.append(list(records))
                if sync:
                    await write_out(list(unsynced))

        async def settle(conversation, unchanged):
            if await self._reaches_disk():
                unsynced.clear()
                await real.settle(conversation, unchanged)

        async def unshelve():
            await self._reaches_disk()
            return await real.unshelve()

        async with world.disk.claim(conversation_id) as real:
            try:
                yield SimpleNamespace(
                    conversation=real.conversation,
                    journal=real.journal,
                    append=append,
                    settle=settle,
                    shelve=real.shelve,
                    unshelve=unshelve,
                )
            finally:
                with trio.CancelScope(shield=True):
                    await write_out(
                        unsynced[: self.dice.randint(0, len(unsynced)) if self.power_cut else None]
                    )

    async def keep_rewound(self, copy, origin_id):
        if await self._reaches_disk():
            await self.world.disk.keep_rewound(copy, origin_id)
            self.world.judge.trash[copy.id] = [message.generation_id for message in copy.messages[::2]]

    async def _reaches_disk(self):
        world = self.world
        await world.pause(0.02)
        if world.unlucky(0.3 * world.disk_trouble):
            raise StorageError("The disk is full.")
        if world.unlucky(0.02 * world.disk_trouble):
            raise Injected
        return not self.dead

    # The model

    async def complete(self, request, listener):
        world, dice = self.world, self.dice
        refusal = recipe_refusal(b"".join(self._encoder.body(request, ModelInfo(), {})))
        world.judge.check(refusal is None, f"DeepSeek would refuse a request: {refusal}")
        world.judge.check_results_order(request.entries)
        await world.pause(0.3)
        self._maybe_fail()
        if not request.tools or request.entries[-1].content.startswith(notes.SUMMARISE):
            listener.text("content", json.dumps(self._opinion()))
            return ModelReply("stop")
        words = ["Text. ", "More. ", "Next I'll go on.", "<｜DSML｜ calls>" if world.unlucky() else "é "]
        for kind in ("reasoning", "content"):
            for _ in range(dice.randint(0, 3)):
                listener.text(kind, dice.choice(words))
                await world.pause(0.2)
                self._maybe_fail(0.2)
        calls = [self._call(n) for n in range(dice.choice([0, 0, 0, 1, 1, 2, 3, 5]))]
        if dice.random() < 0.3 and calls and calls[0].name == "subagent":
            calls = [evolve(call, name="subagent") for call in calls]
        for call in calls:
            listener.call_ready(call)
            await world.pause(0.05)
        usage = Usage(1, sum(map(entry_tokens, request.entries)), cost_usd=0.01)
        return ModelReply("length" if world.unlucky(0.3) else "stop", calls, usage)

    def _maybe_fail(self, weight=1.0):
        if self.world.unlucky(weight):
            codes = [
                "unavailable",
                "unavailable",
                "rate_limited",
                "bad_key",
                "content_refused",
                "context_overflow",
                None,
            ]
            code = self.dice.choice(codes)
            raise ModelError(code, code) if code else Injected()

    def _opinion(self):
        pick = self.dice.choice
        return {
            "decision": pick(["approve", "approve", "approve", "revise", "what"]),
            "risk": pick(["routine", "routine", "elevated", "critical"]),
            "confidence": pick(["high", "high", "low"]),
            "verdict": pick(["complete", "incomplete"]),
        }

    def _call(self, index):
        arguments = json.dumps({"serial": next(self.world.serials)})
        return Call(
            f"call_{index}",
            self.dice.choice(["read", "read", "web", "change", "change", "change", "subagent"]),
            arguments[:-2] if self.world.unlucky() else arguments,
        )

    # The workspace

    async def open(self, facts):
        return self._workspace(facts)

    def _workspace(self, facts):
        async def context(*_):
            await self.world.pause(0.05)
            return Context()

        async def rules(*_):
            return []

        tools = {effect: _Tool(self, facts, effect) for effect in ("read", "web", "change")}
        return SimpleNamespace(
            system_prompt="Be useful.",
            tools=tools | {"subagent": _SubagentTool(self)},
            for_subagent=self._workspace,
            trusted=True,
            hooks=None,
            rules=rules,
            allow=rules,
            context=context,
            context_near=context,
            mask=str,
            look=lambda name: Look(),
            as_meant=lambda call: call,
        )

    @contextlib.asynccontextmanager
    async def hold(self, binding, holder, on_wait):
        await self.world.pause(0.01)
        yield

    async def undo(self, binding, request):
        with self.world.judge.mutating(binding):
            await self.world.pause(0.1)
        return UndoOutcome(UndoReport(["./a"], [], []), [TurnUndone(request.generation_ids[0], ["./a"])])


class _Tool:
    def __init__(self, life, facts, effect):
        self.spec = ToolSpec(effect, "A tool.", {"type": "object", "properties": {}})
        self._life, self._facts = life, facts

    async def prepare(self, arguments):
        world, facts, effect = self._life.world, self._facts, self.spec.name

        async def run(progress):
            changes = effect == "change" and not self._life.dead
            if changes:
                world.judge.may_change(facts.generation_id, facts.subagent_id)
                synced = world.synced.get(facts.conversation_id, [])
                world.judge.starting(arguments["serial"], synced, facts.subagent_id)
            with (
                world.judge.calling((facts.generation_id, facts.subagent_id), arguments["serial"], effect),
                world.judge.mutating(facts.binding) if changes else contextlib.nullcontext(),
            ):
                progress.output("Working")
                await world.pause(1)
            if world.unlucky():
                raise world.dice.choice([ToolError("Stale."), Injected()])
            return ToolResult("result " * world.dice.choice([1, 1, 400]))

        await world.pause(0.01)
        return Action(effect, Preview(effect), run, rule=None if effect == "web" else effect)


class _SubagentTool:
    spec = ToolSpec("subagent", "A tool.", {"type": "object", "properties": {}})

    def __init__(self, life):
        self._world = life.world

    async def prepare(self, arguments):
        await self._world.pause(0.01)
        rights = "writes" if arguments["serial"] % 3 else "reads"
        return Action("read", Preview(""), lambda progress: progress.delegate(rights), subagent=rights)
