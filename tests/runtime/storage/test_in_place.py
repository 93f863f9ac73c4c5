"""A long history is saved in place: it costs what is new, and no crash, failure or reader can tell."""

import errno
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import trio
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.history import folded, loaded, play, queued, stored, turn
from whalepod.storage import history_file, in_place
from whalepod.storage.files import FileStore
from whalepod.system import disk
from whalepod_protocol import events as ev
from whalepod_protocol import journal
from whalepod_protocol.codec import to_plain
from whalepod_protocol.errors import StorageError
from whalepod_protocol.transcript import Entry

HISTORY, CHECKPOINT = "history/chat.json", "checkpoints/chat.jsonl"
LONG = "鲸 " * 2000
SAVES = {
    "turn": turn("chat", "Two", at=3000),
    "longer-header": [ev.ConversationUpdated("chat", 1, title="A title that is much longer, 鲸")],
    "shorter-header": [ev.ConversationUpdated("chat", 1, title="T")],
}


def document(path):
    """As an outside program reads it, without what only serves to find its parts."""
    with path.open("rb") as file:
        return {k: v for k, v in json.load(file).items() if k not in ("lines", "checksum", "revision")}


def contents(page):
    return [message.content for message in page.conversation.messages]


def read(home):
    return {name: (home / name).read_bytes() for name in (HISTORY, CHECKPOINT) if (home / name).exists()}


@pytest.fixture
def on_each_step(monkeypatch):
    """Has a function called before each write to a history in place, and before each sync."""

    def install(before):
        for owner, name in (in_place, "write_at"), (os, "fsync"):
            real = getattr(owner, name)
            monkeypatch.setattr(owner, name, lambda *args, real=real: (before(real, *args), real(*args)))

    return install


def records_for(action, size, conversation, at):
    turns = [message.generation_id for message in conversation.messages[::2]]
    chosen, (*work, done) = turns[size % len(turns)], turn("chat", "Go", "é" * size, at)
    return {
        "turn": [*work, done],
        "retry": [ev.ConversationRewound("chat", chosen), *work, done],
        "compact": [*work, journal.Told(Entry("user", "A summary.", keeps=0)), done],
        "withhold": [*work[:2], journal.Withheld(), done],
        "undo": [ev.UndoChanged("chat", chosen, True, ["./a.py"])],
        "rename": [ev.ConversationUpdated("chat", at, title='\n,"checksum":' + "t" * (size % 200))],
        "queue": [queued("q" * size, at)],
        "unqueue": [journal.PromptRemoved(prompt.client_request_id) for prompt in conversation.queue],
    }[action]


_ACTIONS = ["turn", "turn", "retry", "compact", "withhold", "undo", "rename", "queue", "unqueue"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(_ACTIONS), st.integers(0, 9000), st.booleans()), max_size=12))
@example([("rename", 3, False), ("queue", 9000, True), ("unqueue", 0, False), ("rename", 0, True)] * 2)
def test_any_run_of_saves_gives_the_document_that_a_whole_write_gives(steps):
    async def run(home):
        stores, whole = [FileStore(home), FileStore(home)], home / "whole/chat.json"
        conversation = await stored(stores[0], answer=LONG)
        for at, (action, size, writer) in enumerate(steps, 3000):
            conversation = await play(stores[writer], "chat", records_for(action, size, conversation, at))
            history_file.write(whole, conversation, 0)
            assert document(home / HISTORY) == document(whole)
            with history_file.reading(home / HISTORY) as reader:
                assert len(reader.whole().sizes) == len(conversation.messages)
            assert to_plain(await loaded(stores[not writer])) == to_plain(conversation)
            assert (await stores[not writer].listing()).summaries[0].title == conversation.title

    with tempfile.TemporaryDirectory() as home:
        trio.run(run, Path(home))


async def test_a_short_turn_writes_as_little_after_a_thousand_turns_as_after_ten(tmp_path, on_each_step):
    written = []
    on_each_step(lambda _, *args: written.extend(map(len, args[2:])))
    costs = []
    for turns in (10, 1000):
        store = FileStore(home := tmp_path / str(turns))
        await stored(store, prompts=["Go"] * turns, answer="x" * 1000)
        inode = (home / HISTORY).stat().st_ino
        written.clear()
        await play(store, "chat", turn("chat", "More", at=99_000))
        assert (home / HISTORY).stat().st_ino == inode
        costs.append(sum(written))
    assert 0 < costs[1] < costs[0] + 1000


