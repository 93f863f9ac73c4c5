"""Recovery from what servers and models get wrong."""

import pytest
import trio

from tests.support.harness import eventually, rig, yes
from tests.support.probes import Probe
from tests.support.simulation import Call, Reply, call
from whalepod.models.api import Deadlines
from whalepod_actors import gateway
from whalepod_actors.rules.markup import MarkupFilter
from whalepod_actors.rules.premature import looks_premature
from whalepod_protocol import events

INCOMPLETE = {"completion_review": Reply.json(verdict="incomplete", reason="It stopped.")}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(gateway, "_FIRST_DELAYS", {"unavailable": 0.001, "rate_limited": 0.001})


@pytest.mark.parametrize(
    "fault",
    [
        429,
        500,
        503,
        "drop",
        "no_finish",
        "error",
        "aborted",
        "insufficient_system_resource",
        "dsml",
        "empty",
        "stall",
    ],
)
async def test_a_transient_fault_is_retried_and_doubles_no_text(tmp_path, fault):
    async with rig(
        tmp_path, [Reply("The answer.", fault=fault), Reply("The answer.")], simulator={"keep_alive": 0.02}
    ) as r:
        if fault == "stall":
            r.runtime._core.deepseek._deadlines = Deadlines(stall=1)
        turn = await r.start()
        outcome = await turn.wait()
        stored = (await turn.chat.view()).conversation.messages[1]
    assert (outcome.status, outcome.text, stored.content) == ("completed", "The answer.", "The answer.")
    assert "DSML" not in "".join(delta.content for delta in r.heard(events.Delta))


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        (Reply(fault=503), "unavailable", 3),
        (Reply(fault=401), "bad_key", 1),
        (Reply(fault=402), "no_balance", 1),
        (Reply(reasoning="Only thought."), "empty_reply", 2),
        (Reply(reasoning="Only thought", finish="length"), "output_limit", 2),
        (Reply("On and on", finish="length"), "output_limit", 3),
    ],
)
async def test_a_lasting_fault_fails_visibly_and_the_conversation_goes_on(tmp_path, reply, code, requests):
    async with rig(tmp_path, reply) as r:
        turn = await r.start()
        outcome = await turn.wait()
        assert (outcome.status, outcome.error_code, len(r.sim.requests)) == ("error", code, requests)
        r.sim.script = Reply("Back.")
        assert (await (await turn.chat.continue_turn(turn.generation_id)).wait()).text == "Back."


async def test_an_answer_cut_at_the_output_limit_is_continued(tmp_path):
    async with rig(tmp_path, [Reply("First hal", finish="length"), Reply("f and second.")]) as r:
        assert (await r.run()).text == "First half and second."


@pytest.mark.parametrize("arguments", ['{"path":"a","content":"par', ""])
async def test_a_call_that_was_cut_off_never_runs_but_a_whole_one_before_it_does(tmp_path, arguments):
    calls = [call("create_file", path="whole", content="x"), Call("create_file", arguments)]
    async with rig(tmp_path, [Reply(calls=calls, finish="length")], approve=yes) as r:
        assert (await r.run()).status == "completed"
    assert [path.name for path in r.work.iterdir()] == ["whole"]
    assert "cut off" in r.sim.chats[1].results[1]


async def test_broken_surrogates_never_wedge_a_conversation(tmp_path):
    async with rig(tmp_path, [Reply("Odd text", fault="surrogate")]) as r:
        turn = await r.start("A broken paste \ud83d")
        await turn.wait()
        assert (await (await turn.chat.send("Again")).wait()).status == "completed"


async def test_one_429_makes_other_conversations_wait_too(tmp_path):
    arrived = {}

    def script(request):
        first = not arrived
        arrived.setdefault(request.prompt, trio.current_time())
        return Reply(fault=429, retry_after=1) if first else Reply("Fine.")

    async with rig(tmp_path, script) as r:
        await r.start("limited")
        await eventually(lambda: any(phase.phase == "retrying" for phase in r.heard(events.PhaseChanged)))
        await r.run("bystander")
    assert arrived["bystander"] >= arrived["limited"] + 1


async def test_a_result_that_moderation_refuses_is_dropped_so_that_the_chat_can_go_on(tmp_path):
    script = [Reply(calls=[call("read_file", path="f")]), Reply("Went on.")]
    async with rig(tmp_path, script, {"f": "forbidden words"}, simulator={"risky": "forbidden words"}) as r:
        turn = await r.start()
        outcome = await turn.wait()
        assert (outcome.error_code, "you can go on" in outcome.error) == ("content_refused", True)
        assert (await (await turn.chat.continue_turn(turn.generation_id)).wait()).status == "completed"
        assert "forbidden words" in (await turn.chat.view()).conversation.messages[1].tool_calls[0].result


