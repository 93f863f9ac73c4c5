"""What leaves the trash for good is gone everywhere, and a step that fails loses nothing."""

import errno
import itertools
import os
import shutil
import time
from functools import partial

import pytest
import trio

import whalepod
from tests.support.api import calling, files_in
from tests.support.deepseek import PNG
from tests.support.flavours import every_flavour
from tests.support.harness import eventually, rig, runtime_on, yes
from tests.support.history import loaded, play, queued, stored, turn
from tests.support.simulation import Reply, call, simulation
from whalepod.storage.files import FileStore
from whalepod_protocol.codec import to_plain

SCRIPT = {
    "Write": calling(call("create_file", path="a", content="hush\n")),
    "Talk": Reply("Fine."),
    "Slow": Reply("Never ends.", gate=trio.Event(), after=1),
}


async def writing_chat(r):
    """One that has undo data and an image. Gives its turn."""
    chat = await r.runtime.new_conversation()
    await (first := await chat.send("Write", attachments=[await chat.attach("a.png", PNG)])).wait()
    return first


def age(folder, days):
    for path in folder.iterdir():
        os.utime(path, (time.time() - days * 86_400,) * 2)


def kept_outside(home):
    """Whether there is undo data, and an image."""
    return bool(files_in(home / "undo")), bool(files_in(home / "attachments/images"))


@pytest.mark.parametrize("how", ["expired", "erased", "emptied"])
async def test_a_deleted_chat_ends_up_gone_with_its_undo_data_images_and_copies(tmp_path, how):
    home = tmp_path / "home"
    async with simulation(SCRIPT) as sim:
        async with runtime_on(sim, tmp_path, approve=yes) as r:
            first = await writing_chat(r)
            await (await first.chat.retry(first.generation_id, "Talk")).wait()
        history = home / "history" / f"{first.chat.id}.json"
        history.write_bytes(history.read_bytes()[:-7])
        for number in range(40):  # So many that the list is cached.
            shutil.copy(history, history.with_stem(f"copy{number}"))
        async with runtime_on(sim, tmp_path) as r:
            await r.runtime.history()
            for path in home.glob("*/copy*"):
                path.unlink()
            await (await r.runtime.conversation(first.chat.id)).delete()
        age(home / "trash", 29)
        async with runtime_on(sim, tmp_path) as r:
            pass
        assert {name.partition("/")[0] for name in files_in(home)} >= {
            "undo",
            "attachments",
            "damaged",
            "cache",
        }
        age(home / "trash", 31 if how == "expired" else 29)
        async with runtime_on(sim, tmp_path) as r:
            if how != "expired":
                await (r.runtime.erase(first.chat.id) if how == "erased" else r.runtime.empty_trash())
    assert files_in(home) == {}


@pytest.mark.parametrize("store", [lambda: None, whalepod.MemoryStore], ids=["files", "memory"])
@pytest.mark.parametrize("fork_is_deleted", [False, True])
async def test_what_a_fork_shares_stays_until_the_fork_is_erased_too(tmp_path, store, fork_is_deleted):
    async with rig(tmp_path, SCRIPT, approve=yes, store=store()) as r:
        first = await writing_chat(r)
        fork = await first.chat.fork()
        await first.chat.delete()
        if fork_is_deleted:
            await fork.delete()
        await r.runtime.erase(first.chat.id)
        assert kept_outside(tmp_path / "home") == (True, True)
        if fork_is_deleted:
            await fork.restore()
        assert (await fork.undo(first.generation_id)).reverted == ["./a"]
        await fork.delete()
        await r.runtime.erase(fork.id)
        assert kept_outside(tmp_path / "home") == (False, False)


@pytest.mark.parametrize("store", [lambda: None, whalepod.MemoryStore], ids=["files", "memory"])
async def test_erasing_while_the_retry_runs_takes_the_dropped_turn_and_spares_the_rest(tmp_path, store):
    async with rig(tmp_path, SCRIPT, approve=yes, store=store()) as r:
        first = await writing_chat(r)
        (r.work / "a").unlink()
        await (second := await first.chat.send("Write")).wait()
        await first.chat.retry(second.generation_id, "Slow")
        await eventually(lambda: r.sim.active)
        await first.chat.rename("This waits for the journal")
        assert len(files_in(tmp_path / "home/undo")) == 2
        await r.runtime.empty_trash()
        assert len(files_in(tmp_path / "home/undo")) == 1
        assert kept_outside(tmp_path / "home") == (True, True)
        assert (await first.undo(preview=True)).reverted == ["./a"]


