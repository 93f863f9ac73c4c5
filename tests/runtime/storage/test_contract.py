"""What the actors may expect of any store."""

import pytest
import trio

from tests.support.history import blank, folded, loaded, play, queued, stored, turn
from whalepod.storage.files import FileStore
from whalepod.storage.memory import MemoryStore
from whalepod_protocol import events as ev
from whalepod_protocol import journal
from whalepod_protocol.codec import to_plain
from whalepod_protocol.errors import Busy, InvalidInput, NotFound


@pytest.fixture(params=["files", "memory"])
def store(request, tmp_path):
    return FileStore(tmp_path) if request.param == "files" else MemoryStore()


async def listed(store, query=""):
    return [summary.id for summary in (await store.listing(query)).summaries]


async def test_a_settled_conversation_comes_back_as_it_was(store):
    conversation = await stored(store, prompts=["One", "Two"])
    async with store.claim("chat") as claim:
        assert to_plain(claim.conversation) == to_plain(conversation)
        assert not claim.journal
    assert await store.unsettled() == []


async def test_records_that_were_never_settled_go_to_the_next_claimant(store):
    store.create(blank())
    records = turn("chat", "One") + turn("chat", "Two", at=3000)[:5]
    async with store.claim("chat") as claim:
        await claim.append(records[:3], sync=True)
        await claim.append(records[3:], sync=False)
        folded(claim.conversation, records)
    assert await store.unsettled() == ["chat"]
    assert await listed(store) == []
    assert (await store.page("chat", None)).conversation == blank()
    async with store.claim("chat") as claim:
        assert claim.conversation == blank()
        assert to_plain(list(claim.journal)) == to_plain(records)


async def test_changes_after_a_settle_do_not_reach_the_store(store):
    await stored(store)
    async with store.claim("chat") as claim:
        conversation = folded(claim.conversation, turn("chat", "Two", at=3000)).conversation
        await claim.settle(conversation, 2)
        before = to_plain(conversation)
        answer = conversation.messages[3]
        answer.undone, answer.timeline[0].content, answer.tool_calls[0].result = True, "", ""
        answer.transcript.clear()
        conversation.queue.append(queued("More").prompt)
    assert to_plain(await loaded(store)) == before


async def test_changes_to_earlier_turns_that_are_never_journalled_do_not_reach_the_store(store):
    store.create(blank())
    start, done = turn("chat", "Unanswered")[:3], turn("chat", "Unanswered")[-1]
    before = to_plain(await play(store, "chat", [*start, done]))
    undo = ev.UndoChanged("chat", done.generation_id, True, ["./a.py"])
    for records in [undo], [*turn("chat", "Refused", at=3000)[:3], journal.Withheld()]:
        async with store.claim("chat") as claim:
            assert (
                to_plain(folded(claim.conversation, records).conversation.messages[1])
                != before["messages"][1]
            )
        assert to_plain(await loaded(store)) == before


async def test_transcript_entries_keep_their_identity_from_turn_to_turn(store):
    first = await stored(store)
    await play(store, "chat", turn("chat", "Two", at=3000))
    assert (await loaded(store)).messages[1].transcript == first.messages[1].transcript


async def test_a_conversation_has_one_writer_until_it_lets_go_or_is_cancelled(store):
    await stored(store)
    with trio.CancelScope() as scope:
        async with store.claim("chat"):
            with pytest.raises(Busy, match="another window"):
                await loaded(store)
            assert (await store.page("chat", None)).start == 0
            scope.cancel()
            await trio.sleep_forever()
    assert (await loaded(store)).title == "Hello"


async def test_queued_prompts_keep_a_conversation_unsettled(store):
    store.create(blank())
    await play(store, "chat", [queued("Later")])
    assert (await store.unsettled(), await listed(store)) == (["chat"], ["chat"])
    assert [prompt.text for prompt in (await loaded(store)).queue] == ["Later"]
    assert await store.unsettled() == ["chat"]
    await play(store, "chat", [journal.PromptRemoved("request-2000")])
    assert (await store.unsettled(), await listed(store)) == ([], [])


async def test_a_blank_conversation_keeps_its_header_but_is_not_listed(store):
    store.create(blank())
    await play(store, "chat", [ev.ConversationUpdated("chat", 1, title="Named")])
    assert (await store.unsettled(), await listed(store)) == ([], [])
    assert (await play(store, "chat", turn("chat", "Hello"))).title == "Named"


async def test_a_conversation_created_with_messages_is_stored_whole(store):
    fork = folded(blank("fork"), turn("fork", "One")).conversation
    store.create(fork)
    await play(store, "fork", turn("fork", "Two", at=3000))
    page = await store.page("fork", None)
    assert [message.content for message in page.conversation.messages] == ["One", "Done.", "Two", "Done."]


async def test_rewinding_and_undoing_rewrite_earlier_messages(store):
    await stored(store, prompts=["One", "Two", "Three"])
    await play(store, "chat", [ev.ConversationRewound("chat", "generation-2020")])
    await play(store, "chat", [ev.UndoChanged("chat", "generation-2010", True, ["./a.py"])])
    messages = (await store.page("chat", None)).conversation.messages
    assert [message.undone for message in messages] == [False, False, False, True]


async def test_pages_cover_a_long_conversation_without_its_transcript(store):
    await stored(store, prompts=[f"Prompt {n}" for n in range(130)])
    last = await store.page("chat", None)
    first = await store.page("chat", last.start)
    messages = first.conversation.messages + last.conversation.messages
    assert (first.start, last.start) == (0, 60)
    assert [message.content for message in messages[::2]] == [f"Prompt {n}" for n in range(130)]
    assert not any(message.transcript for message in messages)


async def test_the_list_is_newest_first_and_searches_titles_and_messages(store):
    await stored(store, "old", ["Straße"], answer='Say "ÉCOLE"', at=2000)
    await stored(store, "new", ["Other", "About whales"], at=3000)
    await play(store, "new", [ev.ConversationUpdated("new", 1, title="Renamed")])
    assert await listed(store) == ["new", "old"]
    assert await listed(store, "STRASSE") == await listed(store, '"école"') == ["old"]
    assert await listed(store, "renamed") == await listed(store, "WHALES") == ["new"]
    assert await listed(store, "assistant") == await listed(store, "Let me look") == []


async def test_a_deleted_conversation_is_gone_until_it_is_restored(store):
    await stored(store)
    conversation = await play(store, "chat", [queued("Later", 3000)])
    async with store.claim("chat") as claim:
        await claim.delete()
    assert (await store.unsettled(), await listed(store)) == ([], [])
    with pytest.raises(NotFound):
        await loaded(store)
    with pytest.raises(NotFound):
        await store.page("chat", None)
    await store.restore("chat")
    assert await store.unsettled() == ["chat"]
    assert to_plain(await loaded(store)) == to_plain(conversation)
    with pytest.raises(NotFound):
        await store.restore("chat")


@pytest.mark.parametrize(
    "id", ["", "../settings", "a/b", "a\\b", ".hidden", "NUL", "a\0", "a\n", "é", "x" * 300]
)
async def test_an_id_that_is_no_safe_file_name_is_refused(store, id):
    with pytest.raises(InvalidInput):
        store.create(blank(id))
    for attempt in (loaded, lambda s, i: s.page(i, None), lambda s, i: s.restore(i)):
        with pytest.raises(NotFound):
            await attempt(store, id)
