"""What the store on disk promises beyond the contract: formats, crashes, damage and other processes."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import trio

from tests.support.history import blank, folded, loaded, play, queued, stored, turn
from whalepod.storage import history_file
from whalepod.storage.files import FileStore
from whalepod_protocol import events as ev
from whalepod_protocol.codec import to_plain
from whalepod_protocol.errors import Busy, NotFound, StorageError

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and limits")


def files(home):
    return {p.relative_to(home).as_posix(): p.read_bytes() for p in home.rglob("*") if p.is_file()}


def contents(conversation):
    return [message.content for message in conversation.messages]


async def crashed(home, id, batches):
    """Leave a checkpoint behind, as a claimant that died would."""
    store = FileStore(home)
    store.create(blank(id))
    async with store.claim(id) as claim:
        for batch in batches:
            await claim.append(batch, sync=True)
    return home / "checkpoints" / f"{id}.jsonl"


@contextlib.contextmanager
def room_for(size):
    """The kernel writes what fits and then refuses, as on a full disk."""
    import resource

    old = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, old[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, old)


async def test_files_written_by_the_first_release_still_open(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures", tmp_path, dirs_exist_ok=True)
    store = FileStore(tmp_path)
    assert await store.unsettled() == ["settled", "unsettled"]
    settled, unsettled = await loaded(store, "settled"), await loaded(store, "unsettled")
    assert contents(settled) == ["What is in a.py?", "A whale.", "And now?", "Still a whale."]
    assert [entry.role for entry in settled.messages[1].transcript] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert (
        settled.messages[1].tool_calls[0].result
        == settled.messages[3].tool_calls[0].result
        == "print('鲸')\n"
    )
    assert (settled.usage.input_tokens, [prompt.text for prompt in settled.queue]) == (200, ["Later"])
    assert unsettled.messages[1].tool_calls[0].status == "running"
    assert (await store.listing()).problems == []


async def test_a_history_file_is_one_json_document_with_a_message_a_line(tmp_path):
    store = FileStore(tmp_path)
    await stored(store, prompts=["Line\nbreak \u2028 \ud800"])
    await play(store, "chat", turn("chat", "Two", at=3000))
    assert list(files(tmp_path)) == ["history/chat.json"]
    data = files(tmp_path)["history/chat.json"]
    assert json.loads(data)["schemaVersion"] == 2
    assert [json.loads(line.rstrip(b",")) for line in data.splitlines()[1:-1]] == json.loads(data)["messages"]
    assert contents(await loaded(FileStore(tmp_path))) == [
        "Line\nbreak \u2028 \ufffd",
        "Done.",
        "Two",
        "Done.",
    ]


async def test_unchanged_lines_are_copied_and_a_page_reads_only_its_own(tmp_path, monkeypatch):
    await stored(FileStore(tmp_path), prompts=[f"Prompt {n}" for n in range(300)])
    calls = []
    for name in ("scrubbed", "decode"):
        real = getattr(history_file, name)
        monkeypatch.setattr(
            history_file, name, lambda *a, real=real, name=name: calls.append(name) or real(*a)
        )
    store = FileStore(tmp_path)
    await store.listing()
    await store.page("chat", None)
    assert calls == ["decode"] * 201
    await play(store, "chat", turn("chat", "More", at=9000))
    calls.clear()
    await play(store, "chat", turn("chat", "And more", at=9010))
    assert calls == ["scrubbed"] * 3  # Two messages, and the header.


async def test_a_long_turn_writes_less_to_its_checkpoint_than_twice_its_history(tmp_path):
    *start, thought, group, moved, result, usage, text, done = turn(id := "c" * 36, "Go")
    path = await crashed(
        tmp_path, id, [start, *[[thought, group, usage], [moved], [result]] * 100, [text, done]]
    )
    journal_size = path.stat().st_size
    await play(FileStore(tmp_path), id, [])
    assert journal_size < 2 * (tmp_path / "history" / f"{id}.json").stat().st_size


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda data: json.dumps(json.loads(data), indent=2, sort_keys=True).encode(),
        lambda data: json.dumps(json.loads(data)).encode(),
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b'"role":', b'"role": ').rstrip(),
    ],
    ids=["indented", "one-line", "bom-crlf", "edited"],
)
async def test_a_file_that_someone_reformatted_opens_and_goes_on(tmp_path, rewrite):
    store = FileStore(tmp_path)
    await stored(store)
    path = tmp_path / "history/chat.json"
    path.write_bytes(rewrite(path.read_bytes()))
    assert (await store.listing("done")).summaries[0].title == "Hello"
    assert contents((await store.page("chat", None)).conversation) == ["Hello", "Done."]
    await play(store, "chat", turn("chat", "Two", at=3000))
    assert contents(await loaded(FileStore(tmp_path))) == ["Hello", "Done.", "Two", "Done."]
    assert list(files(tmp_path)) == ["history/chat.json"]


@pytest.mark.parametrize("options", [{}, {"indent": 2}, {"sort_keys": True}])
async def test_a_large_file_that_someone_reformatted_is_parsed_whole_only_until_it_is_opened(
    tmp_path, monkeypatch, options
):
    monkeypatch.setattr(history_file, "_HEAD_BYTES", 2000)
    await stored(FileStore(tmp_path), prompts=['A, "messages": title'], answer="x" * 2000)
    path = tmp_path / "history/chat.json"
    ours = path.read_bytes()
    path.write_text(theirs := json.dumps(json.loads(ours), **options))
    with monkeypatch.context() as patch:
        if "sort_keys" not in options:
            patch.delattr(history_file.HistoryReader, "_whole")
        assert (await FileStore(tmp_path).listing()).summaries[0].title == 'A, "messages": title'
    assert path.read_text() == theirs
    assert len((await FileStore(tmp_path).page("chat", None)).conversation.messages) == 2
    assert path.read_bytes() == ours


async def test_a_file_that_goes_missing_during_a_claim_is_written_whole(tmp_path):
    store = FileStore(tmp_path)
    await stored(store)
    async with store.claim("chat") as claim:
        (tmp_path / "history/chat.json").unlink()
        await claim.settle(claim.conversation, 2)
    assert contents(await loaded(FileStore(tmp_path))) == ["Hello", "Done."]


async def test_two_stores_see_each_others_turns_in_spite_of_their_caches(tmp_path):
    one, two = FileStore(tmp_path), FileStore(tmp_path)
    await stored(one)
    for number in range(10):
        await play((one, two)[number % 2], "chat", [ev.ConversationUpdated("chat", 1, title=f"T{number}")])
        for store in one, two:
            assert (await loaded(store)).title == (await store.listing()).summaries[0].title == f"T{number}"


async def test_the_memory_of_settled_conversations_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("whalepod.storage.files.RECENT_BYTES", 50_000)
    store = FileStore(tmp_path)
    made = {id: await stored(store, id, answer="x" * 10_000) for id in ("old", "new")}
    same = {
        id: (await loaded(store, id)).messages[1].transcript == made[id].messages[1].transcript for id in made
    }
    assert same == {"old": False, "new": True}


@posix
async def test_only_the_user_can_read_what_is_stored(tmp_path):
    home = tmp_path / "not" / "yet"
    store = FileStore(home)
    await stored(store)
    await crashed(home, "other", [[queued("Hi")]])
    async with store.claim("chat") as claim:
        await claim.delete()
        modes = {(p.is_dir(), p.stat().st_mode & 0o777) for p in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


async def test_a_blank_conversation_leaves_no_file(tmp_path):
    store = FileStore(tmp_path)
    await stored(store)
    await play(store, "chat", [ev.ConversationRewound("chat", "generation-2000")])
    with pytest.raises(NotFound):
        await loaded(store, "unknown")
    assert files(tmp_path) == {}
    async with store.claim("chat") as claim:
        await claim.append(turn("chat", "Again"), sync=True)
    assert contents(await loaded(FileStore(tmp_path))) == ["Again", "Done."]


async def test_a_crash_between_the_history_and_the_checkpoint_replays_nothing(tmp_path):
    path = await crashed(tmp_path, "chat", [turn("chat", "One")])
    left = path.read_bytes()
    await play(FileStore(tmp_path), "chat", [])
    path.write_bytes(left)
    assert contents(await loaded(FileStore(tmp_path))) == ["One", "Done."]
    await play(FileStore(tmp_path), "chat", [queued("Later", 3000)])
    path.write_bytes(left)
    await crashed(tmp_path, "chat", [turn("chat", "Later", at=3000)])
    assert contents(await loaded(FileStore(tmp_path))) == ["One", "Done.", "Later", "Done."]


async def test_a_checkpoint_cut_anywhere_gives_its_whole_lines_and_can_go_on(tmp_path):
    await stored(FileStore(tmp_path))
    records = turn("chat", "Two", at=3000)
    path = await crashed(tmp_path, "chat", [[record] for record in records])
    whole = path.read_bytes()
    ends = [index + 1 for index, byte in enumerate(whole) if byte == 10]
    for size in [end - less for end in ends for less in (0, 1, 7)]:
        path.write_bytes(whole[:size])
        kept = max(0, whole[:size].count(b"\n") - 1)
        async with FileStore(tmp_path).claim("chat") as claim:
            assert to_plain(list(claim.journal)) == to_plain(records[:kept])
            await claim.append(records[kept:], sync=False)
        assert contents(await loaded(FileStore(tmp_path))) == ["Hello", "Done.", "Two", "Done."]
    assert not (tmp_path / "damaged").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: [*lines[:3], b"\0\0\0\n", *lines[4:]],
        lambda lines: [*lines[:3], *lines[4:]],
        lambda lines: [*lines[:3], lines[2].replace(b'"revision":2', b'"revision":3'), *lines[4:]],
    ],
    ids=["garbage", "missing-line", "impossible-record"],
)
async def test_a_damaged_checkpoint_is_set_aside_and_its_start_recovered(tmp_path, damage):
    path = await crashed(tmp_path, "chat", [[record] for record in turn("chat", "One")])
    path.write_bytes(damaged := b"".join(damage(path.read_bytes().splitlines(keepends=True))))
    store = FileStore(tmp_path)
    assert contents(await loaded(store)) == contents(await loaded(store)) == ["One", ""]
    (kept,) = (tmp_path / "damaged").iterdir()
    assert kept.read_bytes() == damaged
    assert str(kept) in (await store.listing()).problems[0]


@pytest.mark.parametrize("first_look", [FileStore.listing, loaded, lambda store: store.page("chat", None)])
async def test_a_history_cut_short_is_set_aside_and_what_is_left_kept(tmp_path, first_look):
    await stored(FileStore(tmp_path), prompts=["One", "Two"])
    await stored(FileStore(tmp_path), "other")
    path = tmp_path / "history/chat.json"
    path.write_bytes(cut := path.read_bytes()[:-7])
    store = FileStore(tmp_path)
    await first_look(store)
    listing = await store.listing()
    (kept,) = (tmp_path / "damaged").iterdir()
    assert kept.read_bytes() == cut
    assert [summary.id for summary in listing.summaries] == ["chat", "other"]
    assert [str(kept) in problem for problem in listing.problems] == [True]
    assert contents(await play(store, "chat", turn("chat", "3", at=3000))) == [
        "One",
        "Done.",
        "Two",
        "Done.",
        "3",
        "Done.",
    ]
    kept.unlink()
    assert (await store.listing()).problems == []


@pytest.mark.parametrize("data", [b"", b"\0" * 100, b"[]", b'{"schemaVersion":2}'])
async def test_a_history_with_nothing_to_save_is_set_aside(tmp_path, data):
    store = FileStore(tmp_path)
    await stored(store)
    (tmp_path / "history/broken.json").write_bytes(data)
    listing = await store.listing()
    assert (len(listing.summaries), len(listing.problems)) == (1, 1)
    assert list(files(tmp_path / "damaged").values()) == [data]


async def test_files_of_a_newer_version_are_left_alone_and_reported(tmp_path):
    store = FileStore(tmp_path)
    await stored(store)
    (tmp_path / "history/next.json").write_text('{"schemaVersion": 3, "turns": []}')
    (tmp_path / "checkpoints/later.jsonl").write_text('{"schemaVersion": 4}\nanything\n')
    before = files(tmp_path)
    for id in ("next", "later"):
        with pytest.raises(StorageError, match="newer version"):
            await loaded(store, id)
    listing = await store.listing()
    assert (len(listing.summaries), ["newer version" in each for each in listing.problems]) == (
        1,
        [True, True],
    )
    assert files(tmp_path) == before


@posix
async def test_a_full_disk_leaves_the_old_files_and_saving_resumes(tmp_path):
    store = FileStore(tmp_path)
    await stored(store)
    first, *rest = turn("chat", "Two", answer="x" * 10_000, at=3000)
    async with store.claim("chat") as claim:
        await claim.append([first], sync=True)
        state = folded(claim.conversation, [first, *rest])
        before = files(tmp_path)
        with room_for(4000):
            with pytest.raises(StorageError, match="Could not save the conversation"):
                await claim.append(rest, sync=True)
            with pytest.raises(StorageError, match="Could not save the conversation"):
                await claim.settle(state.conversation, state.unchanged)
        assert files(tmp_path) == before
        await claim.append(rest, sync=True)
    assert to_plain(await loaded(FileStore(tmp_path))) == to_plain(state.conversation)


_HOLDER = """
import subprocess, sys, trio, pathlib
from tests.support.history import blank, queued
from whalepod.storage.files import FileStore
async def main():
    store = FileStore(pathlib.Path(sys.argv[1]))
    store.create(blank())
    async with store.claim("chat") as claim:
        await claim.append([queued("Mine")], sync=True)
        subprocess.Popen([sys.executable, "-c", "print(flush=True); input()"], close_fds=False)
        await trio.sleep_forever()
