"""Subagents through the public API, against the simulator."""

import json

import pytest
import trio

from tests.support.harness import eventually, rig, runtime_on, yes
from tests.support.probes import Probe
from tests.support.simulation import Call, Reply, call, simulation
from whalepod_protocol import events as ev


def delegating(*prompts, **options):
    calls = [call("subagent", description=prompt, prompt=prompt, **options) for prompt in prompts]
    return [Reply(calls=calls), Reply("Merged.")]


def calling(*calls):
    return [Reply(calls=list(calls)), Reply("Finished.")]


def inner(r, kind):
    return [each.event for each in r.heard(ev.SubagentEvent) if isinstance(each.event, kind)]


def results(r):
    return [(result.status, result.result) for result in r.results]


def ids_of_subagents(r):
    return r.heard(ev.ToolGroupAdded)[0].event.tool_call_ids


@pytest.mark.parametrize(("number", "cap"), [(8, 1), (8, 4), (8, 16), (20, 16)])
async def test_subagents_finish_with_the_peak_exactly_at_the_limit(tmp_path, number, cap):
    gate, limit = trio.Event(), min(number, cap)
    tasks = [f"Task {n:02}" for n in range(number)]
    script = {"Go": delegating(*tasks)} | {task: Reply(f"Found {task}", gate=gate) for task in tasks}
    async with rig(tmp_path, script, max_concurrent=cap) as r:
        turn = await r.start()
        await eventually(lambda: r.sim.active == limit and len(r.heard(ev.ToolCallMoved)) == number)
        assert len(inner(r, ev.GenerationAccepted)) == limit
        gate.set()
        outcome = await turn.wait()
    assert r.sim.peak_concurrency == limit
    assert results(r) == [("completed", f"Found {task}") for task in tasks]
    assert (outcome.text, outcome.usage.requests) == ("Merged.", number + 2)


async def test_they_keep_the_turns_place_ahead_of_a_younger_prompt(tmp_path):
    gate = trio.Event()
    first, last = delegating("One", "Two", "Three")
    async with rig(tmp_path, {"Go": [Reply(calls=first.calls, gate=gate), last]}, max_concurrent=1) as r:
        older, younger = await r.start(), await r.start("Younger")
        gate.set()
        await older.wait()
        await younger.wait()
    assert [each.prompt for each in r.sim.chats] == ["Go", "One", "Two", "Three", "Go", "Younger"]


async def test_a_first_request_has_the_parents_system_prompt_and_tools_and_none_of_its_history(tmp_path):
    async with rig(tmp_path, {"Go": delegating("Look", "Seek")}, {"AGENTS.md": "Be brief."}) as r:
        await r.run("Go, and keep this to yourself")
    parent, child = (json.loads(request.raw) for request in r.sim.chats[:2])
    assert (child["tools"], child["messages"][0]) == (parent["tools"], parent["messages"][0])
    [task] = child["messages"][1:]
    assert "Be brief." in task["content"]
    assert "keep this" not in task["content"]
    # DeepSeek stores a prefix once two requests have parted ways after it, so the very first may miss.
    assert max(each.usage.cache_hit_rate for each in inner(r, ev.UsageReported)) > 0.75


async def test_stop_ends_every_request_and_the_conversation_goes_on(tmp_path):
    tasks = [f"Task {n}" for n in range(8)]
    script = {"Go": delegating(*tasks), "Task": Reply("So far so good", gate=trio.Event(), after=2)}
    async with rig(tmp_path, script, max_concurrent=4) as r:
        turn = await r.start()
        await eventually(lambda: len({each.event_id for each in inner(r, ev.Delta)}) == 4)
        await turn.stop()
        assert (await turn.wait()).status == "cancelled"
        await eventually(lambda: r.sim.active == 0)
        assert len(r.sim.chats) == 5
        assert [each.status for each in inner(r, ev.StreamDone)] == ["cancelled"] * 4
        assert all("So" in text for _, text in results(r)[:4])
        assert all("before it began" in text for _, text in results(r)[4:])
        assert (await turn.chat.run("Next")).status == "completed"


