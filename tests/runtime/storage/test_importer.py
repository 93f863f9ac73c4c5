import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import whalepod
from tests.support.history import BINDING, loaded, play, turn
from tests.support.simulation import Reply, recipe_refusal, simulation
from whalepod.storage.files import FileStore
from whalepod.storage.importer import import_history, importable
from whalepod.storage.importer.source import OldConversation
from whalepod.storage.importer.turns import convert
from whalepod.storage.settings import SettingsFile
from whalepod_protocol.codec import from_plain, to_plain
from whalepod_protocol.fold import State
from whalepod_protocol.settings import Settings


def old_call(id, status="completed", **more):
    return {"toolCallId": id, "toolName": "retired_tool", "arguments": "{}", "status": status} | more


def old_turn(number=1, **answer):
    generation = {"generationId": f"g{number}"}
    return [
        {"id": f"u{number}", "role": "user", "content": f"Question {number}"} | generation,
        {"id": f"a{number}", "role": "assistant", "content": f"Answer {number}"} | generation | answer,
    ]


def old_conversation(messages, **more):
    header = {"schemaVersion": 2, "id": "old", "title": "Old", "createdAt": 1, "updatedAt": 9}
    binding = {"workspaceUri": BINDING.uri, "workspaceBinding": to_plain(BINDING)}
    return header | binding | {"model": "deepseek-reasoner", "messages": messages} | more


class OldExtension:
    def __init__(self, base):
        self.source = base / "extension"
        self.home = self.source / "whalepod"
        self.store = FileStore(self.home)

    def write(self, name, value):
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.source / name).write_text(json.dumps(value, indent=1), encoding="utf-8-sig")

    def segmented(self, chunks):
        header = old_conversation([])
        del header["messages"]
        self.write("history/old.json", {"storageSchemaVersion": 1, "conversation": header, "chunks": chunks})

    async def run(self):
        return await import_history(self.source, self.home, self.store)

    def theirs(self):
        paths = (p for p in self.source.rglob("*") if p.is_file() and not p.is_relative_to(self.home))
        return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in paths}


@pytest.fixture
def extension(tmp_path):
    return OldExtension(tmp_path)


def refusal_of_next_request(conversation):
    messages = []
    for entry in State(conversation).view:
        message = {"role": entry.role, "content": entry.content}
        if entry.role == "assistant":
            message["reasoning_content"] = entry.reasoning
        if entry.calls:
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
                for c in entry.calls
            ]
        messages.append(message | ({"tool_call_id": entry.call_id} if entry.role == "tool" else {}))
    request = {"model": conversation.model, "messages": [*messages, {"role": "user", "content": "Go on"}]}
    return recipe_refusal(json.dumps(request).encode())


async def test_an_imported_conversation_shows_as_it_was_and_can_be_continued(extension):
    timeline = [
        {"id": "t1", "type": "reasoning", "content": "Hm."},
        {"id": "t2", "type": "tool-group", "round": 1, "toolCallIds": ["c1", "c2"]},
        {"id": "t3", "type": "content", "content": "Answer 1"},
    ]
    calls = [old_call("c1", result="Found."), old_call("c2", "awaiting_confirmation")]
    stopped = {"generationStatus": "cancelled", "generationStopReason": "user_cancelled"}
    usage = {"requests": 2, "inputTokens": 50, "byPhase": {}}
    messages = old_turn(timeline=timeline, toolCalls=calls, usage=usage, **stopped) + old_turn(2)[:1]
    messages[0]["imageAttachments"] = [{"name": "shot.png", "fileId": "lapsed"}]
    extension.write(
        "history/old.json", old_conversation([*messages, {"id": "e", "role": "error", "content": "402"}])
    )
    before = extension.theirs()
    assert await importable(extension.source, extension.home) == 1
    assert await extension.run() == (1, [])
    assert extension.theirs() == before
    conversation = await loaded(FileStore(extension.home), "old")
    _, answer, _, failed = conversation.messages
    assert (conversation.title, conversation.model, conversation.updated_at) == ("Old", "deepseek-flash", 9)
    assert (to_plain(answer.timeline), answer.generation_status) == (timeline, "cancelled")
    assert [call.status for call in answer.tool_calls] == ["completed", "cancelled"]
    assert (failed.generation_status, failed.error, conversation.usage.input_tokens) == ("error", "402", 50)
    assert [entry.role for entry in answer.transcript] == ["user", "assistant", "tool", "tool", "assistant"]
    assert (answer.transcript[1].reasoning, answer.transcript[2].content) == ("Hm.", "Found.")
    assert "shot.png" in answer.transcript[0].content
    assert refusal_of_next_request(await play(extension.store, "old", turn("old", "More"))) is None


async def test_a_runtime_continues_an_imported_conversation_even_after_damage(extension, tmp_path):
    extension.write("history/parts/1.json", old_turn(1, toolCalls=[old_call("c1", "running")]) + old_turn(2))
    extension.segmented(["parts/1.json"])
    await extension.run()
    path = extension.home / "history/old.json"
    path.write_bytes(path.read_bytes()[:-7])
    (workspace := tmp_path / "work").mkdir()
    async with (
        simulation(Reply("Going on.")) as sim,
        whalepod.open_runtime(workspace, home=extension.home, base_url=sim.url, api_key=sim.key) as runtime,
    ):
        chat = await runtime.conversation("old")
        await chat.rebind()
        outcome = await (await chat.send("More")).wait()
    assert (outcome.status, outcome.text) == ("completed", "Going on.")
    assert [message["role"] for message in sim.chats[0].messages[1:5]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]