trio.run(main)
"""


async def test_a_claim_ends_with_its_process_though_a_child_lives_on(tmp_path, pytestconfig):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    store = FileStore(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-c", _HOLDER, tmp_path], cwd=pytestconfig.rootpath, **pipes
    ) as holder:
        try:
            assert holder.stdout.readline()
            with pytest.raises(Busy):
                await loaded(store)
        finally:
            holder.kill()
            holder.wait()
        assert (await loaded(store)).queue[0].text == "Mine"
    assert list(files(tmp_path)) == ["checkpoints/chat.jsonl"]


async def test_a_claimant_waits_for_one_whose_turn_has_just_ended(tmp_path):
    store = FileStore(tmp_path)
    await stored(store)
    *work, outcome = turn("chat", "Two", at=3000)

    async def take_over():
        assert contents(await loaded(FileStore(tmp_path)))[2:] == ["Two", "Done."]

    async with trio.open_nursery() as nursery, store.claim("chat") as claim:
        await claim.append(work, sync=False)
        with pytest.raises(Busy):
            await take_over()
        await claim.append([outcome], sync=False)
        nursery.start_soon(take_over)
        await trio.sleep(0.05)


async def test_racing_claimants_never_overlap(tmp_path):
    await stored(FileStore(tmp_path))

    async def add(count):
        store = FileStore(tmp_path)
        while count:
            with contextlib.suppress(Busy):
                async with store.claim("chat") as claim:
                    claim.conversation.context_tokens += 1
                    await claim.settle(claim.conversation, 2)
                count -= 1

    before = (await loaded(FileStore(tmp_path))).context_tokens
    async with trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(add, 10)
    assert (await loaded(FileStore(tmp_path))).context_tokens == before + 40


async def test_a_start_clears_old_drafts_and_dead_locks_and_nothing_else(tmp_path):
    store = FileStore(tmp_path)
    await stored(store, "kept")
    async with store.claim("kept"):
        old, new = (f"history/.whalepod-{digit * 12}.tmp" for digit in "01")
        for name in ("claims/dead.lock", old, new):
            (tmp_path / name).touch()
        for name in files(tmp_path).keys() - {new}:
            os.utime(tmp_path / name, (time.time() - 2 * 86_400,) * 2)
        await FileStore(tmp_path).unsettled()
        assert sorted(name for name in files(tmp_path) if not name.endswith(".held")) == [
            "claims/kept.lock",
            new,
            "history/kept.json",
        ]


async def test_the_lists_cache_spares_a_new_process_the_files_and_can_be_thrown_away(tmp_path, monkeypatch):
    await stored(FileStore(tmp_path))
    for number in range(40):
        shutil.copy(tmp_path / "history/chat.json", tmp_path / f"history/copy{number}.json")
    expected = await FileStore(tmp_path).listing()
    assert len({summary.id for summary in expected.summaries}) == 41
    with monkeypatch.context() as patch:
        patch.delattr(history_file, "HistoryReader")
        assert await FileStore(tmp_path).listing() == expected
    for junk in (b"", b"{}", b"[[1], 2]", b'[["chat", 1, 2, 3, 4, 5, 6, 7]]'):
        (tmp_path / "cache/history.json").write_bytes(junk)
        assert await FileStore(tmp_path).listing() == expected