async def test_one_is_stopped_alone_whether_it_runs_or_waits_for_a_slot(tmp_path):
    script = {
        "Go": delegating("Slow", "Never", "Quick"),
        "Slow": Reply("Half way", gate=trio.Event(), after=1),
    }
    async with rig(tmp_path, script, max_concurrent=1) as r:
        turn = await r.start()
        await eventually(lambda: inner(r, ev.Delta) and len(r.heard(ev.ToolCallMoved)) == 3)
        slow, never, _ = ids_of_subagents(r)
        assert not await turn.chat.stop(turn.generation_id, "unknown")
        assert await turn.chat.stop(turn.generation_id, never)
        assert await turn.chat.stop(turn.generation_id, slow)
        assert (await turn.wait()).text == "Merged."
    assert [status for status, _ in results(r)] == ["cancelled", "cancelled", "completed"]
    assert "stopped by the user" in results(r)[0][1]
    assert "Half" in results(r)[0][1]
    assert "Never" not in [request.prompt for request in r.sim.chats]


async def test_one_that_fails_gives_the_cause_and_what_it_had(tmp_path):
    work = Reply("It is in a.py.", calls=[call("create_file", path="b.py", content="x")])
    script = {"Go": delegating("Try", write=True), "Try": [work, Reply(fault=402)]}
    async with rig(tmp_path, script, approve=yes) as r:
        outcome = await r.run()
    [(status, text)] = results(r)
    assert (status, outcome.status) == ("error", "completed")
    assert all(part in text for part in ("balance", "It is in a.py.", "create_file", "changed ./b.py"))


@pytest.mark.parametrize(
    ("write", "mode", "reason"), [(False, "full-access", "without `write`"), (True, "plan", "plan mode")]
)
async def test_it_has_no_more_rights_than_it_was_given_and_starts_no_subagent(tmp_path, write, mode, reason):
    attempts = call("create_file", path="b", content="x"), call("subagent", description="", prompt="More")
    script = {"Go": delegating("Try", write=write), "Try": calling(*attempts)}
    async with rig(tmp_path, script, mode=mode, approve=yes) as r:
        await r.run()
    refused, nested = inner(r, ev.ToolCallResult)
    assert (refused.status, nested.status) == ("rejected", "error")
    assert reason in refused.result
    assert "cannot start subagents" in nested.result
    assert not (r.work / "b").exists()


async def test_writers_ask_at_once_under_ids_of_their_own_and_one_undo_takes_all_back(tmp_path):
    def edit(word):
        arguments = json.dumps({"path": "a", "search": word, "replace": word.upper()})
        return calling(Call("edit_file", arguments, id="call_0"))

    text = "one\n" + "filler\n" * 9 + "two\n"
    script = {"Go": delegating("First", "Second", write=True), "First": edit("one"), "Second": edit("two")}
    async with rig(tmp_path, script, {"a": text}, attended=True) as r:
        turn = await r.start()
        await r.until(ev.ConfirmationRequired, count=2)
        asked = [event.tool_calls[0] for event in r.heard(ev.ConfirmationRequired)]
        assert {event.generation_id for event in r.heard(ev.ConfirmationRequired)} == {turn.generation_id}
        assert {each.subagent_id for each in asked} == set(ids_of_subagents(r))
        assert len({each.id for each in asked}) == 2
        assert (await turn.chat.view()).phase.phase == "waiting_user"
        for each in asked:
            await turn.approve(each.id)
        assert [change.path for change in (await turn.wait()).changes] == ["./a", "./a"]
        assert (r.work / "a").read_text() == text.replace("one", "ONE").replace("two", "TWO")
        await turn.undo()
    assert (r.work / "a").read_text() == text


async def test_changes_of_writers_never_overlap_and_a_later_read_waits_for_them(tmp_path):
    change, look = Probe("change", "change", held=True), Probe("look", "read")
    writers = delegating("Task 1", "Task 2", write=True)[0].calls
    script = {"Go": calling(*writers, call("look")), "Task": calling(call("change"))}
    async with rig(tmp_path, script, tools=[change, look], approve=yes) as r:
        turn = await r.start()
        await eventually(lambda: any(each.holder for each in inner(r, ev.PhaseChanged)))
        assert not look.runs
        change.release.set()
        await turn.wait()
    assert (len(change.runs), change.peak, len(look.runs)) == (2, 1, 1)