async def test_the_model_goes_on_from_the_extensions_summary(extension):
    summary = {"content": "We met.", "coveredGenerationIds": ["g1"]}
    extension.write("history/old.json", old_conversation(old_turn(1) + old_turn(2), contextSummary=summary))
    await extension.run()
    state = State(await loaded(extension.store, "old"))
    assert len(state.conversation.messages) == 4
    assert "We met." in state.view[0].content
    assert [entry.content for entry in state.view[1:]] == ["Question 2", "Answer 2"]


_ids = st.sampled_from(["", "a", "b"])
_texts = st.sampled_from(["", "text"])
_messages = st.fixed_dictionaries(
    {
        "id": _ids,
        "role": st.sampled_from(["user", "assistant", "error", "tool", "context"]),
        "content": _texts,
    },
    optional={
        "generationId": _ids,
        "toolCalls": st.lists(
            st.builds(old_call, _ids, st.sampled_from(["running", "rejected"])), max_size=4
        ),
        "timeline": st.lists(
            st.fixed_dictionaries(
                {"id": _ids, "type": st.sampled_from(["reasoning", "content", "tool-group"])}
                | {"content": _texts, "round": st.just(1), "toolCallIds": st.lists(_ids, max_size=3)}
            ),
            max_size=4,
        ),
    },
)


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(_messages, max_size=5))
def test_any_valid_old_history_keeps_its_calls_and_gives_a_request_that_deepseek_accepts(messages):
    conversation = convert(from_plain(old_conversation(messages), OldConversation), "old")
    calls = sum(len(message.get("toolCalls", ())) for message in messages if message["role"] == "assistant")
    assert sum(len(message.tool_calls) for message in conversation.messages) == calls
    assert refusal_of_next_request(conversation) is None


async def test_a_second_import_adds_nothing_and_revives_nothing(extension):
    for id in ("kept", "deleted"):
        extension.write(f"history/{id}.json", old_conversation(old_turn(), id=id))
    await extension.run()
    await play(extension.store, "kept", turn("kept", "More"))
    async with extension.store.claim("deleted") as claim:
        await claim.delete()
    extension.write("history/copy.json", old_conversation(old_turn(), id="kept"))
    assert await extension.run() == (0, [])
    assert await importable(extension.source, extension.home) == 0
    assert [summary.id for summary in (await extension.store.listing()).summaries] == ["kept"]
    assert len((await loaded(extension.store, "kept")).messages) == 4


async def test_a_segmented_conversation_is_joined_in_order(extension):
    extension.write("history/parts/old/b.json", old_turn(1))
    extension.write("history/parts/old/a.json", old_turn(2))
    extension.segmented(["parts/old/b.json", "parts\\old\\a.json"])
    assert await extension.run() == (1, [])
    assert [message.id for message in (await loaded(extension.store, "old")).messages] == [
        "u1",
        "a1",
        "u2",
        "a2",
    ]


@pytest.mark.parametrize("chunk", ["../../outside.json", "{outside}", "link"])
async def test_a_part_outside_the_source_is_not_read(extension, tmp_path, chunk):
    extension.write("../outside.json", old_turn())
    extension.segmented([chunk.format(outside=tmp_path / "outside.json")])
    (extension.source / "history/link").symlink_to(tmp_path / "outside.json")
    count, (problem,) = await extension.run()
    assert (count, "is outside" in problem) == (0, True)


async def test_a_bad_file_is_named_and_tried_again_but_not_offered_again(extension):
    extension.write("history/good.json", old_conversation(old_turn(), id="../not a file name"))
    extension.write("history/bad.json", old_conversation([{"id": "u", "role": "user"}]))
    count, (problem,) = await extension.run()
    assert (count, "bad.json" in problem, "content" in problem) == (1, True, True)
    assert await importable(extension.source, extension.home) == 0
    extension.write("history/bad.json", old_conversation(old_turn()))
    assert await extension.run() == (1, [])


async def test_no_source_is_nothing_to_do(extension):
    assert (await importable(extension.source, extension.home), await extension.run()) == (0, (0, []))
    assert not extension.source.exists()


async def test_settings_are_mapped_once_and_the_users_own_win(extension):
    file = SettingsFile(extension.home)
    await file.update({"maxConcurrent": 2})
    old = {
        "model": "deepseek-chat",
        "thinkingMode": False,
        "maxConcurrentGenerations": 4,
        "autoContext": False,
    }
    old |= {"interfaceLanguage": "zh-CN", "webSearchEnabled": False, "historyRetentionDays": 1}
    extension.write("settings.json", old | {"permissionMode": "custom", "baseUrl": "http://example.com"})
    _, (note,) = await extension.run()
    assert "baseUrl" in note
    expected = {
        "maxConcurrent": 2,
        "autoContext": False,
        "language": "zh",
        "effort": "none",
        "searchEngine": "off",
    }
    assert json.loads(file.path.read_text()) == expected
    await file.update(dict.fromkeys(expected))
    await extension.run()
    assert await file.load() == Settings()


async def test_a_mode_that_acts_without_asking_is_announced(extension):
    extension.write("settings.json", {"permissionMode": "full-access"})
    _, (note,) = await extension.run()
    assert ("full-access" in note, (await SettingsFile(extension.home).load()).mode) == (True, "full-access")
