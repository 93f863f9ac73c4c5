"""Conversations that outgrow the window, and the cached prefix of those that do not."""

import subprocess
from itertools import count, pairwise

import trio

from tests.support.harness import eventually, rig, runtime_on, yes
from tests.support.probes import Probe
from tests.support.simulation import Reply, call, render, simulation
from whalepod import Choices
from whalepod_protocol import events

WINDOW = 20_000
OVERFLOW = {"refusals": ["maximum context length"]}


def with_window(tokens):
    return {"models": {"deepseek-flash": {"contextWindow": tokens}}, "tools": [Probe("look", "read")]}


def long_task(rounds):
    """Each round adds about 2,000 tokens."""
    numbers = count(1)

    def script(request):
        n = next(numbers)
        return (
            Reply(reasoning=f"Thought {n}.", calls=[call("look", say=f"{n} " + "word " * 800)])
            if n <= rounds
            else Reply("Done.")
        )

    return script


def summaries(r):
    return [request for request in r.sim.requests if request.kind == "summary"]


async def test_a_turn_of_three_times_the_window_keeps_working_and_its_history_stays_whole(tmp_path):
    async with rig(tmp_path, long_task(30), simulator={"context_window": WINDOW}, **with_window(WINDOW)) as r:
        turn = await r.start("The user's exact words")
        assert (await turn.wait()).text == "Done."
        answer = (await turn.chat.view()).conversation.messages[1]

    assert len(answer.tool_calls) == 30
    assert len(summaries(r)) >= 3
    last = r.sim.chats[-1].messages
    assert "The user's exact words" in last[1]["content"]
    assert last[-2]["reasoning_content"] == "Thought 30."
    for before, summary in pairwise(each for each in r.sim.requests if each.kind in ("chat", "summary")):
        if summary.kind == "summary":
            assert render(summary).startswith(render(before))


async def test_a_page_that_was_summarised_away_can_be_fetched_again(tmp_path):
    fetch = Probe("fetch", "web")
    looks = [Reply(calls=[call("look", say=f"{n} " + "word " * 800)]) for n in range(12)]
    again = Reply(calls=[call("fetch")])
    replies = iter([again, again, *looks, again, Reply("Done.")])
    options = with_window(WINDOW)
    options["tools"].append(fetch)
    async with rig(tmp_path, lambda _: next(replies), approve=yes, **options) as r:
        await r.run()
    assert summaries(r)
    fetches = [result.status for result in r.results if result.tool_name == "fetch"]
    assert fetches == ["completed", "rejected", "completed"]


async def test_a_window_of_half_the_configured_one_is_learnt_from_the_refusal(tmp_path):
    async with rig(
        tmp_path, long_task(20), simulator={"context_window": WINDOW, **OVERFLOW}, **with_window(2 * WINDOW)
    ) as r:
        turn = await r.start()
        assert (await turn.wait()).text == "Done."
        assert r.runtime.context_window((await turn.chat.view()).conversation) == WINDOW
    assert len([request for request in r.sim.requests if request.refusal]) == 1


async def test_history_beyond_the_window_is_summarised_in_pieces_and_trimmed_only_if_none_fits(tmp_path):
    async with simulation(long_task(30)) as sim:
        async with runtime_on(sim, tmp_path, **with_window(10 * WINDOW)) as r:
            turn = await r.start("The first task")
            await turn.wait()
            twin = await turn.chat.fork()
        sim.context_window = WINDOW
        async with runtime_on(sim, tmp_path, **with_window(WINDOW)) as r:
            for chat, summary in (turn.chat, Reply("In short.")), (twin, Reply(fault=413)):
                sim.summary = summary
                again = await (await r.runtime.conversation(chat.id)).send("And now?")
                assert (await again.wait()).status == "completed"
                assert "The first task" in sim.chats[-1].messages[1]["content"]
                assert sim.chats[-1].prompt == "And now?"
    assert [added.notice.code for added in r.heard(events.NoticeAdded)] == ["compacted", "trimmed"]
    assert len(summaries(r)) > 3


async def test_a_prompt_larger_than_the_window_fails_clearly_and_does_not_wedge_the_chat(tmp_path):
    async with rig(
        tmp_path, Reply("Fine."), simulator={"context_window": WINDOW, **OVERFLOW}, **with_window(WINDOW)
    ) as r:
        turn = await r.start("huge " * 50_000)
        assert "does not fit" in (await turn.wait()).error
        assert (await (await turn.chat.send("Small")).wait()).status == "completed"


async def test_compaction_on_request_shrinks_the_context_and_restates_the_instructions(tmp_path):
    async with rig(tmp_path, long_task(5), {"AGENTS.md": "Use tabs."}, **with_window(10 * WINDOW)) as r:
        turn = await r.start()
        await turn.wait()
        assert (await (await turn.chat.compact()).wait()).status == "completed"
        await (await turn.chat.send("Next")).wait()
    before, after = r.sim.chats[-2:]
    assert after.usage["prompt_tokens"] < before.usage["prompt_tokens"] / 2
    assert render(after).count("Use tabs.") == 1


async def test_thirty_eventful_turns_only_ever_extend_the_prompt(tmp_path):
    def script(request):
        if "stall" in request.prompt:
            return Reply("Half way there", reasoning="Hm.", gate=trio.Event(), after=2)
        if request.round == 0:
            return Reply(
                reasoning="Edit it.", calls=[call("create_file", path=f"{len(sim.chats)}.txt", content="x\n")]
            )
        return Reply("Made it.", reasoning="Good.")

    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments],
            cwd=r.work,
            check=True,
            capture_output=True,
        )

    async def take_turns(chat, numbers):
        for n in numbers:
            (r.work / "tracked").write_text(f"version {n // 3}\n")
            if n == 12:
                await chat.choose(Choices(mode="auto-approve"))
            turn = await chat.send(f"stall {n}" if n in (5, 9) else f"Turn {n}")
            if n in (5, 9):
                await eventually(
                    lambda t=turn: any(e.generation_id == t.generation_id for e in r.heard(events.Delta))
                )
                turn = await turn.guide("Another way") if n == 5 else await turn.stop() or turn
            await turn.wait()

    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, {"AGENTS.md": "Be brief.", "tracked": ""}, approve=yes) as r:
            git("init"), git("add", "."), git("commit", "-m", "Start")
            chat = await r.runtime.new_conversation()
            await take_turns(chat, range(20))
        async with runtime_on(sim, tmp_path, approve=yes) as r:
            await take_turns(await r.runtime.conversation(chat.id), range(20, 30))

    prompts = [render(request) for request in sim.chats]
    assert "+version 9" in prompts[-1]
    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    sizes = [request.usage["prompt_tokens"] for request in sim.chats]
    hits = sum(request.usage["prompt_cache_hit_tokens"] for request in sim.chats)
    assert hits / sum(sizes) >= sum(sizes[:-1]) / sum(sizes) - 0.02