async def test_an_erase_that_was_cut_short_is_finished_at_the_next_start(tmp_path):
    async with simulation(SCRIPT) as sim:
        async with runtime_on(sim, tmp_path, approve=yes) as r:
            await (chat := (await writing_chat(r)).chat).delete()
        await FileStore(tmp_path / "home").condemn({chat.id})
        async with runtime_on(sim, tmp_path) as r:
            with pytest.raises(whalepod.NotFound):
                await r.runtime.restore(chat.id)
    assert files_in(tmp_path / "home") == {}


async def test_damaged_and_stuck_entries_keep_no_other_from_expiring_and_a_newer_one_stays(tmp_path):
    trash = tmp_path / "home/trash"
    (trash / "stuck.json").mkdir(parents=True)
    (trash / "damaged.json").write_text("{")
    (trash / "newer.json").write_text('{"schemaVersion":99}')
    async with rig(tmp_path) as r:
        assert {entry.conversation.id for entry in await r.runtime.trash()} == {"stuck", "damaged", "newer"}
    age(trash, 31)
    async with rig(tmp_path):
        pass
    assert sorted(os.listdir(trash)) == ["newer.json", "stuck.json"]


async def test_a_second_conversation_with_a_deleted_ones_id_does_not_replace_it_in_the_trash(tmp_path):
    store = FileStore(tmp_path)
    for prompt in ("First", "Second"):
        await stored(store, prompts=[prompt])
        await delete(store)
    assert len(files_in(tmp_path / "trash")) == 2
    assert {entry.conversation.title for entry in await store.trashed()} == {"First", "Second"}


@every_flavour
async def test_the_trash_is_listed_restored_and_erased_in_every_flavour(api):
    async with api.open(SCRIPT) as (runtime, _):
        await (chat := await runtime.new_conversation()).run("Talk")
        with pytest.raises(whalepod.NotFound, match="in the trash"):
            await runtime.erase(chat.id)
        await chat.delete()
        assert [entry.conversation.title for entry in await runtime.trash()] == ["Talk"]
        assert await (await runtime.restore(chat.id)).dropped_changes() == []
        await chat.delete()
        await runtime.empty_trash()
        assert await runtime.trash() == []


# Steps that fail


async def test_a_delete_that_finds_the_history_held_open_loses_no_turn(tmp_path, monkeypatch):
    def replace(source, target, real=os.replace):
        if "history" in (os.path.basename(os.path.dirname(each)) for each in (source, target)):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        real(source, target)

    async with simulation(Reply("Fine.")) as sim:
        async with runtime_on(sim, tmp_path) as r:
            await (first := await r.start("One")).wait()
        with monkeypatch.context() as held_open:
            held_open.setattr(os, "replace", replace)
            async with runtime_on(sim, tmp_path) as r:
                chat = await r.runtime.conversation(first.chat.id)
                assert (await chat.run("Two")).saved
                with pytest.raises(whalepod.StorageError, match="used by another process"):
                    await chat.delete()
        async with runtime_on(sim, tmp_path) as r:
            messages = (await (await r.runtime.conversation(chat.id)).view()).conversation.messages
    assert [message.content for message in messages[::2]] == ["One", "Two"]


async def delete(store, id="chat"):
    async with store.claim(id) as claim:
        await claim.delete()


async def state_of(home):
    store = FileStore(home)
    listed = [summary.id for summary in (await store.listing()).summaries]
    trashed = [(each.conversation, each.trashed_at > 0) for each in await store.trashed()]
    return (
        await store.unsettled(),
        [to_plain(await loaded(store, id)) for id in listed],
        sorted(trashed, key=str),
    )


OPERATIONS = {
    "delete": delete,
    "restore": lambda store: store.restore("gone"),
    "condemn": lambda store: store.condemn({"gone", "also-gone"}),
    "settle": lambda store: play(store, "chat", []),
}


@pytest.mark.parametrize("operation", OPERATIONS)
async def test_whichever_step_of_an_operation_fails_everything_is_as_it_was(tmp_path, monkeypatch, operation):
    store = FileStore(original := tmp_path / "original")
    for id in ("chat", "gone", "also-gone"):
        await stored(store, id)
        await play(store, id, [queued("Later", 9000)])
    for id in ("gone", "also-gone"):
        await delete(store, id)
    async with store.claim("chat") as claim:
        await claim.append(turn("chat", "Only in the journal", at=3000), sync=True)
    before, failures = await state_of(original), 0

    def step(real, *args, **options):
        if next(steps) == failing:
            raise OSError(errno.EIO, "Injected")
        return real(*args, **options)

    for failing in itertools.count():
        home, steps = shutil.copytree(original, tmp_path / str(failing)), itertools.count()
        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "unlink", "truncate", "utime", "open", "fsync", "link"):
                    patch.setattr(os, name, partial(step, getattr(os, name)))
                await OPERATIONS[operation](FileStore(home))
        except whalepod.StorageError:
            failures += 1
            assert await state_of(home) == before, f"step {failing}"
        if next(steps) <= failing:
            break
    assert failures >= 2
