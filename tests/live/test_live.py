"""`make test-live`: what only the real API can confirm. `make test` runs it against the simulator."""

import json
import os
import re
import struct
import threading
import uuid
import zlib

import pytest

import whalepod
from tests.support.history import BINDING
from tests.support.simulation import Reply, call, simulation_in_thread
from whalepod_protocol.codec import to_plain

COUNT = "Without tools, write the numbers from 1 to 150 in one line, with a space between them."
OLD_TURN = [
    {"id": "u", "generationId": "g", "role": "user", "content": "Look up the code word."},
    {
        "id": "a",
        "generationId": "g",
        "role": "assistant",
        "content": "I have it.",
        "toolCalls": [
            {
                "toolCallId": "c",
                "toolName": "look_up",
                "arguments": "{}",
                "status": "completed",
                "result": "The code word is narwhal.",
            }
        ],
        "timeline": [
            {"id": "t1", "type": "reasoning", "content": "I should use the tool."},
            {"id": "t2", "type": "tool-group", "round": 1, "toolCallIds": ["c"]},
            {"id": "t3", "type": "content", "content": "I have it."},
        ],
    },
]


def obedient(request):
    """Answers only from what the request holds, so that each test fails if that was left out."""
    sent = request.raw.decode()
    if COUNT in sent:
        if any(message["role"] == "assistant" for message in request.messages):
            return Reply("3 4 150")
        return Reply("1 2 3", reasoning="Counting.", gate=threading.Event(), after=3)
    if "word.txt" in request.prompt and not request.round:
        return Reply(reasoning="I should read it.", calls=[call("read_file", path="word.txt")])
    if '"file_id"' in sent:
        return Reply("Red")
    return Reply(" ".join(re.findall(r"code word is (\w+)", sent)) or "OK")


@pytest.fixture(scope="module", params=["simulator", "deepseek"])
def endpoint(request):
    """Its URL and key. The variable is not DEEPSEEK_API_KEY, so that nobody spends money by accident."""
    if request.param == "simulator":
        with simulation_in_thread(obedient, refusals=["Authentication Fails"]) as sim:
            yield sim.url, sim.key
    elif key := os.environ.get("WHALEPOD_LIVE_KEY"):
        yield whalepod.Settings().base_url, key
    else:
        pytest.skip("WHALEPOD_LIVE_KEY is not set")


class Secrets:
    """In place of the keyring of whoever runs this."""

    key = None

    async def get(self, origin):
        return self.key

    async def set(self, origin, key):
        self.key = key


@pytest.fixture
async def runtime(endpoint, tmp_path, work):
    url, key = endpoint
    host = whalepod.Host(secrets=Secrets())
    async with whalepod.open_runtime(
        work, home=tmp_path / "home", base_url=url, api_key=key, host=host, mode="plan"
    ) as runtime:
        yield runtime


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def answer(outcome):
    assert outcome.status == "completed", outcome.error
    return outcome.text.lower()


def red_png(side=64):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\xff\0\0" * side) * side))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


async def test_the_key_is_accepted_and_a_wrong_one_is_not(runtime, endpoint):
    with pytest.raises(whalepod.ModelError, match="key"):
        await runtime.set_key("sk-" + "0" * 32)
    await runtime.set_key(endpoint[1])
    assert (await runtime.key_status()).source == "editor"


async def test_a_tool_round(runtime, work):
    word = f"w{uuid.uuid4().hex[:6]}"
    (work / "word.txt").write_text(f"The code word is {word}.\n")
    chat = await runtime.new_conversation()
    assert word in answer(await chat.run("Read word.txt, and tell me the code word."))


async def test_an_image(runtime):
    chat = await runtime.new_conversation()
    image = await chat.attach("square.png", red_png())
    assert "red" in answer(await chat.run("In one word, what colour is this?", attachments=[image]))


async def test_later_turns_hit_the_cache(runtime):
    chat = await runtime.new_conversation()
    # The id keeps the first turn from being in the cache already, and the rest outweighs the system prompt.
    filler = f"{uuid.uuid4()} " + "The tide comes in, and the tide goes out. " * 800
    answer(first := await chat.run(f"{filler}\nSay only OK."))
    # The cache takes some seconds to build.
    for _ in range(5):
        answer(later := await chat.run("Say only OK."))
        if later.usage.cache_hit_tokens > 0.8 * first.usage.input_tokens:
            return
    pytest.fail(f"The first turn used {first.usage}, and the last {later.usage}.")


async def test_a_turn_that_was_cut_is_continued(runtime):
    chat = await runtime.new_conversation()
    turn = await chat.send(COUNT)
    async with turn.events() as events:
        async for event in events:
            if isinstance(event, whalepod.events.Delta) and event.event_type == "content":
                break
    await turn.stop()
    assert (await turn.wait()).status == "cancelled"
    rest = await chat.continue_turn(turn.generation_id)
    assert "150" in answer(await rest.wait())


async def test_an_imported_conversation_is_continued(runtime, tmp_path):
    old = {"schemaVersion": 2, "id": "old", "title": "Old", "createdAt": 1, "updatedAt": 2}
    old |= {"model": "deepseek-reasoner", "workspaceBinding": to_plain(BINDING), "messages": OLD_TURN}
    (tmp_path / "old/history").mkdir(parents=True)
    (tmp_path / "old/history/old.json").write_text(json.dumps(old))
    await runtime.import_history(tmp_path / "old")
    (imported,), _ = await runtime.history()
    chat = await runtime.conversation(imported.id)
    await chat.rebind()
    assert "narwhal" in answer(await chat.run("Without tools: what was the code word?"))
