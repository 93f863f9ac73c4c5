"""A conversation has one status, which is stored, and is the same for every client and process."""

from threading import Event

import pytest

from tests.support.harness import eventually, rig, runtime_on
from tests.support.simulation import Reply, simulation
from whalepod import Choices
from whalepod_protocol import events


async def statuses(runtime):
    return {each.title: each.status for each in await runtime.statuses()}


async def started(runtime, *prompts, **options):
    chat = await runtime.new_conversation(**options)
    for text in prompts:
        await chat.enqueue(text, text)
    return chat


async def until_asleep(runtime):
    await eventually(lambda: not any(each.kind == "conversation" for each in runtime.statistics().children))


async def test_how_a_turn_ended_is_kept_until_it_is_read(tmp_path):
    script = {"Fine": Reply("Done."), "Bad": Reply(fault=400), "": Reply(["a", "b"], gate=Event(), after=1)}
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path) as r:
            heard = []
            with r.runtime.status_changes.listening(heard.append):
                fine = await started(r.runtime, "Fine")
                await until_asleep(r.runtime)
            assert [change.conversation.status for change in heard] == ["queued", "running", "completed"]
            await r.run("Fine, and handed to its sender")
            await started(r.runtime, "Bad")
            await started(r.runtime, "Fine in private", private=True)
            await until_asleep(r.runtime)
            assert (await statuses(r.runtime))["Fine in private"] == "completed"
            stopped = await started(r.runtime, "Stopped", "Next")
            await eventually(r.runtime.generations)
            await stopped.stop(r.runtime.generations()[0].generation_id)
            await until_asleep(r.runtime)
            await started(r.runtime, "Cut")
            await eventually(r.runtime.generations)
        async with runtime_on(sim, tmp_path) as r:
            left = {"Bad": "error", "Stopped": "held", "Cut": "interrupted"}
            assert await statuses(r.runtime) == left | {"Fine": "completed"}
            await r.runtime.chat(fine.id).mark_read()
        async with runtime_on(sim, tmp_path) as r:
            assert await statuses(r.runtime) == left


async def test_another_runtime_s_work_is_told_and_our_own_is_not_taken_for_it(tmp_path):
    script = {"Theirs": (theirs := Reply(["a", "b"], gate=Event(), after=1)), "": Reply("Done.")}
    async with simulation(script) as sim, runtime_on(sim, tmp_path) as a, runtime_on(sim, tmp_path) as b:

        async def news():
            await until_asleep(a.runtime)
            heard = []
            with a.runtime.status_changes.listening(heard.append):
                await a.runtime.look_elsewhere()
            return [(change.conversation.status, change.from_elsewhere) for change in heard]

        assert await news() == []
        chat = await started(a.runtime, "Ours")
        assert await news() == []
        await b.runtime.chat(chat.id).enqueue("2", "Theirs")
        await b.until(events.Delta)
        assert await news() == [("elsewhere", False)]
        theirs.gate.set()
        await until_asleep(b.runtime)
        await chat.run("Ours again, before any look")
        assert await news() == [("idle", True)]
        await b.runtime.chat(chat.id).delete()
        assert await news() == [("idle", True)]


@pytest.mark.parametrize(
    ("options", "failures"), [({"attended": True}, 1), ({"approve": lambda _: True}, 3), ({}, 3)]
)
async def test_an_empty_balance_holds_the_queue_only_for_someone_who_can_resume_it(
    tmp_path, options, failures
):
    script = {"Paid for": (paid := Reply("Done.", gate=Event())), "": Reply(fault=402)}
    async with rig(tmp_path, script, **options) as r:
        await started(r.runtime, "Paid for", "One", "Two", "Three")
        paid.gate.set()
        await until_asleep(r.runtime)
    assert len(r.heard(events.StreamError)) == failures


async def test_a_wider_default_reaches_only_new_chats_and_a_narrower_one_reaches_all(tmp_path):
    async def mode_of_next_turn(r, conversation_id):
        await r.runtime.chat(conversation_id).run("Go")
        return r.heard(events.GenerationAccepted)[-1].settings.mode

    async with simulation() as sim:
        async with runtime_on(sim, tmp_path, mode=None) as r:
            old, new = [(await r.runtime.new_conversation()).id for _ in range(2)]
            assert await mode_of_next_turn(r, old) == "default"
            await r.runtime.save_settings({"mode": "full-access"})
            assert [await mode_of_next_turn(r, each) for each in (old, new)] == ["default", "full-access"]
        async with runtime_on(sim, tmp_path, mode=None) as r:
            assert [await mode_of_next_turn(r, each) for each in (old, new)] == ["default", "full-access"]
            await r.runtime.chat(old).choose(Choices(mode="auto-approve"))
            await r.runtime.save_settings({"mode": "plan"})
            assert [await mode_of_next_turn(r, each) for each in (old, new)] == ["auto-approve", "plan"]
        async with runtime_on(sim, tmp_path) as r:
            assert (await r.runtime.chat(old).view()).withheld_mode == "auto-approve"
