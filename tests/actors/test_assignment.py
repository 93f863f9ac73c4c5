"""A generation needs nothing but its assignment: no supervisor, conversation, store or runtime."""

import contextlib
from types import SimpleNamespace

import trio
from attrs import evolve

from tests.support.harness import eventually
from tests.support.probes import Probe
from whalepod_actors.assignment import Assignment
from whalepod_actors.callers import Callers
from whalepod_actors.gateway import Gateway
from whalepod_actors.generation import Generation
from whalepod_actors.messages import Decide, Decision
from whalepod_actors.ports.model import ModelError, ModelReply
from whalepod_actors.ports.tools import Action, ToolResult, ToolSpec
from whalepod_actors.ports.workspace import Context
from whalepod_actors.rules import turns
from whalepod_actors.slots import HeldSlot, Slots
from whalepod_actors.turn_log import TurnLog
from whalepod_actors.write_lock import WriteLocks
from whalepod_protocol import events
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation, Prompt
from whalepod_protocol.looks import stored_look
from whalepod_protocol.settings import Settings
from whalepod_protocol.timeline import Preview
from whalepod_protocol.transcript import Call
from whalepod_protocol.workspace import Binding


class Records:
    """A log of one turn, in memory."""

    def __init__(self, text):
        self.state = State(Conversation("chat", "", 0, 0, "", "", Binding("", "", "1", ())))
        self.prompt, self.outcomes = Prompt(text, text, 0), []
        self.record(turns.acceptance(self.state, self.prompt, text, Settings(), 0))
        self.log = TurnLog(self, text)

    def record(self, record):
        self.state.apply(record)

    async def commit(self, record):
        self.record(record)

    def conclude(self, terminal):
        for record in [*turns.loose_ends(self.state), terminal]:
            self.record(record)
        self.outcomes.append(terminal)

    @property
    def transcript(self):
        return [entry.content for entry in self.state.view]


class Obedient:
    """Calls the tool that the prompt names, and then says what it gave."""

    async def complete(self, request, listener):
        last = request.entries[-1]
        if last.role == "user":
            return ModelReply("stop", [Call("1", last.content, "{}")])
        listener.text("content", f"It gave: {last.content}")
        return ModelReply("stop")


def assign(records, tools, nursery, gateway=None):
    async def no_context(*_):
        return Context()

    async def no_rules():
        return []

    async def open_workspace(facts):
        return SimpleNamespace(
            system_prompt="",
            tools={tool.spec.name: tool for tool in tools},
            trusted=True,
            hooks=None,
            rules=no_rules,
            context=no_context,
            mask=str,
            look=stored_look,
            as_meant=lambda call: call,
        )

    gateway = gateway or Gateway(Obedient())
    return Assignment(
        prompt=records.prompt,
        settings=Settings(),
        mode=lambda: "default",
        log=records.log,
        gateway=lambda: gateway,
        open_workspace=open_workspace,
        locks=WriteLocks(lambda *_: contextlib.nullcontext(), lambda lock: nursery.start_soon(lock.run)),
        slot=HeldSlot(Slots(1, print), None, 0),
        callers=Callers(),
        report=records.conclude,
        now=lambda: 0,
        redact=str,
        attended=True,
    )


async def test_a_bare_assignment_runs_a_turn_with_a_question_and_a_change(nursery):
    records, change = Records("change"), Probe("change", "change")
    generation = Generation(assign(records, [change], nursery))
    nursery.start_soon(generation.run)
    await eventually(lambda: generation.state == "waiting_user")
    assert not change.runs
    await generation.ask(Decide("change", "1", Decision(True)))
    await eventually(lambda: records.outcomes)
    assert records.outcomes == [events.StreamDone("chat", "change", "completed", 0)]
    assert len(change.runs) == 1
    [prompt, _, result, answer] = records.transcript
    assert (prompt, answer) == ("change", f"It gave: {result}")


class Delegate:
    """A tool that runs a generation of its own, on its parent's assignment with another log."""

    spec = ToolSpec("delegate", "", {})

    def __init__(self):
        self.parent, self.records = None, Records("look")

    async def prepare(self, arguments):
        async def run(progress):
            records = self.records
            child = evolve(self.parent, prompt=records.prompt, log=records.log, report=records.conclude)
            await Generation(child).run()
            return ToolResult(records.transcript[-1])

        return Action("read", Preview("Delegate"), run)


async def test_a_tool_call_can_start_a_generation_with_its_own_transcript(nursery):
    records, delegate = Records("delegate"), Delegate()
    delegate.parent = assign(records, [delegate, Probe("look", "read")], nursery)
    await Generation(delegate.parent).run()
    assert [each.status for each in delegate.records.outcomes + records.outcomes] == [
        "completed",
        "completed",
    ]
    [_, _, _, answer] = delegate.records.transcript
    assert records.transcript == ["delegate", "", answer, f"It gave: {answer}"]


async def test_halting_a_generation_ends_one_that_its_call_started(nursery):
    records, delegate = Records("delegate"), Delegate()
    look = Probe("look", "read", held=True)
    delegate.parent = assign(records, [delegate, look], nursery)
    nursery.start_soon((generation := Generation(delegate.parent)).run)
    await eventually(lambda: look.active)
    generation.halt("user_cancelled")
    await eventually(lambda: records.outcomes)
    assert (look.active, len(delegate.records.outcomes), records.outcomes[0].status) == (0, 1, "cancelled")


async def test_one_refusal_pauses_every_generation_on_that_gateway(nursery, autojump_clock):
    asked_at = []

    class Limited:
        async def complete(self, request, listener):
            asked_at.append(trio.current_time())
            if len(asked_at) == 1:
                raise ModelError("rate_limited", "Slow down.", retry_after=60)
            listener.text("content", "Done.")
            return ModelReply("stop")

    gateway = Gateway(Limited())
    nursery.start_soon(Generation(assign(Records("first"), [], nursery, gateway)).run)
    await trio.sleep(1)
    await Generation(assign(Records("second"), [], nursery, gateway)).run()
    assert min(asked_at[1:]) >= 60