async def test_waking_a_huge_conversation_neither_parses_nor_copies_its_messages(tmp_path, monkeypatch):
    monkeypatch.setattr("whalepod.storage.files.RECENT_BYTES", 20_000)
    monkeypatch.setattr("whalepod.storage.file_claim._HUGE_BYTES", 15_000)
    store = FileStore(tmp_path)
    await stored(store, answer=LONG)
    await stored(store, "small")
    first = await play(store, "chat", SAVES["turn"])
    assert (await loaded(store)).messages[1] is first.messages[1]


async def test_each_page_of_a_history_that_grew_in_place_has_its_own_messages(tmp_path):
    store = FileStore(tmp_path)
    await stored(store, prompts=map(str, range(150)))
    for number in range(150, 165):
        await play(store, "chat", turn("chat", str(number), at=number * 100))
        await play(store, "chat", [journal.Marked(None)])
    for before in (2, 98, 200, 328, 330):
        page = await FileStore(tmp_path).page("chat", before)
        assert contents(page)[::2] == [str(number) for number in range(page.start // 2, before // 2)]


def mixtures(synced, written, dice):
    """What a power cut may leave of a file: any of the bytes written since its sync, at either size."""
    old = synced.ljust(len(written), b"\0")
    changed = [at for at, byte in enumerate(written) if byte != old[at]]
    yield from (synced, written)
    for at in changed:
        yield written[:at] + synced[at:]
        yield old[:at] + written[at:]
    for _ in range(50 if changed else 0):
        mixed = b"".join(dice.choice([old, written])[at : at + 64] for at in range(0, len(old), 64))
        yield mixed[: dice.choice([len(synced), len(written)])]


@pytest.mark.parametrize("save", SAVES)
async def test_a_power_cut_at_any_step_and_byte_of_a_save_loses_nothing(tmp_path, monkeypatch, save):
    before = to_plain(await stored(FileStore(tmp_path), answer=LONG))
    synced, moments = read(tmp_path), []

    def note_sync(descriptor):
        moments.append((dict(synced), now := read(tmp_path)))
        for name in now:
            if os.path.samestat(os.fstat(descriptor), (tmp_path / name).stat()):
                synced[name] = now[name]

    async with FileStore(tmp_path).claim("chat") as claim:
        monkeypatch.setattr(os, "fsync", note_sync)
        await claim.append(SAVES[save], sync=True)
        moments.clear()
        state = folded(claim.conversation, SAVES[save])
        await claim.settle(state.conversation, state.unchanged)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    after, dice = to_plain(state.conversation), random.Random(0)
    assert synced[HISTORY] == read(tmp_path)[HISTORY]

    left = [
        pair
        for old, new in moments
        for pair in itertools.product(
            *(dict.fromkeys(mixtures(old[name], new[name], dice)) for name in (HISTORY, CHECKPOINT))
        )
        if pair[0] != moments[0][0][HISTORY] or dice.random() < 0.02
    ]
    assert 100 < len(left) < 10_000
    for number, (history, checkpoint) in enumerate(left):
        (tmp_path / HISTORY).write_bytes(history)
        (tmp_path / CHECKPOINT).write_bytes(checkpoint)
        with history_file.reading(tmp_path / HISTORY, tmp_path / CHECKPOINT) as reader:
            assert to_plain(reader.whole().conversation) in (before, after)
        if number % 20 == 0 or number == len(left) - 1:
            assert to_plain(await play(FileStore(tmp_path), "chat", [])) == after
            assert document(tmp_path / HISTORY) == json.loads(json.dumps(after))
            if history != moments[0][0][HISTORY]:  # Before that, a hole in the checkpoint is set aside.
                assert not (tmp_path / "damaged").exists()
            shutil.rmtree(tmp_path / "damaged", ignore_errors=True)


async def cut_short(home, monkeypatch):
    """Leave the files as a kill does just before the last byte of a save."""
    await stored(FileStore(home), answer=LONG)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        conversation = await play(FileStore(home), "chat", SAVES["turn"])
    os.truncate(home / HISTORY, (home / HISTORY).stat().st_size - 1)
    return conversation


async def test_a_recovery_that_is_cut_short_is_done_again(tmp_path, monkeypatch, on_each_step):
    after, left = to_plain(await cut_short(tmp_path, monkeypatch)), []
    on_each_step(lambda *_: left.append(read(tmp_path)))
    await loaded(FileStore(tmp_path))
    monkeypatch.undo()
    assert len({files[HISTORY] for files in left}) == 3
    for files in left:
        (tmp_path / HISTORY).write_bytes(files[HISTORY])
        assert to_plain(await loaded(FileStore(tmp_path))) == after
        assert len(document(tmp_path / HISTORY)["messages"]) == 2


_SAVER = """
import pathlib, sys, trio
from tests.support.history import loaded, play, turn
from whalepod.storage.files import FileStore
async def main():
    store = FileStore(pathlib.Path(sys.argv[1]))
    for number in range(len((await loaded(store)).messages) // 2, 10**6):
        await play(store, "chat", turn("chat", str(number), "x" * 50_000, 3000 + number))
        print(number, flush=True)
trio.run(main)
"""


@pytest.mark.slow
async def test_a_process_that_is_killed_while_it_saves_loses_no_turn(tmp_path, pytestconfig):
    await stored(FileStore(tmp_path), prompts=["0"], answer=LONG)
    dice, command = random.Random(0), [sys.executable, "-c", _SAVER, tmp_path]

    def kill_a_saver():
        with subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as saver:
            first, size = saver.stdout.readline(), (tmp_path / HISTORY).stat().st_size
            while (tmp_path / HISTORY).stat().st_size == size and saver.poll() is None:
                pass
            time.sleep(dice.uniform(0, 0.001))
            saver.kill()
            return int([first, *saver.stdout][-1])

    for _ in range(int(os.environ.get("WHALEPOD_KILLS", "3"))):
        saved = kill_a_saver()
        assert int(contents(await FileStore(tmp_path).page("chat", None))[-2]) >= saved
        await play(FileStore(tmp_path), "chat", [])
        prompts = [int(message["content"]) for message in document(tmp_path / HISTORY)["messages"][::2]]
        assert prompts == list(range(max(saved + 1, len(prompts))))
    assert not (tmp_path / "damaged").exists()


async def test_a_rollback_is_not_applied_to_a_file_that_someone_has_reformatted_since(tmp_path, monkeypatch):
    after = to_plain(await cut_short(tmp_path, monkeypatch))
    (tmp_path / HISTORY).write_text(json.dumps(json.loads((tmp_path / HISTORY).read_bytes()), indent=1))
    assert to_plain(await loaded(FileStore(tmp_path))) == after
    assert not (tmp_path / "damaged").exists()


@pytest.mark.parametrize("failures", [1, 100], ids=["once", "and-so-does-the-rollback"])
async def test_whichever_step_fails_the_old_history_stands_and_saving_resumes(
    tmp_path, on_each_step, failures
):
    failing, steps = range(0), itertools.count()

    def fail(real, *args):
        if next(steps) in failing:
            if real is disk.write_at:
                real(*args[:2], args[2][: len(args[2]) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

    on_each_step(fail)
    for first in range(6):
        store = FileStore(home := tmp_path / str(first))
        await stored(store, answer=LONG)
        before, inode = read(home)[HISTORY], (home / HISTORY).stat().st_ino
        async with store.claim("chat") as claim:
            await claim.append(SAVES["turn"], sync=True)
            state = folded(claim.conversation, SAVES["turn"])
            failing, steps = range(first, first + failures), itertools.count()
            with pytest.raises(StorageError, match="No space"):
                await claim.settle(state.conversation, state.unchanged)
            failing = range(0)
            assert contents(await FileStore(home).page("chat", None)) == ["Hello", LONG]
            assert failures > 1 or read(home)[HISTORY] == before
            await claim.settle(state.conversation, state.unchanged)
        assert failures > 1 or (home / HISTORY).stat().st_ino == inode
        assert document(home / HISTORY) == json.loads(json.dumps(to_plain(state.conversation)))


async def test_at_each_step_of_a_save_another_process_reads_a_whole_version(tmp_path, on_each_step):
    await stored(FileStore(tmp_path), answer=LONG)
    other, seen = FileStore(tmp_path), []

    async def look():
        listing = await other.listing("Hello")
        seen.append((len(contents(await other.page("chat", None))), listing.summaries[0].updated_at))
        assert not listing.problems

    on_each_step(lambda *_: trio.from_thread.run(look))
    await play(FileStore(tmp_path), "chat", SAVES["turn"])
    assert seen == [(2, 2001)] * (len(seen) - 1) + [(4, 3001)]


async def test_a_reader_who_finds_the_rollback_gone_reads_the_new_version(tmp_path, monkeypatch):
    await cut_short(tmp_path, monkeypatch)
    real = in_place.rollback_for

    def after_the_save(*args):
        with (tmp_path / HISTORY).open("ab") as file:
            file.write(b"\n")
        (tmp_path / CHECKPOINT).unlink()
        return real(*args)

    monkeypatch.setattr(in_place, "rollback_for", after_the_save)
    with history_file.reading(tmp_path / HISTORY, tmp_path / CHECKPOINT) as reader:
        assert len(reader.whole().sizes) == 4


async def test_readers_beside_a_busy_writer_see_only_whole_turns_and_never_go_back(tmp_path):
    store = FileStore(tmp_path)
    await stored(store, answer=LONG)

    async def keep_reading():
        other, latest = FileStore(tmp_path), 0
        while latest < 60:
            page = await other.page("chat", None)
            assert len(contents(page)) // 2 - 1 >= latest
            latest = len(contents(page)) // 2 - 1
            assert contents(page)[2::2] == [str(number) for number in range(latest)]
            assert page.conversation.usage.requests == latest + 1
            assert not (await other.listing()).problems

    async with trio.open_nursery() as nursery:
        nursery.start_soon(keep_reading)
        nursery.start_soon(keep_reading)
        for number in range(60):
            await play(store, "chat", turn("chat", str(number), at=3000 + number))


async def test_another_process_notices_a_save_also_where_the_clock_is_coarse(tmp_path):
    one, two = FileStore(tmp_path), FileStore(tmp_path)
    await stored(one, answer=LONG)
    for title, writer, other in [("A", one, two), ("B", two, one), ("C", one, two)]:
        os.utime(tmp_path / "history", (0, 0))
        await other.elsewhere()
        old = (tmp_path / HISTORY).stat()
        await play(writer, "chat", [ev.ConversationUpdated("chat", 1, title=title)])
        os.utime(tmp_path / HISTORY, ns=(old.st_atime_ns, old.st_mtime_ns))
        assert (await other.elsewhere()).changed == {"chat"}
        assert (await other.listing()).summaries[0].title == title
        assert (await play(other, "chat", [])).title == title


async def test_a_claimant_waits_for_one_who_is_saving(tmp_path):
    store = FileStore(tmp_path)
    await stored(store, answer=LONG)
    async with trio.open_nursery() as nursery, store.claim("chat") as claim:
        await claim.append(SAVES["turn"], sync=False)
        claim._checkpoint.keep_rollback(in_place.Rollback("{" * 20_000, 1, 2, 3))
        nursery.start_soon(loaded, FileStore(tmp_path))
        await trio.sleep(0.05)


async def test_a_backup_made_of_hard_links_keeps_what_it_had(tmp_path):
    await stored(FileStore(tmp_path), answer=LONG)
    os.link(tmp_path / HISTORY, tmp_path / "backup.json")
    await play(FileStore(tmp_path), "chat", SAVES["turn"])
    assert [len(document(tmp_path / name)["messages"]) for name in ("backup.json", HISTORY)] == [2, 4]


async def test_a_long_history_as_the_release_laid_it_out_is_paged_and_then_saved_in_place(tmp_path):
    await stored(FileStore(tmp_path), answer=LONG)
    header = document(path := tmp_path / HISTORY)
    lines = [json.dumps(message).encode() for message in header.pop("messages")]
    head = json.dumps(header | {"revision": 1, "messageBytes": list(map(len, lines))}).encode()
    path.write_bytes(head[:-1] + b',"messages":[\n' + b",\n".join(lines) + b"\n]}\n")
    with history_file.reading(path) as reader:
        assert reader.whole().sizes == tuple(map(len, lines))
    await play(FileStore(tmp_path), "chat", SAVES["turn"])
    inode = path.stat().st_ino
    await play(FileStore(tmp_path), "chat", turn("chat", "Three", at=4000))
    assert [message["content"] for message in document(path)["messages"][::2]] == ["Hello", "Two", "Three"]
    assert path.stat().st_ino == inode
