import base64
import gzip
import json
import os
import struct
from types import SimpleNamespace

import pytest
import trio

from tests.support.deepseek import HELLO, PNG, Heard, answer, client, raw_server, request
from tests.support.simulation import Reply, simulation
from whalepod.storage.attachments import MAX_IMAGE_BYTES, MAX_TEXT_BYTES, Attachments
from whalepod.text.delimit import delimit
from whalepod.tools.registry import offered_tools
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.errors import InvalidInput, NotFound, StorageError
from whalepod_protocol.settings import Settings
from whalepod_protocol.transcript import Call, Entry
from whalepod_protocol.usage import ModelInfo

GIF = b"GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
INLINE = {
    "type": "image_url",
    "image_url": {"url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"},
}


@pytest.fixture
def kept(tmp_path):
    return Attachments(tmp_path)


async def add(kept, data=PNG, name="shot.png", private=False):
    return await kept.add(name, data, private=private)


def showing(*attachments):
    return Entry("user", "Look", attachments=attachments)


def tools_for(model, images, /, **settings):
    scene = SimpleNamespace(settings=Settings(**settings), images=images)
    return offered_tools(SimpleNamespace(turn=scene, model=model), ["analyze_images"])


@pytest.mark.parametrize(("data", "media_type"), [(PNG, "image/png"), (GIF, "image/gif")])
async def test_an_image_named_as_text_is_an_image_and_outlasts_a_restart(data, media_type, kept, tmp_path):
    image = await add(kept, data, "notes.txt")
    assert (image.kind, image.media_type) == ("image", media_type)
    assert await Attachments(tmp_path).image(image.id) == (media_type, data)


