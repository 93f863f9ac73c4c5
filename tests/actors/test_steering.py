"""Stop, the queue, guidance, retry and fork."""

import pytest
import trio

import whalepod
from tests.support.harness import eventually, rig, runtime_on, yes
from tests.support.probes import Probe
from tests.support.simulation import Reply, call, simulation
from whalepod_protocol import events


def stuck():
    return Reply("Half way there", reasoning="Careful thought.", gate=trio.Event(), after=3)


async def messages_of(chat):
    return (await chat.view()).conversation.messages


async def in_mid_answer(r, prompt="Go"):
    turn = await r.start(prompt)
    await eventually(lambda: any(e.event_type == "content" for e in r.heard(events.Delta, turn)))
    return turn


async def test_stop_keeps_the_partial_answer_and_its_reasoning_goes_back_after_a_restart(tmp_path):
    async with simulation([stuck()]) as sim:
        async with runtime_on(sim, tmp_path) as r:
            turn = await in_mid_answer(r)
            await turn.stop()
            assert (await turn.wait()).status == "cancelled"
            await sim.until(lambda: sim.chats[0].abandoned)
        async with runtime_on(sim, tmp_path) as r:
            chat = await r.runtime.conversation(turn.chat.id)
            answer = (await messages_of(chat))[1]
            assert (await (await chat.continue_turn(turn.generation_id)).wait()).status == "completed"
    assert (answer.content.strip(), answer.generation_stop_reason) == ("Half", "user_cancelled")
    assert sim.chats[1].messages[2]["reasoning_content"] == "Careful thought."


async def test_stop_during_the_first_of_two_calls_gives_each_a_result_ahead_of_the_next_prompt(tmp_path):
    change = Probe("change", "change", held=True)
    script = [Reply(reasoning="Plan.", calls=[call("change", n=1), call("change", n=2)])]
    async with rig(tmp_path, script, tools=[change], approve=yes) as r:
        turn = await r.start()
        await eventually(lambda: change.active)
        await turn.stop()
        await turn.wait()
        await (await turn.chat.send("Next")).wait()
    sent = r.sim.chats[1].messages
    assert [message["role"] for message in sent] == ["system", "user", "assistant", "tool", "tool", "user"]
    assert "may have run" in sent[3]["content"]
    assert "before it started" in sent[4]["content"]
    assert [result.status for result in r.results] == ["cancelled", "cancelled"]


async def test_stop_holds_the_queue_which_can_be_edited_and_resumed(tmp_path):
    async with rig(tmp_path, [stuck()]) as r:
        first = await in_mid_answer(r)
        second, third = await first.chat.send("Second"), await first.chat.send("Third")
        await first.stop()
        await first.wait()
        (drafts,) = await r.runtime.recover()
        assert [prompt.text for prompt in drafts.messages] == ["Second", "Third"]
        await second.stop()
        assert (await second.wait()).status == "cancelled"
        await first.chat.edit_queued(third.request_id, "Third, reworded")
        assert len(r.sim.chats) == 1
        await first.chat.resume_queue()
        assert (await third.wait()).status == "completed"
    assert [request.prompt for request in r.sim.chats] == ["Go", "Third, reworded"]


async def test_prompts_that_were_queued_at_shutdown_come_back_as_drafts(tmp_path):
    async with simulation([stuck()]) as sim:
        async with runtime_on(sim, tmp_path) as r:
            waiting = await (await in_mid_answer(r)).chat.send("Later")
        async with runtime_on(sim, tmp_path) as r:
            (drafts,) = await r.runtime.recover()
    assert waiting.outcome.status == "interrupted"
    assert [prompt.text for prompt in drafts.messages] == ["Later"]
    assert len(sim.chats) == 1


async def test_guidance_jumps_the_queue_and_says_that_it_continues_the_task(tmp_path):
    async with rig(tmp_path, [stuck()]) as r:
        first = await in_mid_answer(r)
        queued = await first.chat.send("Unrelated")
        await first.guide("Use tabs")
        await queued.wait()
        messages = await messages_of(first.chat)
    assert [message.content for message in messages[::2]] == ["Go", "Use tabs", "Unrelated"]
    assert (messages[1].generation_status, messages[1].generation_stop_reason) == ("interrupted", "steered")
    assert messages[2].source_generation_id == first.generation_id
    assert "Continue the same task under this guidance" in r.sim.chats[1].messages[-1]["content"]


async def test_guidance_that_comes_too_late_is_an_ordinary_turn(tmp_path):
    async with rig(tmp_path) as r:
        first = await r.start()
        await first.wait()
        await (await first.guide("Too late")).wait()
        assert (await messages_of(first.chat))[2].source_generation_id is None
    assert r.sim.chats[1].messages[-1]["content"] == "Too late"


async def test_an_earlier_prompt_can_be_retried_edited_or_forked_from(tmp_path):
    async with rig(tmp_path, lambda request: Reply(f"On {request.prompt}.")) as r:
        one = await r.start("one")
        two = await one.chat.send("two")
        await two.wait()
        fork = await one.chat.fork(before=two.generation_id)
        await (await fork.send("other")).wait()
        again = await one.chat.retry(two.generation_id)
        assert (await again.wait()).text == "On two."
        await (await one.chat.retry(one.generation_id, "edited")).wait()
        assert [m.content for m in await messages_of(one.chat)] == ["edited", "On edited."]
        assert [m.content for m in await messages_of(fork)] == ["one", "On one.", "other", "On other."]
    assert len(r.sim.chats[-1].messages) == 2


async def test_a_second_runtime_is_told_that_the_conversation_has_a_writer(tmp_path):
    async with (
        simulation([stuck()]) as sim,
        runtime_on(sim, tmp_path) as r,
        runtime_on(sim, tmp_path) as other,
    ):
        turn = await in_mid_answer(r)
        theirs = await other.runtime.conversation(turn.chat.id)
        with pytest.raises(whalepod.Busy):
            await theirs.send("Me too")
        assert turn.outcome is None
        await turn.stop()
        await eventually(lambda: not r.runtime.statistics().children)
        assert (await (await theirs.send("Me too")).wait()).status == "completed"


async def test_a_turn_ends_at_its_deadline(tmp_path):
    async with rig(tmp_path, [stuck()]) as r:
        assert (await r.run(timeout=0.05)).error_code == "deadline"


@pytest.mark.parametrize(("answers", "requests"), [(None, 1), ([False], 1), ([True, True, False], 3)])
async def test_a_spending_limit_asks_or_ends_the_turn(tmp_path, answers, requests):
    def script(request):
        return Reply(reasoning="word " * 3000, calls=[call("read_file", path=f"{request.round}")])

    approve = answers and (lambda _, left=list(answers or ()): left.pop(0))
    async with rig(tmp_path, script, spending_limit_usd=0.001, approve=approve) as r:
        outcome = await r.run()
    assert (outcome.error_code, outcome.usage.requests) == ("spending_limit", requests)