@pytest.mark.parametrize(
    "text", ["Next I'll fix b.py.", "接下来我将修复 b.py。", "Ahora voy a arreglar b.py."]
)
async def test_a_premature_stop_is_nudged_once_and_then_fails_as_incomplete(tmp_path, text):
    script = [Reply(calls=[call("read_file", path="a")]), Reply(text), Reply(text)]
    async with rig(tmp_path, script, {"a": "x"}, simulator=INCOMPLETE) as r:
        outcome = await r.run()
    assert (outcome.status, outcome.error_code, outcome.text) == ("error", "incomplete", text)
    assert (len(r.sim.chats), outcome.usage.requests) == (3, 5)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed. The tests pass.",
        "Shall I fix b.py next?",
        "Let me know if you need more.",
        "¿Voy a arreglar b.py?",
        "需要我继续吗？",
        "I'll wait: which one do you want?",
    ],
)
def test_an_answer_or_a_question_costs_no_review(text):
    assert not looks_premature(text)


async def test_a_failed_completion_review_changes_nothing(tmp_path):
    async with rig(
        tmp_path, [Reply("Let me check.")], simulator={"completion_review": Reply(fault=500)}
    ) as r:
        assert (await r.run()).status == "completed"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Sure.\n<｜DSML｜ calls>more", "Sure.\n"),
        ("<｜｜DSML｜｜ calls>", ""),
        ("a </|DSML|invoke>", "a "),
        ("```\n<｜DSML｜ calls>\n```", None),
        ("Write `<｜DSML｜ calls>` there", None),
        ("if a <| b or c <", None),
    ],
)
def test_leaked_markup_is_held_back_however_it_is_split(text, shown):
    for size in range(1, len(text) + 1):
        markup = MarkupFilter()
        passed = "".join(markup.feed(text[i : i + size]) for i in range(0, len(text), size)) + markup.finish()
        assert (passed, markup.leaked) == ((text, False) if shown is None else (shown, True))


async def test_a_change_repeats_only_after_another_mutation(tmp_path):
    test, edit = Probe("test", "change"), Probe("edit", "change")
    script = [Reply(calls=[call(name)]) for name in ("test", "test", "edit", "test")]
    async with rig(tmp_path, script, tools=[test, edit], approve=yes) as r:
        await r.run()
    assert [result.status for result in r.results] == ["completed", "rejected", "completed", "completed"]


async def test_a_change_that_crashed_may_have_changed_something_so_another_repeats(tmp_path):
    test, edit = Probe("test", "change"), Probe("edit", "change", error=OSError("half way"))
    script = [Reply(calls=[call(name)]) for name in ("test", "edit", "test")]
    async with rig(tmp_path, script, tools=[test, edit], approve=yes) as r:
        await r.run()
    assert [result.status for result in r.results] == ["completed", "error", "completed"]


async def test_a_read_is_refused_only_if_its_result_is_the_same(tmp_path):
    def script(request):
        (tmp_path / "work/a").write_text("new" if request.round >= 2 else "old")
        return Reply(calls=[call("read_file", path="a")]) if request.round < 3 else Reply("Done.")

    async with rig(tmp_path, script) as r:
        await r.run()
    assert [result.status for result in r.results] == ["completed", "rejected", "completed"]


async def test_reading_two_files_for_ever_ends_for_lack_of_progress(tmp_path):
    async with rig(
        tmp_path, lambda q: Reply(calls=[call("read_file", path="ab"[q.round % 2])]), {"a": "1", "b": "2"}
    ) as r:
        outcome = await r.run()
    assert (outcome.error_code, outcome.usage.requests) == ("no_progress", 12)
    assert outcome.usage.cost_usd > 0


async def test_the_progress_review_runs_beside_the_work_and_its_advice_joins_a_later_round(tmp_path):
    reviewed, rounds = trio.Event(), []

    async def script(request):
        rounds.append(request)
        if len(rounds) == 23:
            reviewed.set()
            await eventually(
                lambda: any(e.purpose == "progress_review" for e in r.heard(events.UsageReported))
            )
        return Reply(calls=[call("look", n=len(rounds))]) if len(rounds) < 25 else Reply("Done.")

    simulator = {"progress_review": Reply('{"advice": "Wrap up."}', gate=reviewed)}
    async with rig(tmp_path, script, tools=[Probe("look", "read")], simulator=simulator) as r:
        await r.run()
    assert [n for n, request in enumerate(rounds, 1) if "Wrap up." in request.messages[-1]["content"]] == [24]
    assert rounds[-1].tools == rounds[0].tools
