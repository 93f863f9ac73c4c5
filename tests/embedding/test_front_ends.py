"""What a host needs to build a front end of its own, in each of the three APIs."""

from collections.abc import Awaitable

import pytest

import whalepod
from tests.support.flavours import every_flavour
from tests.support.simulation import Reply
from whalepod import events


@every_flavour
async def test_a_request_that_is_sent_again_starts_nothing_twice(api):
    heard = []
    async with api.open(Reply("Hi.")) as (runtime, sim):
        with runtime.events.listening(heard.append):
            for _ in range(2):
                chat = await settled(runtime.chat_started_by("request 1", "Go"))
                await chat.enqueue("request 1", "Go")
                await api.until(lambda: any(isinstance(each, events.StreamDone) for each in heard))
        await chat.run("And on")
        assert [each.content for each in (await chat.view()).conversation.messages[::2]] == ["Go", "And on"]
        assert (chat.title, len(sim.chats)) == ("Go", 2)
        with pytest.raises(whalepod.InvalidInput, match="`task` must be"):
            await chat.enqueue("request 2", task="dance")


@every_flavour
async def test_a_file_is_attached_by_its_name_inside_the_workspace_and_as_a_copy_outside(api):
    for folder in api.work, api.tmp_path:
        (folder / "a.txt").write_text("hello")
    async with api.open() as (runtime, _):
        chat = await runtime.new_conversation()
        inside, outside = [await chat.attach_file(folder / "a.txt") for folder in (api.work, api.tmp_path)]
        assert (inside.kind, inside.name, outside.kind) == ("path", "./a.txt", "snapshot")
        assert (await chat.roots()).resolve(inside.name).path == (api.work / "a.txt").resolve()
        assert await settled(runtime.lost_attachments([inside, outside])) == []
    async with api.open() as (runtime, _):
        assert await settled(runtime.lost_attachments([inside, outside])) == [outside]


@every_flavour
async def test_a_change_of_settings_is_heard(api):
    heard = []
    async with api.open() as (runtime, _):
        with runtime.changes.listening(heard.append):
            await runtime.save_settings({"effort": "low"})
            await api.until(lambda: heard)
    assert heard == ["settings"]


async def settled(value):
    """Some methods are awaited everywhere but under trio."""
    return await value if isinstance(value, Awaitable) else value
