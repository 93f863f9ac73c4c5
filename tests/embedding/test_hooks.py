import subprocess

import pytest

from tests.support.flavours import ask, every_flavour, flavours
from tests.support.harness import yes
from tests.support.simulation import Reply, call
from whalepod import Decision, Hooks, InvalidInput

WRITE = call("create_file", path="a.txt", content="new\n")
LOOK = call("list_directory", path=".")


@every_flavour
async def test_hooks_refuse_add_notes_and_send_the_model_back(api):
    heard = []

    def before_tool(request):
        heard.append((request.tool, request.arguments["path"]))
        return Decision(request.tool != "create_file", note=f"About {request.tool}.")

    async def after_tool(request, result):
        await api.sleep(0)
        return f"It was ok: {result.ok}."

    def turn_end(end):
        heard.append((end.text, end.sent_back))
        return None if end.sent_back else "Test it."

    script = [Reply(calls=[WRITE, LOOK]), Reply("Early."), Reply("Tested.")]
    hooks = Hooks(before_tool=before_tool, after_tool=after_tool, turn_end=turn_end)
    async with api.open(script, hooks=hooks, mode="full-access") as (runtime, sim):
        outcome = await ask(runtime)
    assert (outcome.status, outcome.text, outcome.changes) == ("completed", "Tested.", ())
    assert heard == [("create_file", "a.txt"), ("list_directory", "."), ("Early.", 0), ("Tested.", 1)]
    refused, listed = sim.chats[1].results
    assert refused == "A hook refused this call: About create_file."
    assert "About list_directory." in listed
    assert "It was ok: True." in listed
    assert "Test it." in sim.chats[2].messages[-1]["content"]


@flavours("trio")
@pytest.mark.parametrize("mode", ["plan", "default"])
async def test_a_hook_approves_nothing(api, mode):
    hooks = Hooks(before_tool=lambda request: Decision(True, always="workspace"))
    async with api.open([Reply(calls=[WRITE])], hooks=hooks, mode=mode) as (runtime, _):
        await ask(runtime)
        assert await runtime.rules() == []
    assert not (api.work / "a.txt").exists()


@flavours("trio")
@pytest.mark.parametrize("before_tool", [lambda _: 1 / 0, lambda _: "no", lambda _: False])
async def test_a_guard_that_fails_or_is_unclear_refuses(api, before_tool):
    async with api.open([Reply(calls=[WRITE])], hooks=Hooks(before_tool=before_tool), approve=yes) as (
        runtime,
        _,
    ):
        assert (await ask(runtime)).status == "completed"
    assert not (api.work / "a.txt").exists()


@flavours("trio")
async def test_a_crash_after_a_call_keeps_its_result_and_one_at_the_end_fails_the_turn(api):
    hooks = Hooks(after_tool=lambda *_: 1 / 0, turn_end=lambda _: 1 / 0)
    async with api.open([Reply(calls=[WRITE])], hooks=hooks, approve=yes) as (runtime, _):
        outcome = await ask(runtime)
    assert (outcome.error_code, [each.path for each in outcome.changes]) == ("hook", ["./a.txt"])
    assert "turn_end failed: ZeroDivisionError" in outcome.error


@flavours("trio")
async def test_a_hook_that_is_never_content_ends_the_turn(api):
    async with api.open(Reply("Done."), hooks=Hooks(turn_end=lambda _: "More.")) as (runtime, sim):
        assert ((await ask(runtime)).error_code, len(sim.chats)) == ("hook", 9)


@flavours("trio")
async def test_hooks_hold_for_subagents(api):
    ends = []
    hooks = Hooks(before_tool=lambda request: Decision(request.tool == "subagent"), turn_end=ends.append)
    script = {
        "Go": [Reply(calls=[call("subagent", description="Write", prompt="Inner", write=True)])],
        "Inner": [Reply(calls=[WRITE]), Reply("Refused.")],
    }
    async with api.open(script, hooks=hooks, approve=yes) as (runtime, _):
        await ask(runtime)
    assert not (api.work / "a.txt").exists()
    assert [(end.text, bool(end.subagent_id)) for end in ends] == [("Refused.", True), ("Done.", False)]


@flavours("trio")
@pytest.mark.parametrize("git", ["none", "tracks", "ignores"])
async def test_what_a_formatter_changes_is_the_turns_and_counts_as_seen(api, git):
    file = api.work / "a.txt"
    if git != "none":
        subprocess.run(["git", "init", "-q", api.work], check=True)
        (api.work / ".gitignore").write_text("a.txt\n" * (git == "ignores"))

    def shout(request, result):
        file.write_text(file.read_text().upper())

    script = [Reply(calls=[WRITE]), Reply(calls=[call("create_file", path="a.txt", content="newer\n")])]
    async with api.open(script, hooks=Hooks(after_tool=shout), approve=yes) as (runtime, sim):
        turn = await (await runtime.new_conversation()).send("Go")
        outcome = await turn.wait()
        assert (file.read_text(), len(outcome.changes)) == ("NEWER\n", 4)
        assert "-new\n+NEW" in sim.chats[1].results[0]
        assert (await turn.chat.view()).conversation.messages[-1].notices == ()
        report = await turn.undo()
        assert (report.reverted, report.conflicts, file.exists()) == (["./a.txt"], [], False)


@flavours("trio")
async def test_a_file_that_the_user_changed_unseen_is_not_made_seen_by_a_formatter(api):
    subprocess.run(["git", "init", "-q", api.work], check=True)
    other = api.work / "b.txt"
    other.write_text("old\n")

    def after_tool(request, result):
        other.write_text("the user's\n" if request.tool == "read_file" else other.read_text().upper())

    calls = [call("read_file", path="b.txt"), WRITE, call("create_file", path="b.txt", content="lost\n")]
    script = [Reply(calls=[each]) for each in calls]
    async with api.open(script, hooks=Hooks(after_tool=after_tool), approve=yes) as (runtime, _):
        outcome = await ask(runtime)
    assert [each.path for each in outcome.changes] == ["./a.txt", "./b.txt"]
    assert other.read_text() == "THE USER'S\n"


@flavours("trio", "aio")
async def test_a_hook_holds_the_lease_and_a_stop_in_it_loses_no_change(api):
    async def linger(request, result):
        if request.arguments["path"] == "a.txt":
            (api.work / "a.txt").write_text("formatted\n")
            await api.sleep(600)

    script = {
        "First": [Reply(calls=[WRITE])],
        "Second": [Reply(calls=[call("create_file", path="b", content="")])],
    }
    async with api.open(script, hooks=Hooks(after_tool=linger), approve=yes) as (runtime, _):
        first = await (await runtime.new_conversation()).send("First")
        await api.until(lambda: [each.read_text() for each in api.work.glob("a.txt")] == ["formatted\n"])
        second = await (await runtime.new_conversation()).send("Second")
        async with second.events() as events:
            async for event in events:
                if getattr(event, "phase", "") == "waiting_lock":
                    await first.stop()
        outcome = await first.wait()
        assert (outcome.status, len(outcome.changes)) == ("cancelled", 2)
        assert (await first.undo()).reverted == ["./a.txt"]


@flavours("trio")
async def test_what_is_no_hook_is_refused_at_once(api):
    for wrong in {"before_tool": print}, Hooks(after_tool="ruff format"):
        with pytest.raises(InvalidInput, match="hooks"):
            async with api.open(hooks=wrong):
                pass
