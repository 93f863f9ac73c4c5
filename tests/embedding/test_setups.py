import pytest

import whalepod
from tests.support.flavours import ask, every_flavour, flavours
from tests.support.simulation import Reply, call
from whalepod import InvalidInput


@whalepod.tool(read_only=True)
def stock(item: str) -> int:
    """How many are in stock."""
    return len(item)


def offered(sim):
    return sim.chats[-1].messages[0]["content"].partition("\n")[0], sim.chats[-1].tools


@every_flavour
async def test_a_conversation_and_its_forks_have_their_own_instructions_and_tools(api):
    own = {"instructions": "You count.", "builtin_tools": ["read_file"], "tools": [stock]}
    async with api.open([Reply(calls=[call("stock", item="mug")])], instructions="Usual.") as (runtime, sim):
        chat = await runtime.new_conversation(**own)
        await chat.run("Go")
        assert (offered(sim), sim.chats[-1].results) == (("You count.", ["read_file", "stock"]), ["3"])
        await ask(runtime, "Other")
        assert offered(sim)[0] == "Usual."
        assert "no tool 'stock'" in sim.chats[-1].results[0]
        for same in await chat.fork(), await runtime.conversation(chat.id):
            await same.run("More")
            assert offered(sim) == ("You count.", ["read_file", "stock"])
    async with api.open() as (runtime, sim):
        await (await runtime.conversation(chat.id, **own)).run("After a restart")
        assert offered(sim) == ("You count.", ["read_file", "stock"])


@flavours("trio")
async def test_mistakes_are_refused_at_the_call(api):
    async with api.open() as (runtime, _):
        for wrong, why in [
            ({"tools": [stock, stock]}, "Two tools"),
            ({"tools": [offered]}, "not a tool yet"),
            ({"builtin_tools": ["nothing"]}, "no built-in tool"),
        ]:
            with pytest.raises(InvalidInput, match=why):
                await runtime.new_conversation(**wrong)
        for wrong in 0, 1.5, 2**70:
            with pytest.raises(InvalidInput, match="rounds"):
                await ask(runtime, max_rounds=wrong)


def busy(request):
    return Reply(calls=[call("stock", item="x" * request.round)])


@every_flavour
async def test_a_limit_on_rounds_ends_a_turn_and_each_of_its_subagents(api):
    delegate = [Reply(calls=[call("subagent", description="Count", prompt="Busy")]), Reply("Over.")]
    async with api.open({"Busy": busy, "Delegate": delegate}, tools=[stock]) as (runtime, sim):
        outcome = await ask(runtime, "Busy", max_rounds=3)
        assert (outcome.error_code, len(sim.chats)) == ("round_limit", 3)
        outcome = await ask(runtime, "Delegate", max_rounds=2)
        assert (outcome.status, len(sim.chats)) == ("completed", 3 + 2 + 2)
        assert "limit on rounds" in sim.chats[-1].results[0]
