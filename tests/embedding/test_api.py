"""What a host can do, in each of the three APIs."""

import inspect
import re
import threading
from pathlib import Path

import pytest

import whalepod
from tests.support.flavours import ask, events_of, every_flavour, flavours
from tests.support.simulation import Reply, call
from whalepod import events

CREATE = Reply(calls=[call("create_file", path="a.txt", content="hi\n")])


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@flavours("trio")
async def test_the_three_apis_have_the_same_names_and_the_manual_has_them_all(api):
    async with api.open() as (runtime, _):
        chat = await runtime.new_conversation()
        handles = {"Runtime": runtime, "Chat": chat, "Turn": await chat.send("Go")}
    manual = (Path(__file__).parents[2] / "docs/embedding.md").read_text()
    documented = {word for code in re.findall("`([^`\n]+)`", manual) for word in re.findall(r"\w+", code)}
    assert set(whalepod.__all__) <= documented
    assert set(inspect.signature(whalepod.open_runtime).parameters) <= documented
    for module in (whalepod.aio, whalepod.sync):
        assert all(hasattr(module, name) for name in whalepod.__all__)
        for name, handle in handles.items():
            assert public(getattr(module, name)) == public(handle) <= documented
            for method, function in inspect.getmembers(getattr(module, name), inspect.isfunction):
                if not method.startswith("_"):
                    expected = inspect.signature(getattr(type(handle), method))
                    assert inspect.signature(function).parameters == expected.parameters


@every_flavour
async def test_a_turn_streams_and_can_be_read_again_after_the_runtime_has_closed(api):
    words = [f" {number}" for number in range(1000)]
    heard = []
    async with api.open([Reply(words)]) as (runtime, _):
        with runtime.events.listening(heard.append):
            turn = await (await runtime.new_conversation()).send("Count")
            live = await events_of(turn)
            await api.until(lambda: live[-1] in heard)
        assert [each.id for each in (await runtime.history()).summaries] == [turn.chat.id]
    assert isinstance(live[0], events.GenerationAccepted)
    assert isinstance(live[-1], events.StreamDone)
    assert "".join(each.content for each in live if isinstance(each, events.Delta)) == "".join(words)
    assert (
        await events_of(turn) == live == [each for each in heard if isinstance(each, events.GenerationEvent)]
    )
    assert (await turn.wait()).text == "".join(words)


@every_flavour
async def test_two_runtimes_in_one_process_share_nothing_and_outlive_each_other(api):
    gate = threading.Event()
    async with api.open(Reply("one", gate=gate), instructions="Be the first.") as (first, first_sim):
        waiting = await (await first.new_conversation()).send("Go")
        async with api.open(Reply("two"), home=api.tmp_path / "other") as (second, second_sim):
            assert (await ask(second)).text == "two"
            assert len((await second.history()).summaries) == 1
        gate.set()
        assert (await waiting.wait()).text == "one"
    assert first_sim.key != second_sim.key
    assert first_sim.chats[0].messages[0]["content"].startswith("Be the first.")
    assert second_sim.chats[0].messages[0]["content"].startswith(whalepod.INSTRUCTIONS)


@every_flavour
@pytest.mark.parametrize("kind", ["plain", "async", "lambda"])
async def test_an_approver_decides(api, kind):
    asked = []

    def plain(request):
        asked.append(request)
        return len(asked) > 1 or whalepod.Decision(False, note="Not yet.")

    async def waiting(request):
        await api.sleep(0)
        return plain(request)

    approve = {"plain": plain, "async": waiting, "lambda": lambda request: waiting(request)}[kind]
    async with api.open([CREATE], approve=approve) as (runtime, sim):
        await ask(runtime, "First")
        assert "Not yet." in sim.chats[-1].results[0]
        assert not (api.work / "a.txt").exists()
        await ask(runtime, "Second")
    assert (api.work / "a.txt").read_text() == "hi\n"
    assert (asked[0].tool, asked[0].arguments["path"]) == ("create_file", "a.txt")


@every_flavour
async def test_an_attended_host_answers_from_the_events_and_can_undo(api):
    async with api.open([CREATE], attended=True) as (runtime, _):
        turn = await (await runtime.new_conversation()).send("Go")
        async with turn.events() as stream:
            async for event in stream:
                if isinstance(event, events.ConfirmationRequired):
                    await turn.approve(event.tool_calls[0].id)
        assert (api.work / "a.txt").exists()
        await turn.undo()
        assert not (api.work / "a.txt").exists()
        assert (await (await turn.chat.fork()).run("Again")).status == "completed"


@every_flavour
async def test_conversations_have_their_own_workspaces_under_one_cap(api):
    gate = threading.Event()
    folders = [api.tmp_path / name for name in "abcd"]
    script = [Reply(calls=CREATE.calls, gate=gate)]
    async with api.open(script, workspace=None, max_concurrent=2, approve=lambda _: True) as (runtime, sim):
        turns = []
        for folder in folders:
            folder.mkdir()
            turns.append(await (await runtime.new_conversation(workspace=folder)).send(folder.name))
        await api.until(lambda: sim.active == 2)
        gate.set()
        assert [(await turn.wait()).status for turn in turns] == ["completed"] * 4
    assert sim.peak_concurrency == 2
    assert all((folder / "a.txt").exists() for folder in folders)


@every_flavour
async def test_a_turn_ends_at_its_deadline_or_its_budget(api):
    script = {"slow": Reply(fault="stall"), "dear": Reply(calls=[call("list_directory", path=".")])}
    async with api.open(script) as (runtime, _):
        assert (await ask(runtime, "slow", timeout=0.05)).error_code == "deadline"
        assert (await ask(runtime, "dear", budget_usd=1e-9)).error_code == "spending_limit"


@flavours("trio")
@pytest.mark.parametrize("names", [[], ["read_file"]])
async def test_only_the_chosen_built_in_tools_are_offered(api, names):
    async with api.open(builtin_tools=names, workspace=api.work if names else None) as (runtime, sim):
        await ask(runtime)
    assert list(sim.chats[0].tools) == names


@flavours("trio")
async def test_a_host_that_picks_its_tools_gets_only_the_mcp_servers_that_it_names(api):
    async with api.open() as (runtime, _):
        await runtime.save_settings({"mcpServers": {"saved": {"command": "unused", "disabled": True}}})
    own = {"own": {"command": "unused", "disabled": True}}
    for options, names in [
        ({}, ["saved"]),
        ({"builtin_tools": ()}, []),
        ({"builtin_tools": (), "mcp_servers": own}, ["own"]),
    ]:
        async with api.open(**options) as (runtime, _):
            assert list(runtime.settings.mcp_servers) == names


@every_flavour
async def test_closing_interrupts_a_turn_and_gives_the_host_its_own_exception(api):
    turns = []

    async def fail_in_mid_turn():
        async with api.open(Reply(fault="stall")) as (runtime, sim):
            turns.append(await (await runtime.new_conversation()).send("Go"))
            await api.until(lambda: sim.active)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await fail_in_mid_turn()
    assert (await turns[0].wait()).status == "interrupted"
