"""What a merge waits for, and what does not wait for the counting of a checkout's work."""

import trio

from tests.support.harness import eventually
from tests.support.isolated import isolated, on_repository
from tests.support.simulation import Reply, call
from whalepod.workspace.checkouts.checkout import GitCheckout
from whalepod_protocol import events


async def test_a_merge_names_the_holder_of_the_lock(tmp_path):
    command = f"touch {tmp_path}/began; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    script = [Reply(calls=[call("run_terminal_command", command=command)]), Reply("Done.")]
    async with on_repository(tmp_path, {"a.txt": "a\n"}, script) as r:
        chat, _ = await isolated(r, "touch new")
        turn = await r.start("Hold the lock")
        await eventually((tmp_path / "began").exists)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(chat.merge)
            await r.until(events.MergeProgress)
            (tmp_path / "go").touch()
        await turn.wait()
        waiting, *rest = r.heard(events.MergeProgress)
        assert (waiting.phase, waiting.holder.activity) == ("waiting_lock", command)
        assert waiting.holder.conversation_id == r.heard(events.GenerationAccepted)[0].conversation_id
        assert [(each.phase, each.holder) for each in rest] == [("landing", None), ("done", None)]


async def test_a_prompt_does_not_wait_for_the_size_on_the_tab(tmp_path, monkeypatch):
    state, counting, go = GitCheckout.state, trio.Event(), trio.Event()

    async def slow(checkout):
        counting.set()
        await go.wait()
        return await state(checkout)

    monkeypatch.setattr(GitCheckout, "state", slow)
    async with on_repository(tmp_path, {"a.txt": "a\n"}, Reply("Done.")) as r:
        chat, _ = await isolated(r, "echo one > new")
        await chat.run("One")
        await counting.wait()
        assert (await chat.run("Two")).text == "Done."
        go.set()
        await r.until(events.CheckoutChanged)
        assert r.heard(events.CheckoutChanged)[0].checkout.unmerged.files == 1