async def test_it_cannot_overwrite_what_only_its_parent_has_read(tmp_path):
    script = {
        "Go": [Reply(calls=[call("read_file", path="a")]), *delegating("Try", write=True)],
        "Try": calling(call("create_file", path="a", content="new")),
    }
    async with rig(tmp_path, script, {"a": "old"}, approve=yes) as r:
        await r.run()
    assert (inner(r, ev.ToolCallResult)[0].status, (r.work / "a").read_text()) == ("error", "old")


async def test_the_reviewer_judges_its_changes_by_the_users_words(tmp_path):
    script = {
        "Go": delegating("Delete all", write=True),
        "Delete all": calling(call("delete_file", path="a")),
    }
    async with rig(tmp_path, script, {"a": "x"}, mode="auto-approve") as r:
        await r.run()
    [review] = (json.loads(each.raw) for each in r.sim.requests if b"change reviewer" in each.raw)
    assert json.loads(review["messages"][-1]["content"])["userRequest"] == "Go"


async def test_the_turns_deadline_covers_the_tree(tmp_path):
    async with rig(tmp_path, {"Go": delegating("A", "B"), "": Reply("Late", gate=trio.Event())}) as r:
        assert (await r.run(timeout=1)).error_code == "deadline"
        await eventually(lambda: r.sim.active == 0)
    assert len(inner(r, ev.StreamDone)) == len(inner(r, ev.GenerationAccepted))


def endless(request):
    return Reply("word " * 2000, calls=[call("look", say=str(len(request.raw)))])


async def test_the_turns_budget_covers_the_tree(tmp_path):
    script = {"Go": delegating("Task 1", "Task 2"), "Task": endless}
    async with rig(tmp_path, script, tools=[Probe("look", "read")]) as r:
        outcome = await r.run(budget_usd=0.005)
    assert outcome.error_code == "spending_limit"
    dearest = max(each.usage.cost_usd for each in r.heard(ev.UsageReported))
    assert 0.005 <= outcome.usage.cost_usd < 0.005 + 2 * dearest


async def test_the_whole_tree_asks_once_about_the_spending_limit(tmp_path):
    asked = []
    script = {"Go": delegating("Task 1", "Task 2", "Task 3"), "Task": endless}
    options = {"tools": [Probe("look", "read")], "approve": asked.append, "spending_limit_usd": 0.005}
    async with rig(tmp_path, script, **options) as r:
        assert (await r.run()).error_code == "spending_limit"
    assert [request.tool for request in asked] == ["spending_limit"]


async def test_they_are_stored_with_their_own_timeline_and_cost(tmp_path):
    script = {"Go": delegating("Look"), "Look": calling(call("read_file", path="a"))}
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, {"a": "the content"}) as r:
            await (turn := await r.start()).wait()
        async with runtime_on(sim, tmp_path) as again:
            chat = await again.runtime.conversation(turn.chat.id)
            answer = (await chat.view()).conversation.messages[-1]
            (_, exported), (_, markdown) = await chat.export("json"), await chat.export()
    [subagent] = answer.subagents
    assert (answer.content, subagent.content) == ("Merged.", "Finished.")
    assert (answer.usage.requests, subagent.usage.requests) == (4, 2)
    assert (subagent.id, subagent.transcript) == (answer.tool_calls[0].tool_call_id, [])
    assert len(json.loads(exported)["messages"][-1]["subagents"][0]["transcript"]) == 4
    assert "> **read_file** (completed)" in markdown


async def test_a_key_that_two_subagents_stream_in_pieces_stays_off_the_disk(tmp_path):
    gate = trio.Event()

    def say_key(request):
        return Reply(f"It is {r.sim.key} indeed. " * 3, pace=30, calls=[call("look")])

    look = Probe("look", "read")
    look.release = gate
    async with rig(tmp_path, {"Go": delegating("Task 1", "Task 2"), "Task": say_key}, tools=[look]) as r:
        turn = await r.start()

        def journal():
            return b"".join(path.read_bytes() for path in (tmp_path / "home").rglob(f"{turn.chat.id}*.jsonl"))

        await eventually(lambda: journal().count(b'"streamTimelineToolGroup"') == 3)
        said = {}
        for line in journal().splitlines()[1:]:
            for record in json.loads(line)["records"]:
                if (event := record.get("event", {})).get("type") == "streamTimelineDelta":
                    said[event["eventId"]] = said.get(event["eventId"], "") + event["content"]
        await turn.stop()
    assert [text.count("indeed") for text in said.values()] == [3, 3]
    assert not any(r.sim.key in text for text in said.values())
