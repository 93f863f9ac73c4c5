"""Compaction loses nothing: it works from the whole record, or fails and leaves the context as it was."""

import pytest

from tests.actors.test_compaction import OVERFLOW, WINDOW, long_task, summaries, with_window
from tests.support.harness import rig, runtime_on
from tests.support.simulation import Reply, render, simulation
from whalepod_protocol import events

BUSY = Reply(fault=503, retry_after=0)


def notices(r):
    return [added.notice.code for added in r.heard(events.NoticeAdded)]


async def long_chat(r):
    turn = await r.start("The task")
    await turn.wait()
    return turn.chat


async def compacted(chat):
    return await (await chat.compact()).wait()


async def test_a_summary_is_tried_again_like_any_request(tmp_path):
    simulator = {"summary": [BUSY, BUSY, Reply("In short.")]}
    async with rig(tmp_path, long_task(9), simulator=simulator, **with_window(WINDOW)) as r:
        assert (await r.run()).text == "Done."
    assert set(notices(r)) == {"compacted"}
    assert "In short." in render(r.sim.chats[-1])
    assert len({each.raw for each in summaries(r)[:3]}) == 1


@pytest.mark.parametrize(
    ("summary", "code"),
    [
        (BUSY, "unavailable"),
        (Reply(fault=402), "no_balance"),
        (Reply(fault="empty"), "empty_reply"),
        (Reply("It began with", finish="length"), "output_limit"),
    ],
)
async def test_without_a_summary_the_turn_fails_and_goes_on_later_from_the_whole_context(
    tmp_path, summary, code
):
    async with rig(tmp_path, long_task(9), simulator={"summary": summary}, **with_window(WINDOW)) as r:
        turn = await r.start()
        assert "context is unchanged" in (await turn.wait()).error
        assert ([error.code for error in r.heard(events.StreamError)], notices(r)) == ([code], [])
        before, asked = render(r.sim.chats[-1]), len(summaries(r))
        r.sim.summary = Reply("In short.")
        assert (await (await turn.chat.continue_turn(turn.generation_id)).wait()).text == "Done."
    assert render(summaries(r)[asked]).startswith(before)


async def test_a_long_summary_is_kept_whole(tmp_path):
    summary = " ".join(f"fact{n}" for n in range(4_000))
    async with rig(
        tmp_path, long_task(3), simulator={"summary": Reply([summary])}, **with_window(50 * WINDOW)
    ) as r:
        chat = await long_chat(r)
        await compacted(chat)
        await chat.run("Next")
    assert summary in render(r.sim.chats[-1])


async def test_a_summary_that_was_cut_off_is_not_used(tmp_path):
    simulator = {"summary": [Reply("It began with", finish="length"), Reply("All of it.")]}
    async with rig(tmp_path, long_task(3), simulator=simulator, **with_window(10 * WINDOW)) as r:
        chat = await long_chat(r)
        await compacted(chat)
        await chat.run("Next")
    assert "<summary>\nAll of it.\n" in render(r.sim.chats[-1])


@pytest.mark.parametrize("configured", [WINDOW // 2, WINDOW])
async def test_every_line_of_a_record_of_many_windows_reaches_the_summariser(tmp_path, configured):
    lines = [f"line {n} {'数据' * 20}." for n in range(2_000)]
    async with simulation([Reply(["\n".join(lines)])], **OVERFLOW) as sim:
        async with runtime_on(sim, tmp_path, **with_window(50 * WINDOW)) as r:
            chat = await long_chat(r)
        sim.context_window = WINDOW // 4
        async with runtime_on(sim, tmp_path, **with_window(configured)) as r:
            outcome = await (await r.runtime.conversation(chat.id)).run("And now?")
    assert (outcome.status, notices(r)) == ("completed", ["compacted"])
    read = {line for each in summaries(r) if not each.refusal for line in render(each).split("\n")}
    assert set(lines[1:]) <= read


async def test_an_attached_file_that_cannot_fit_fails_the_turn_and_is_not_answered_unseen(tmp_path):
    async with rig(tmp_path, long_task(1), **with_window(WINDOW)) as r:
        chat = await long_chat(r)
        log = await chat.attach("big.log", b"an error\n" * 10_000)
        assert "Attach less" in (await (await chat.send("Why?", attachments=[log])).wait()).error
        assert not summaries(r)
        assert (await chat.run("Small")).status == "completed"


async def test_a_prompt_whose_context_outgrows_the_real_window_is_sent_again_with_what_fits(tmp_path):
    files = {"AGENTS.md": "A rule. " * 4_000}
    simulator = {"context_window": WINDOW // 2, **OVERFLOW}
    async with rig(tmp_path, Reply("Fine."), files, simulator=simulator) as r:
        assert (await r.run("The question")).text == "Fine."
    assert r.sim.chats[-1].messages[-1]["content"].endswith("The question")
    assert not summaries(r)


async def test_refused_content_takes_no_summary_with_it_and_does_not_come_back_in_one(tmp_path):
    simulator = {"risky": "forbidden", "refusals": ["Content Exists Risk"], "summary": Reply("In short.")}
    async with rig(tmp_path, long_task(3), simulator=simulator, **with_window(10 * WINDOW)) as r:
        chat = await long_chat(r)
        await compacted(chat)
        assert (await (await chat.send("forbidden")).wait()).status == "error"
        await chat.run("Next")
        assert "Thought 1." in render(r.sim.chats[-1])
        await compacted(chat)
        assert (await chat.run("Last")).status == "completed"
    assert "In short." in render(r.sim.chats[-1])
