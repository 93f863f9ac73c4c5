"""A host's tool that runs another conversation: it works, or fails at once with the reason."""

import pytest
import trio

import whalepod
from tests.support.flavours import ask, events_of, every_flavour
from tests.support.harness import eventually, rig, yes
from tests.support.simulation import Reply, call
from whalepod_protocol.events import PhaseChanged


def last_result(request):
    return Reply(request.messages[-1]["content"])


def reporting(*calls):
    """Makes the calls, and then says what the last one gave."""
    return lambda request: (
        last_result(request) if request.messages[-1]["role"] == "tool" else Reply(calls=list(calls))
    )


SCRIPT = {"Go": reporting(call("consult")), "Inner": reporting(call("create_file", path="a", content="x"))}


def consulting(api, chat_for_it, **options):
    """A tool as a host of that flavour would write it."""

    async def awaiting() -> str:
        return (await (await chat_for_it()).run("Inner")).text

    def blocking() -> str:
        # The test's wrappers around the sync API never suspend.
        try:
            awaiting().send(None)
        except StopIteration as stop:
            return stop.value

    return whalepod.tool(blocking if api.name == "sync" else awaiting, name="consult", **options)


@every_flavour
async def test_it_borrows_the_only_slot(api):
    tool = consulting(api, lambda: runtime.new_conversation(), read_only=True)
    async with api.open(SCRIPT, tools=[tool], max_concurrent=1, approve=yes) as (runtime, sim):
        assert (await ask(runtime)).status == "completed"
    assert ((api.work / "a").read_text(), sim.peak_concurrency) == ("x", 1)


@every_flavour
async def test_a_change_under_the_tools_own_lease_fails_and_names_the_tool(api):
    tool = consulting(api, lambda: runtime.new_conversation())
    async with api.open(SCRIPT, tools=[tool], max_concurrent=1, approve=yes) as (runtime, _):
        assert "runs inside the tool consult" in (await ask(runtime)).text
    assert not (api.work / "a").exists()


@every_flavour
async def test_waiting_for_its_own_conversation_fails(api):
    tool = consulting(api, lambda: runtime.conversation(chat.id), read_only=True)
    async with api.open(SCRIPT, tools=[tool]) as (runtime, sim):
        chat = await runtime.new_conversation()
        assert "would wait for ever" in (await chat.run("Go")).text
    assert "Inner" not in [request.prompt for request in sim.chats]


async def test_a_turn_that_waited_for_the_lease_first_fails_once_the_tool_waits_for_it(tmp_path):
    @whalepod.tool
    async def consult() -> str:
        turn = await r.start("Inner")
        await eventually(lambda: any(event.holder for event in r.heard(PhaseChanged, turn)))
        await events_of(turn)
        return turn.outcome.text

    async with rig(tmp_path, SCRIPT, tools=[consult], approve=yes) as r:
        assert "runs inside the tool consult" in (await r.run()).text


async def test_a_prompt_that_the_tool_does_not_wait_for_is_an_ordinary_turn(tmp_path):
    turns = []

    @whalepod.tool
    async def consult() -> None:
        turns.append(await r.start("Inner"))

    async with rig(tmp_path, SCRIPT, tools=[consult], approve=yes, max_concurrent=1) as r:
        await r.run()
        await turns[0].wait()
    assert [request.prompt for request in r.sim.chats] == ["Go", "Go", "Inner", "Inner"]
    assert (r.work / "a").exists()


@pytest.mark.parametrize("cap", [1, 2])
async def test_a_tool_that_gives_up_waiting_leaves_the_cap_whole(tmp_path, cap):
    gate, gave_up = trio.Event(), trio.Event()

    @whalepod.tool(read_only=True)
    async def consult() -> None:
        turn = await r.start("Inner")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turn.wait)
            await eventually(lambda: len(r.sim.chats) == 2 and r.sim.active)
            await trio.sleep(0.01)
            nursery.cancel_scope.cancel()
        gave_up.set()

    script = SCRIPT | {"Inner": Reply("Late.", gate=gate)}
    async with rig(tmp_path, script, tools=[consult], max_concurrent=cap) as r:
        outer = await r.start()
        await gave_up.wait()
        with trio.move_on_after(60 if cap == 2 else 0.1):
            await outer.wait()
        gate.set()
        await outer.wait()
    assert r.sim.peak_concurrency == cap


async def test_conversations_inside_each_other_have_a_limit(tmp_path):
    @whalepod.tool(read_only=True)
    async def consult() -> str:
        return (await r.run()).text

    async with rig(tmp_path, SCRIPT, tools=[consult], max_concurrent=1) as r:
        assert "only 16 deep" in (await r.run()).text


async def test_a_hosts_own_tool_named_subagent_takes_the_place_of_ours(tmp_path):
    own = whalepod.tool(lambda: "The host's", name="subagent", read_only=True)
    async with rig(tmp_path, reporting(call("subagent")), tools=[own]) as r:
        assert (await r.run()).text == "The host's"