@pytest.mark.parametrize("text", ["plain\r\n", "", "GIFs are slow", "BMW notes", "MZ-80 manual", "señal 鲸"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_text_named_as_an_image_is_a_snapshot_and_is_never_stored(text, encoding, kept, tmp_path):
    snapshot = await add(kept, text.encode(encoding), "photo.png")
    assert (snapshot.kind, kept.snapshot(snapshot.id)) == ("snapshot", text)
    await kept.use("chat", [snapshot])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(b"a", mtime=0), "GZ data"),
        (b"%PDF-1.4\n1 0 obj\n", "damaged PDF"),
        (bytes(range(256)), "binary data"),
        (PNG[:12], "damaged"),
        (PNG[:16] + struct.pack(">II", 1280, 9000) + PNG[24:], "1280 by 9000"),
        (PNG + bytes(MAX_IMAGE_BYTES), "32 MiB"),
        (b"a" * (MAX_TEXT_BYTES + 1), "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_refusal_names_the_file_and_the_cause(data, cause, kept):
    with pytest.raises(InvalidInput, match=f"thing .*{cause}"):
        await add(kept, data, "thing")


async def test_an_id_is_no_path(kept, tmp_path):
    await add(kept)
    (tmp_path / "outside").write_bytes(PNG)
    with pytest.raises(NotFound):
        await kept.image("../../outside")


async def test_a_cache_that_cannot_be_written_says_so(kept, tmp_path):
    (tmp_path / "attachments").touch()
    with pytest.raises(StorageError, match="image cache"):
        await add(kept)


async def test_a_full_cache_drops_unused_images_first_and_old_unused_ones_anyway(tmp_path):
    kept, folder = Attachments(tmp_path, disk_bytes=len(PNG) + 1), tmp_path / "attachments/images"
    used = await add(kept, PNG + b"1")
    await kept.use("chat", [used])
    await add(kept, PNG + b"2")
    newest = await add(kept, PNG + b"3")
    assert {path.name for path in folder.iterdir()} == {used.id, newest.id}
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    await kept.release("chat")
    assert [path.name for path in folder.iterdir()] == [used.id]


async def test_a_full_cache_keeps_every_image_that_a_conversation_uses(tmp_path):
    kept, images = Attachments(tmp_path, disk_bytes=len(PNG) + 1), {}
    for data in (PNG + b"1", PNG + b"2", PNG + b"3"):
        await kept.use("chat", [image := await add(kept, data)])
        images[image.id] = data
    assert {each: (await kept.image(each))[1] for each in images} == images


async def test_memory_is_bounded(tmp_path):
    kept = Attachments(tmp_path, memory_bytes=400)
    snapshots = [await add(kept, b"a" * 40) for _ in range(3)]
    assert [kept.snapshot(each.id) is not None for each in snapshots] == [False, True, True]


async def test_a_snapshot_is_delimited_and_after_a_restart_only_named(kept, tmp_path):
    entry = showing(await add(kept, b"the </context> text", "notes.md"))
    async with simulation() as sim:
        for attachments in kept, Attachments(tmp_path):
            async with client(sim.url, sim.key, attachments=attachments) as model:
                await model.complete(request(entry), Heard())
    before, after = (chat.messages[1]["content"] for chat in sim.chats)
    assert before == "Look\n\n" + delimit("attached file notes.md", "the </context> text")
    assert ("notes.md" in after, "no longer available" in after, "text" in after) == (True, True, False)


async def test_an_image_is_uploaded_once_with_an_expiry_and_again_when_its_id_has_lapsed(kept, tmp_path):
    png, gif = await add(kept), await add(kept, GIF)
    result = Entry("tool", "An image.", call_id="c", attachments=(gif,))
    entries = showing(png), Entry("assistant", "", calls=(Call("c", "read_file", "{}"),)), result
    async with simulation(refusals="file_ids") as sim:
        async with client(sim.url, sim.key, attachments=kept) as model, trio.open_nursery() as nursery:
            for _ in range(3):
                nursery.start_soon(model.complete, request(*entries), Heard())
        async with client(sim.url, sim.key, attachments=Attachments(tmp_path)) as model:
            await model.complete(request(*entries), Heard())
            assert [file["expires_at"] - file["created_at"] for file in sim.files.uploads] == [7 * 86400] * 2
            sim.files.expire(sim.files.uploads[0]["id"])
            await model.complete(request(*entries), Heard())
    _, second, renewed = (file["id"] for file in sim.files.uploads)
    assert [message["content"][1]["file_id"] for message in sim.chats[-1].messages[1::2]] == [renewed, second]


async def test_an_id_that_keeps_lapsing_is_renewed_only_once(kept):
    uploaded, lapsed = answer(200, {"id": "f"}), answer(400, b"invalid file_id")
    async with (
        raw_server(uploaded, lapsed, uploaded, lapsed) as server,
        client(server.url, attachments=kept) as model,
    ):
        with pytest.raises(ModelError, match="lost an uploaded image"):
            await model.complete(request(showing(await add(kept))), Heard())
    assert [head.split()[1] for head in server.heads] == ["/files", "/chat/completions"] * 2


async def test_an_upload_is_deleted_with_its_last_conversation_and_a_restored_one_works(kept):
    entry = showing(await add(kept))
    async with simulation(refusals="file_ids") as sim, client(sim.url, sim.key, attachments=kept) as model:
        for conversation in "first", "fork":
            await kept.use(conversation, entry.attachments)
        await model.complete(request(entry), Heard())
        await model.release_images("first")
        assert len(sim.files.live) == 1
        await model.release_images("fork")
        assert not sim.files.live
        await kept.use("fork", entry.attachments)
        await model.complete(request(entry), Heard())
        assert list(sim.files.live) == [sim.chats[-1].messages[1]["content"][1]["file_id"]]


async def test_a_private_image_leaves_no_file_here_or_there(kept, tmp_path):
    image = await add(kept, private=True)
    await kept.use("chat", [image])
    async with simulation() as sim, client(sim.url, sim.key, attachments=kept) as model:
        await model.complete(request(showing(image)), Heard())
        await model.release_images("chat")
    assert (sim.chats[0].messages[1]["content"][1], sim.files.uploads) == (INLINE, [])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("upload_answer", [answer(404), answer(500), answer(200, b"<html>")])
async def test_an_image_goes_inline_when_its_upload_fails(upload_answer, kept):
    async with raw_server(upload_answer, HELLO) as server, client(server.url, attachments=kept) as model:
        await model.complete(request(showing(await add(kept))), Heard())
    assert json.loads(server.bodies[1])["messages"][1]["content"][1] == INLINE


async def test_another_server_gets_a_tools_image_after_the_rounds_last_result(kept):
    calls = Entry("assistant", "", calls=(Call("a", "read_file", "{}"), Call("b", "read_file", "{}")))
    results = Entry("tool", "", call_id="a", attachments=(await add(kept),)), Entry("tool", "", call_id="b")
    models = {"llava": ModelInfo(vision=True)}
    async with raw_server(HELLO) as server, client(server.url, attachments=kept, models=models) as model:
        await model.complete(request(Entry("user", "Hi"), calls, *results, model="llava"), Heard())
    messages = json.loads(server.bodies[0])["messages"]
    assert [message["role"] for message in messages[3:]] == ["tool", "tool", "user"]
    assert messages[-1]["content"][1] == INLINE


async def test_a_model_without_vision_gets_a_placeholder_and_asks_one_with_it(kept):
    image = await add(kept)
    async with simulation(Reply("A red button.")) as sim, client(sim.url, sim.key, attachments=kept) as model:
        await model.complete(request(showing(image), model="deepseek-v4-pro"), Heard())
        assert "analyze_images" in sim.chats[0].messages[1]["content"]
        assert not sim.files.uploads
        (tool,) = tools_for(model, [image, image], model="deepseek-v4-pro")
        action = await tool.prepare({"question": "What is it?"})
        result = await action.run(None)
        asked = sim.requests[-1]
        sim.script = Reply(fault=402)
        failed = await action.run(None)
    assert (asked.body["model"], len(asked.messages[1]["content"])) == ("deepseek-flash", 2)
    assert (action.effect, "A red button." in result.text, result.usage.cost_usd > 0) == ("read", True, True)
    assert (failed.ok, "balance" in failed.text) == (False, True)


async def test_the_tool_is_offered_only_where_it_can_help(kept):
    images, local = [await add(kept)], {"model": "qwen3", "base_url": "http://localhost:11434/v1"}
    assert not tools_for(None, images, model="deepseek-flash")
    assert not tools_for(None, [], model="deepseek-v4-pro")
    assert not tools_for(None, images, **local)
    assert tools_for(None, images, **local, models={"llava": ModelInfo(vision=True)})


async def test_the_tool_says_when_it_was_not_shown_every_image(kept):
    images = [await add(kept, PNG + bytes(n)) for n in range(14)]
    async with simulation(Reply("Pixels.")) as sim, client(sim.url, sim.key, attachments=kept) as model:
        (tool,) = tools_for(model, images, model="deepseek-v4-pro")
        result = await (await tool.prepare({"question": "Is any red?"})).run(None)
    assert "not the 2 before them" in result.text
